import { memoized } from './memo.js';

const encodeItem = memoized((item: object) => Buffer.from(`,${JSON.stringify(item)}`));

/**
 * Writes requests as JSON. The history goes last, so each request starts with the one before it,
 * and an item that was sent before is not serialised again.
 */
export class BodyEncoder {
  /** A new megabyte for every call would set off a full garbage collection every few steps. */
  readonly #spare: Buffer[] = [];

  constructor(private readonly historyField: string) {}

  /** Call `release` only once the server has all of `bytes`, as they are then written over. */
  encode(body: object): { bytes: Buffer; release(): void } {
    const { [this.historyField]: history = [], ...settings } = body as Record<string, object[]>;
    const opening = JSON.stringify({ ...settings, [this.historyField]: [] }).slice(0, -']}'.length);
    const items = history.map((item, position) => (position ? encodeItem(item) : encodeItem(item).subarray(1)));
    const parts = [Buffer.from(opening), ...items, Buffer.from(']}')];
    const size = parts.reduce((sum, { length }) => sum + length, 0);
    const spare = this.#spare.pop();
    const room = spare && spare.length >= size ? spare : Buffer.allocUnsafeSlow(Math.ceil(size * 1.5));
    let end = 0;
    for (const part of parts) {
      room.set(part, end);
      end += part.length;
    }
    return { bytes: room.subarray(0, size), release: () => void this.#spare.push(room) };
  }
}
