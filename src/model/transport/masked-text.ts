import { redact } from '../../support/secrets.js';

/** Passes one attempt's text on as it arrives, with secrets masked even where they span pieces. */
export class MaskedTextStream {
  #received = '';
  /** The end of the text so far, while it may be the start of a secret. */
  #held = '';

  constructor(
    private readonly secrets: readonly string[],
    private readonly onText: ((text: string) => void) | undefined,
  ) {}

  add(piece: string): void {
    if (!this.onText || !piece) return;
    this.#received += piece;
    const text = redact(this.#held + piece, this.secrets);
    const safe = text.length - Math.max(0, ...this.secrets.map((secret) => secretPrefixLength(text, secret)));
    this.#held = text.slice(safe);
    if (safe > 0) this.onText(text.slice(0, safe));
  }

  /** Takes the reply's whole text, of which a server may have streamed only part, or nothing. */
  end(content: string): void {
    if (content.startsWith(this.#received)) this.add(content.slice(this.#received.length));
    if (this.#held) this.onText?.(this.#held);
  }
}

/** The length of the longest start of `secret` that `text` ends with. */
export function secretPrefixLength(text: string, secret: string): number {
  let length = Math.min(text.length, secret.length - 1);
  while (length > 0 && !text.endsWith(secret.slice(0, length))) length -= 1;
  return length;
}
