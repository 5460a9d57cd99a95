import { asObject, asObjects, type JsonObject, mapStrings, stringOrEmpty } from '../../support/formats/lenient-json.js';
import { redact } from '../../support/secrets.js';
import type { ReplySink } from '../model.js';
import { partsOfReply } from '../protocols/gemini-reader.js';
import { secretPrefixLength } from '../transport/masked-text.js';

const REPLY_HEADERS = ['request-id', 'x-request-id'];
const OPENING_TYPES = ['message_start', 'response.created', 'response.queued', 'response.in_progress', 'ping'];
const GROWING_FIELDS = ['content', 'text', 'thinking', 'partial_json', 'reasoning', 'reasoning_content', 'refusal'];

/** Where an event holds a piece of some longer text. */
interface Piece {
  holder: JsonObject;
  field: string;
  /** Which text it is a piece of, where one field serves for several. */
  of?: string;
}

/**
 * Passes one attempt's events on as they arrive. Two kinds wait for the next event: those that only open a reply,
 * since overloaded servers often fail just after them, and those that end in what may be the start of a secret.
 */
export class EventRelay {
  /** The sink has had something, so the call cannot be tried again. */
  hasBegun = false;
  /** The model has written something, whether or not the sink has had it. */
  hasOutput = false;
  headers: Headers = new Headers();
  readonly #withheld: JsonObject[] = [];
  #held: JsonObject[] = [];

  constructor(
    private readonly secrets: readonly string[],
    private readonly sink: ReplySink,
    /** While true, events wait, for `release` or for an event that comes when it is false. */
    private readonly withholds: () => boolean,
  ) {}

  event(event: JsonObject): void {
    this.hasOutput ||= !isOpening(event);
    this.#withheld.push(event);
    if (!this.withholds()) this.release();
  }

  release(): void {
    for (const event of this.#withheld.splice(0)) this.#pass(event);
  }

  #pass(event: JsonObject): void {
    this.#held.push(this.#masked(event));
    if (!this.hasBegun && isOpening(event)) return;
    const pieces = this.#held.flatMap(piecesOf);
    const texts = [...new Set(pieces.map(textName))].map((name) =>
      this.#maskAcross(pieces.filter((piece) => textName(piece) === name)),
    );
    const mayGoOn = texts.some((text) => this.secrets.some((secret) => secretPrefixLength(text, secret) > 0));
    if (!mayGoOn || /\.done$|_stop$/.test(stringOrEmpty(event.type))) this.flush();
  }

  whole(reply: JsonObject): void {
    this.#begin();
    this.sink.whole(this.#masked(reply));
  }

  flush(): void {
    if (this.#held.length > 0) this.#begin();
    for (const event of this.#held.splice(0)) this.sink.event(event);
  }

  #begin(): void {
    if (this.hasBegun) return;
    this.hasBegun = true;
    const allowed = [...this.headers].filter(([name]) => REPLY_HEADERS.includes(name));
    this.sink.headers(this.#masked(Object.fromEntries(allowed)));
  }

  #masked<T>(value: T): T {
    return mapStrings(value, (text) => redact(text, this.secrets));
  }

  /** Returns the text that the pieces make together. */
  #maskAcross(pieces: Piece[]): string {
    const text = pieces.map(({ holder, field }) => holder[field]).join('');
    const masked = redact(text, this.secrets);
    if (masked !== text) for (const [index, { holder, field }] of pieces.entries()) holder[field] = index ? '' : masked;
    return masked;
  }
}

function textName({ field, of = field }: Piece): string {
  return of;
}

function isOpening(event: JsonObject): boolean {
  if (Array.isArray(event.candidates)) {
    const isEmpty = ({ text, ...part }: JsonObject) => !text && Object.keys(part).length === 0;
    return partsOfReply(event).every(isEmpty) && !asObjects(event.candidates)[0]?.finishReason;
  }
  if (!Array.isArray(event.choices)) return OPENING_TYPES.includes(stringOrEmpty(event.type));
  return asObjects(event.choices).every(
    ({ delta, finish_reason }) =>
      !finish_reason && Object.entries(asObject(delta)).every(([name, value]) => name === 'role' || !value),
  );
}

function piecesOf(event: JsonObject): Piece[] {
  const deltas = [event, ...asObjects(event.choices)].map(({ delta }) => asObject(delta));
  const calls = deltas.flatMap(({ tool_calls }) => asObjects(tool_calls));
  return [
    { holder: event, field: 'delta' },
    ...deltas.flatMap((holder) => GROWING_FIELDS.map((field) => ({ holder, field }))),
    ...calls.map((call) => ({ holder: asObject(call.function), field: 'arguments' })),
    ...partsOfReply(event).map((holder) => ({ holder, field: 'text', of: holder.thought ? 'thought' : 'text' })),
  ].filter(({ holder, field }) => stringOrEmpty(holder[field]) !== '');
}
