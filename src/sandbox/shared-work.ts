/** Does the work of each key once, however many ask for it. Work that failed is tried again by the next to ask. */
export class SharedWork<Result> {
  readonly #results = new Map<string, Promise<Result>>();

  /** A failure that `isFinal` would only come again, so it is kept as the result. */
  constructor(private readonly isFinal: (error: unknown) => boolean = () => false) {}

  once(key: string, work: () => Promise<Result>): Promise<Result> {
    const known = this.#results.get(key);
    if (known) return known;
    const result = work();
    this.#results.set(key, result);
    result.catch((error) => this.isFinal(error) || this.#results.delete(key));
    return result;
  }

  /** Forgets every result, and returns them. */
  takeAll(): Promise<Result>[] {
    const results = [...this.#results.values()];
    this.#results.clear();
    return results;
  }
}
