import { text as readText } from 'node:stream/consumers';
import { createParser, type EventSourceMessage } from 'eventsource-parser';
import { messageOf } from '../../support/errors.js';
import { type JsonObject, tryParseJson } from '../../support/formats/lenient-json.js';
import { isRecord } from '../../support/formats/schema.js';
import { ConnectionError, looksLikeWebPage, reportsError, ServerError } from './errors.js';
import type { HttpReply } from './http.js';
import type { Watchdog } from './watchdog.js';

/** Reads server-sent events or plain JSON. It goes by what the body holds, since simple servers label it wrongly. */
export async function* readEvents(
  { status, headers, body }: HttpReply,
  watchdog: Watchdog,
  onStreamEvent?: (isPing: boolean) => void,
): AsyncGenerator<JsonObject> {
  if (status >= 300) {
    const text = await readText(body).catch(messageOf);
    throw new ServerError(tryParseJson(text) ?? text, status, headers);
  }
  const checked = (event: unknown) => {
    // The text is not quoted: it may end in the middle of a secret.
    if (!isRecord(event)) throw new ConnectionError('the reply was not valid JSON');
    if (reportsError(event)) throw new ServerError(event, undefined, headers);
    return event;
  };
  let isStream = false;
  let plainBody = '';
  const onText = (text: string) => {
    watchdog.bytesArrived();
    if (!isStream) plainBody += text;
    if (/^\s*\{/.test(plainBody)) watchdog.replyBegan();
  };
  for await (const { data, event } of serverSentEvents(body, onText)) {
    isStream = true;
    onStreamEvent?.(event === 'ping');
    if (event === 'error') throw new ServerError(tryParseJson(data) ?? data, undefined, headers);
    // Some servers keep the connection open after this.
    if (data.startsWith('[DONE]')) return;
    if (data && event !== 'ping') yield checked([tryParseJson(data)].flat()[0]);
  }
  if (isStream || !plainBody.trim()) return;
  if (looksLikeWebPage(plainBody)) throw new ServerError(plainBody, status, headers);
  // Gemini's stream is one JSON array where a proxy has dropped `alt=sse`.
  const [first, ...others] = [tryParseJson(plainBody)].flat();
  for (const event of [first, ...others]) {
    if (others.length > 0) onStreamEvent?.(false);
    yield checked(event);
  }
}

/** `onText` gets each piece of the body as it arrives, whether or not it belongs to an event. */
async function* serverSentEvents(body: HttpReply['body'], onText: (text: string) => void) {
  const events: EventSourceMessage[] = [];
  const parser = createParser({ onEvent: (event) => events.push({ ...event, data: event.data.trim() }) });
  // The standard drops an event that has no data, but some servers send `event: ping` or `event: error` alone.
  const feed = (lines: string) => parser.feed(lines.replace(/(?<=^|[\r\n])event:/g, 'data:\nevent:'));
  let openLine = '';
  const decoder = new TextDecoder();
  for await (const bytes of body) {
    const text = decoder.decode(bytes, { stream: true });
    onText(text);
    const end = Math.max(text.lastIndexOf('\n'), text.lastIndexOf('\r')) + 1;
    if (end > 0) feed(openLine + text.slice(0, end));
    openLine = end > 0 ? text.slice(end) : openLine + text;
    yield* events.splice(0);
  }
  // Some servers leave out the blank line that ends the last event.
  feed(`${openLine}\n\n`);
  yield* events;
}
