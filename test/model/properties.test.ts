import { setImmediate as tick } from 'node:timers/promises';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { EVENTS_OF } from '../../src/external/gateway/replies.js';
import { anthropic } from '../../src/model/protocols/anthropic.js';
import { chat } from '../../src/model/protocols/chat.js';
import { gemini } from '../../src/model/protocols/gemini.js';
import { responses } from '../../src/model/protocols/responses.js';
import { toolCallParser } from '../../src/model/protocols/tool-calls.js';
import { EventRelay } from '../../src/model/proxy/event-relay.js';
import { BodyEncoder } from '../../src/model/request/encode.js';
import { requestedWaitMs } from '../../src/model/retry/backoff.js';
import { AttemptError, ServerError } from '../../src/model/transport/errors.js';
import { MaskedTextStream } from '../../src/model/transport/masked-text.js';
import { UsageMeter } from '../../src/model/usage/usage.js';
import { redact } from '../../src/support/secrets.js';
import { cutAt, cuts, mangled } from '../support/arbitraries.js';
import { runs } from '../support/faults.js';
import { KEY, serve, sse } from './server.js';
import { chunk, WIRES } from './wires.js';

const PROTOCOLS = { chat, responses, anthropic, gemini };

const awkward = fc.constantFrom('\n', '\r\n', '\n\n', 'data: ', '[DONE]', '"', '\\', '\u2028', '😀', '{', ': ');
const text = fc.string({ unit: fc.oneof(awkward, fc.string({ unit: 'grapheme', minLength: 1, maxLength: 2 })) });
const calls = fc
  .array(fc.dictionary(fc.string(), fc.oneof(text, fc.integer()), { maxKeys: 3, noNullPrototype: true }), {
    maxLength: 3,
  })
  .map((list) => list.map((input, index) => ({ id: `call_${index}`, args: JSON.stringify(input) })));
const reply = fc.record({ text, calls, thought: text }).filter((each) => each.text.trim() || each.calls.length > 0);

const meant = ({ text, calls }) => ({
  content: text,
  toolCalls: calls.map(({ id, args }) => ({ id, name: 'shell', arguments: JSON.parse(args) })),
});

function read(api: string, events) {
  const reader = PROTOCOLS[api].newReader(() => {});
  for (const event of events) if (event !== '[DONE]') reader.add(structuredClone(event));
  const { content, toolCalls } = reader.finish(toolCallParser([], reader.stop?.kind ?? 'end'));
  return {
    said: { content, toolCalls },
    stop: reader.stop?.kind,
    usage: new UsageMeter({ input: 1, output: 1 }).usageOf(reader, 1),
  };
}

describe.for(WIRES)('a reply in $api', (wire) => {
  const { api } = wire;

  test('is the same wherever its bytes are cut, with any line ending and comments between', async (context) => {
    let pieces: Buffer[] = [];
    const { ask } = await serve(context, api, [
      async (response) => {
        for (const piece of pieces) await new Promise((resolve) => response.write(piece, resolve)).then(() => tick());
        response.end();
      },
    ]);
    const style = fc.record({ eol: fc.constantFrom('\n', '\r\n'), between: fc.constantFrom('', ': busy\n\n') });
    const property = fc.asyncProperty(reply, style, cuts, async (sent, { eol, between }, places) => {
      const frames = wire.events(sent).map((event) => between + sse([event]));
      pieces = cutAt(Buffer.from(frames.join('').replaceAll('\n', eol)), places);
      let streamed = '';
      const onText = (piece) => {
        streamed += piece;
      };
      const { content, toolCalls, reasoning = '' } = (await ask(undefined, { onText })).message;
      expect({ content, toolCalls }).toEqual(meant(sent));
      expect([streamed, reasoning]).toEqual([sent.text, sent.thought]);
    });
    await fc.assert(property, runs(25));
  });

  test('that ends at any byte is whole or a failure, and is charged', async (context) => {
    let bytes: Buffer;
    const { ask, usage } = await serve(context, api, [(response) => response.end(bytes)], { retries: 0 });
    const property = fc.asyncProperty(reply, fc.noBias(fc.nat(100)), async (sent, percent) => {
      const whole = Buffer.from(sse(wire.events(sent)));
      bytes = whole.subarray(0, (whole.length * percent) / 100);
      usage.length = 0;
      const outcome = await ask().then(
        ({ message: { content, toolCalls } }) => ({ content, toolCalls }),
        ({ kind }) => kind,
      );
      expect(['unavailable', meant(sent)]).toContainEqual(outcome);
      expect(usage).toHaveLength(1);
    });
    await fc.assert(property, runs(25));
  });

  test('reads the same whole as when the gateway makes a stream of it', () => {
    const property = fc.property(reply, (sent) => {
      const objects = sent.calls.map((call) => ({ ...call, args: JSON.parse(call.args) }));
      const whole = wire.whole(api === 'anthropic' ? { ...sent, calls: objects } : sent);
      expect(read(api, [whole])).toMatchObject({ said: meant(sent), stop: 'end' });
      expect(read(api, EVENTS_OF[api](whole))).toEqual(read(api, [whole]));
    });
    fc.assert(property, runs(50));
  });

  test('with any value in any place gives a fault, or text and sound counts', () => {
    const sample = { text: 'Done.', thought: 'Hm.', calls: [{ id: 'call_0', args: '{"a":1}' }] };
    const forms = [wire.events(sample).filter((event) => event !== '[DONE]'), [wire.whole(sample)]];
    const property = fc.property(fc.oneof(...forms.map(mangled)), (events) => {
      try {
        const { said, usage } = read(api, events);
        expect(said.content).toBeTypeOf('string');
        for (const count of [usage.input_tokens, usage.output_tokens, usage.cached_tokens, usage.cost_usd])
          expect(count >= 0 && Number.isFinite(count)).toBe(true);
      } catch (error) {
        if (!(error instanceof AttemptError)) throw error;
      }
    });
    fc.assert(property, runs());
  });
});

