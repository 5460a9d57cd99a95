import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { ServerError } from '../../../src/model/transport/errors.js';
import { readEvents } from '../../../src/model/transport/events.js';

async function read(text: string, pieceBytes: number) {
  const bytes = Buffer.from(text);
  const pieces = Array.from({ length: Math.ceil(bytes.length / pieceBytes) }, (_, n) =>
    bytes.subarray(n * pieceBytes, (n + 1) * pieceBytes),
  );
  const reply = { status: 200, headers: new Headers(), body: Readable.from(pieces) };
  const seen = [];
  const onEvent = (isPing) => isPing && seen.push('ping');
  for await (const event of readEvents(reply, { bytesArrived() {}, replyBegan() {} }, onEvent)) seen.push(event);
  return seen;
}

test.each([1, 7, 1000])('an event with no data counts, when the body comes in pieces of %i bytes', async (size) => {
  for (const end of ['\n', '\r\n', '\r']) {
    const lines = ['event: ping', '', 'event: delta', 'data: {"a":"é\u2028event: x"}', '', 'data: [DONE]', ''];
    expect(await read(lines.join(end), size)).toEqual(['ping', { a: 'é\u2028event: x' }]);
  }
  await expect(read('data: {}\n\nevent: error\n\n', size)).rejects.toBeInstanceOf(ServerError);
});
