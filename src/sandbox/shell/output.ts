const KEPT_AT_EACH_END = 512 * 1024;

/** The start and the end of a stream, in bounded memory however much is written. */
export class BoundedOutput {
  readonly #head: Buffer[] = [];
  #tail: Buffer[] = [];
  #tailBytes = 0;
  #total = 0;

  get truncated(): boolean {
    return this.#total > 2 * KEPT_AT_EACH_END;
  }

  add(bytes: Buffer): void {
    const room = Math.max(0, KEPT_AT_EACH_END - this.#total);
    this.#total += bytes.length;
    if (room > 0) this.#head.push(bytes.subarray(0, room));
    if (bytes.length <= room) return;
    this.#tail.push(bytes.subarray(room));
    this.#tailBytes += bytes.length - room;
    if (this.#tailBytes < 4 * KEPT_AT_EACH_END) return;
    this.#tail = [this.#lastBytes()];
    this.#tailBytes = KEPT_AT_EACH_END;
  }

  text(): string {
    if (!this.truncated) return Buffer.concat([...this.#head, ...this.#tail]).toString();
    // Either cut may fall inside a character, whose remains would show as U+FFFD.
    const head = new TextDecoder('utf-8', { ignoreBOM: true }).decode(Buffer.concat(this.#head), { stream: true });
    const tail = this.#lastBytes()
      .toString()
      .replace(/^\uFFFD{1,3}/, '');
    return `${head}\n[… ${this.#total - 2 * KEPT_AT_EACH_END} bytes left out …]\n${tail}`;
  }

  #lastBytes(): Buffer {
    return Buffer.concat(this.#tail).subarray(-KEPT_AT_EACH_END);
  }
}