test('any body of an error gives a message and a failing status', () => {
  const error = { message: 'No', code: 429, status: 429, type: 'x', metadata: { raw: 'x' } };
  const known = [{ error }, { detail: [{ loc: ['body', 0], msg: 'bad' }] }];
  const property = fc.property(fc.oneof(fc.jsonValue(), ...known.map((body) => mangled([body]))), (body) => {
    const { message, status } = new ServerError(body);
    expect([message.length > 0, status >= 400 && status < 600]).toEqual([true, true]);
  });
  fc.assert(property, runs());
});

test('any Retry-After is a wait of up to two minutes, or none', () => {
  const date = fc.date({ noInvalidDate: true }).map((each) => each.toUTCString());
  const value = fc.oneof(fc.string(), fc.double().map(String), date);
  const property = fc.property(fc.dictionary(fc.constantFrom('retry-after', 'retry-after-ms'), value), (headers) => {
    const waitMs = requestedWaitMs(new Headers(headers)) ?? 0;
    expect(Number.isInteger(waitMs) && waitMs >= 0 && waitMs <= 120_000).toBe(true);
  });
  fc.assert(property, runs());
  const exact = fc.property(fc.nat(120), (seconds) => {
    expect(requestedWaitMs(new Headers({ 'retry-after': String(seconds) }))).toBe(seconds * 1000);
  });
  fc.assert(exact, runs(20));
});

test('a key is masked wherever a stream cuts it, and nothing else changes', () => {
  const start = fc.nat(KEY.length).map((length) => KEY.slice(0, length));
  const said = fc.string({ unit: fc.oneof(fc.constant(KEY), start, fc.string()) });
  const property = fc.property(said, cuts, (whole, places) => {
    const heard = { text: '', events: '' };
    const texts = new MaskedTextStream([KEY], (piece) => {
      heard.text += piece;
    });
    const event = ({ choices }) => {
      heard.events += choices[0].delta.content;
    };
    const events = new EventRelay([KEY], { headers() {}, event }, () => false);
    for (const piece of cutAt(Buffer.from(whole), places).map(String)) {
      texts.add(piece);
      events.event(chunk({ content: piece }));
    }
    texts.end(whole);
    events.flush();
    expect(heard).toEqual({ text: redact(whole, [KEY]), events: redact(whole, [KEY]) });
  });
  fc.assert(property, runs());
});

test('a request is written as JSON would write it, whatever was written before', () => {
  const encoder = new BodyEncoder('messages');
  const item = fc.dictionary(fc.string(), fc.jsonValue({ maxDepth: 2 }), { maxKeys: 3 });
  const property = fc.property(item, fc.array(item, { maxLength: 4 }), (settings, messages) => {
    const { bytes, release } = encoder.encode({ ...settings, messages });
    expect(JSON.parse(String(bytes))).toEqual(JSON.parse(JSON.stringify({ ...settings, messages })));
    release();
  });
  fc.assert(property, runs(100));
});
