import { inspect } from 'node:util';
import { describe, expect, test } from 'vitest';
import { ModelError } from '../../src/model/model.js';
import { InfrastructureError, InputError } from '../../src/support/errors.js';
import { typeErrors } from './protocols/sdk-types.js';
import { afterRunning, answer, KEY, PICTURE, reset, serve, sse, stall, stream, TASK } from './server.js';
import { WIRES } from './wires.js';

const LS = { id: 'a', args: '{"command":"ls"}' };
const SOON = { 'retry-after-ms': '1' };
const PRICE = { input: 2, cachedInput: 0.5, output: 10 };

describe.concurrent.each(WIRES)('$api', (wire) => {
  const reply = (parts) => stream(wire.events(parts));
  const done = reply({ text: 'Done.' });
  const start = (context, replies, settings?) => serve(context, wire.api, replies, settings);
  const lastSent = (requests) => wire.transcript(requests.at(-1).body);

  describe('replies', () => {
    test('text and tool calls are assembled from the stream', async (context) => {
      const { ask, requests } = await start(context, [reply({ text: 'Looking.', calls: [LS, { id: 'b', args: '' }] })]);
      expect(await ask()).toEqual({
        message: {
          role: 'assistant',
          content: 'Looking.',
          toolCalls: [
            { id: 'a', name: 'shell', arguments: { command: 'ls' } },
            { id: 'b', name: 'shell', arguments: {} },
          ],
        },
        stop: 'end',
        durationMs: expect.any(Number),
        contextTokens: 120,
      });
      expect(requests).toMatchObject([{ url: wire.path, headers: wire.keyHeaders(KEY) }]);
    });

    test.for([
      ['cut off', '{"command":"l', true],
      ['cut off before they began', '', true],
      ['not JSON', 'ls -la', false],
      ['not an object', '["ls"]', false],
    ])('arguments that are %s are marked, and the next request is valid', async ([, args, cut], context) => {
      const { ask, requests } = await start(context, [reply({ calls: [{ id: 'a', args }], cut }), done]);
      const { message, stop } = await ask();
      expect(stop).toBe(cut ? 'length' : 'end');
      expect(message.toolCalls).toEqual([{ id: 'a', name: 'shell', arguments: {}, malformedArguments: args }]);
      await ask([TASK, message]);
      expect(lastSent(requests).slice(1)).toEqual(['call a: shell {}', expect.stringMatching(/^result a: .*not run/)]);
    });

    test('missing and repeated ids become unique across the conversation', async (context) => {
      const { ask, requests } = await start(context, [reply({ thought: 'Hm.', calls: [LS, LS, { args: '{}' }] })]);
      const first = (await ask()).message;
      const second = (await ask(afterRunning(first))).message;
      const ids = [...first.toolCalls, ...second.toolCalls].map(({ id }) => id);
      expect(new Set(ids.filter(Boolean)).size).toBe(6);
      expect(lastSent(requests).map((line) => line.split(':')[0])).toEqual([
        'user',
        'thought',
        ...['call', 'result'].flatMap((kind) => ids.slice(0, 3).map((id) => `${kind} ${id}`)),
      ]);
    });

    test('a simple server with plain JSON, no usage and no key works', async (context) => {
      const whole = wire.whole({ text: 'Hi.', calls: [{ id: 'a', args: { command: 'ls' } }], usage: null });
      const replies = [answer(200, JSON.stringify(whole, null, 2), { 'content-type': 'application/json' })];
      const { ask, requests, usage } = await start(context, replies, { apiKey: undefined });
      expect((await ask()).message).toMatchObject({ content: 'Hi.', toolCalls: [{ arguments: { command: 'ls' } }] });
      expect(requests[0].headers).not.toHaveProperty('authorization');
      expect(usage).toMatchObject([{ estimated: true, cost_usd: null }]);
      expect(Math.min(usage[0].input_tokens, usage[0].output_tokens)).toBeGreaterThan(0);
    });

    test('a mislabelled stream with pings, CRLF and no final blank line is read', async (context) => {
      const events = wire.events({ text: 'Done.' }).filter((event) => event !== '[DONE]');
      const body = `: hello\n\nevent: ping\n\n${sse(events)}`.trimEnd().replaceAll('\n', '\r\n');
      const { ask, usage } = await start(context, [answer(200, body, { 'content-type': 'text/html' })]);
      expect((await ask()).message.content).toBe('Done.');
      expect(usage).toMatchObject([{ estimated: false }]);
    });
  });

  describe('streamed text', () => {
    const listen = async (context, replies) => {
      const { ask } = await start(context, replies);
      const heard = [];
      await ask([TASK], { onText: (text) => heard.push(text), onRetry: () => heard.push('<retry>') });
      return heard;
    };

    test('arrives in pieces, without reasoning, and starts again after a retry', async (context) => {
      const replies = [reset(wire.opening('Hm')), reply({ thought: 'Try ls.', text: 'Done' })];
      const heard = await listen(context, replies);
      expect(heard.slice(0, -3).join('')).toBe('Hm');
      expect(heard.slice(-3)).toEqual(['<retry>', 'Do', 'ne']);
    });

    test('arrives before the reply ends', async (context) => {
      const controller = new AbortController();
      const { failure } = await start(context, [stall(wire.opening('Hm'))]);
      expect(await failure([TASK], { signal: controller.signal, onText: () => controller.abort('heard') })).toBe(
        'heard',
      );
    });

    test('of plain JSON arrives once', async (context) => {
      expect(await listen(context, [answer(200, wire.whole({ text: 'Hi.' }))])).toEqual(['Hi.']);
    });

    test('masks a key that spans pieces, and loses nothing that only starts like one', async (context) => {
      expect((await listen(context, [reply({ text: `Use ${KEY} or sk` })])).join('')).toBe('Use [redacted] or sk');
    });

    test('holds no part of a key when the stream breaks inside it', async (context) => {
      const heard = await listen(context, [reset(wire.opening(`Use ${KEY.slice(0, -1)}`)), done]);
      expect(heard.join('')).toBe('Use <retry>Done.');
    });
  });

  describe('requests', () => {
    const step = reply({ thought: 'Hm.', text: 'Looking.', calls: [LS, { id: 'b', args: '{}' }] });
    const settings = { reasoningEffort: 'high', maxOutputTokens: 9000, sendsCacheKey: true };

    /** Five steps with reasoning, parallel calls, images, and words from the user. */
    async function converse(context) {
      const { ask, requests } = await start(context, [step, step, done, step], settings);
      const history = [TASK];
      for (const images of [[{ ...PICTURE, data: 'AAAA' }], undefined, undefined, [], undefined]) {
        const { message } = await ask(history);
        history.push(...afterRunning(message, { images }).slice(1));
        if (!images) history.push({ role: 'user', content: 'Go on → 😀' });
      }
      await ask(JSON.parse(JSON.stringify(history)));
      return requests;
    }

    test('each starts with the one before it, byte for byte', async (context) => {
      const sent = (await converse(context)).map(({ raw }) =>
        raw.replaceAll(',"cache_control":{"type":"ephemeral"}', ''),
      );
      expect(sent).toHaveLength(6);
      for (const [position, next] of sent.slice(1).entries()) {
        const prefix = `${sent[position].slice(0, -']}'.length)},`;
        expect(next.slice(0, prefix.length)).toBe(prefix);
      }
    });

    // Google's SDK is no dependency, and has no type for a request as it is sent.
    test.runIf(wire.sdkType)(
      "they have the type that the vendor's SDK declares",
      { timeout: 120_000 },
      async (context) => {
        // Chat's reasoning is other servers' addition to the format, and goes back only to one that sent it.
        const bodies = (await converse(context)).map(({ raw }) =>
          JSON.parse(raw, (key, value) => (wire.api === 'chat' && key === 'reasoning_content' ? undefined : value)),
        );
        const misspelt = JSON.parse(JSON.stringify(bodies[0]).replace('"description"', '"descripton"'));
        const errors = typeErrors(wire.sdkType, [...bodies, misspelt]);
        expect(errors).toEqual([...bodies.map(() => ''), expect.stringContaining('descripton')]);
      },
    );

    test('a redirect is followed with the same body', async (context) => {
      const { ask, requests } = await start(context, [answer(307, '', { location: '/moved' }), done], { retries: 0 });
      await ask();
      expect(requests[1]).toMatchObject({ url: '/moved', raw: requests[0].raw });
    });

    test('a message that was sent before is not read again', async (context) => {
      const { ask } = await start(context, [done]);
      const reads = [];
      const watched = (message) =>
        Object.defineProperty({ ...message }, 'content', { get: () => reads.push(message.role) && message.content });
      const call = { id: 'a', name: 'shell', arguments: {} };
      const history = afterRunning({ role: 'assistant', content: 'Hm.', toolCalls: [call] }).map(watched);
      await ask(history);
      expect(new Set(reads.splice(0))).toEqual(new Set(['user', 'assistant', 'tool']));
      await ask([...history, TASK]);
      expect(reads).toEqual([]);
    });
  });

  describe('effort', () => {
    test.for([
      ['high', 'low', 'low'],
      ['medium', 'max', 'medium'],
      ['high', undefined, 'high'],
      [undefined, 'low', undefined],
      ['ultra', 'low', 'ultra'],
    ])('configured as %s and asked for as %s is %s', async ([reasoningEffort, effort, sent], context) => {
      const { ask, requests } = await start(context, [done], { reasoningEffort });
      await ask([TASK], {}, { effort });
      expect(wire.effortOf(requests[0].body)).toBe(sent);
    });

    test('a lowered one that is refused gives way to the configured one, whose refusal is fatal', async (context) => {
      const refusal = answer(400, { error: { message: 'This model does not support that effort level.' } });
      const { ask, failure, requests } = await start(context, [refusal, done, refusal], { reasoningEffort: 'high' });
      await ask([TASK], {}, { effort: 'medium' });
      expect((await failure([TASK], {}, { effort: 'low' })).message).toContain('model.reasoning_effort: high');
      expect(requests.map(({ body }) => wire.effortOf(body))).toEqual(['medium', 'high', 'low', 'high']);
    });
  });

  describe('images', () => {
    const toolCalls = ['a', 'b'].map((id) => ({ id, name: 'shell', arguments: {} }));
    const history = afterRunning({ role: 'assistant', content: '', toolCalls }, { images: [PICTURE] });
    const imagesSent = (requests) => requests.map(({ body }) => wire.imagesOf(body).length);
    const NOTE = 'result b: ok\n[1 image left out, which this model cannot view.]';

    test('reach the model, with the results still next to their calls', async (context) => {
      const { ask, requests, usage } = await start(context, [reply({ text: 'A cat.', usage: null })]);
      await ask(history);
      expect(wire.imagesOf(requests[0].body)).toEqual(Array(2).fill(`data:image/png;base64,${PICTURE.data}`));
      const order = lastSent(requests).map((line) => line.split(':')[0]);
      expect(order.slice(0, 5)).toEqual(['user', 'call a', 'call b', 'result a', 'result b']);
      expect(usage[0].input_tokens).toBeGreaterThan(3000);
      expect(usage[0].input_tokens).toBeLessThan(3100);
    });

    test('that count for little are not taken for a cut prompt', async (context) => {
      const { ask, warnings } = await start(context, [reply({ text: 'Two.', usage: { input: 1100, output: 1 } })]);
      await ask(history);
      expect(warnings).toEqual([]);
    });

    test('become a note for a model that takes none', async (context) => {
      const { ask, requests } = await start(context, [done], { images: false });
      await ask(history);
      expect([imagesSent(requests), lastSent(requests).at(-1)]).toEqual([[0], NOTE]);
    });

    test.for([
      [400, 'Invalid content type. image_url is only supported by certain models.', 0],
      [400, 'this model does not support image input', 0],
      [400, 'test-model is not a multimodal model', 0],
      [404, 'No endpoints found that support image input', 0],
      [500, 'image input is not supported - hint: provide the mmproj', 0],
      [400, 'Could not process image', 2],
      [400, 'messages.2.content.0.image.source.base64: image exceeds 5 MB maximum', 2],
    ])('after HTTP %i "%s" become a note, and the next call sends %i', async ([status, message, later], context) => {
      const { ask, requests, warnings } = await start(context, [answer(status, { error: { message } }), done], {
        retries: 0,
      });
      await ask(history);
      expect(lastSent(requests).at(-1)).toBe(NOTE);
      await ask(history);
      expect(imagesSent(requests)).toEqual([2, 0, later]);
      expect(warnings).toEqual(later ? [] : [expect.stringContaining('model.images')]);
    });

    test('are not blamed in a request that has none', async (context) => {
      const { failure, requests } = await start(context, [answer(400, { error: 'Could not process image' })]);
      expect(await failure()).toMatchObject({ kind: 'rejected', status: 400 });
      expect(requests).toHaveLength(1);
    });
  });

  describe('history', () => {
    const thinking = reply({ thought: 'Try ls.', text: 'Looking.', calls: [LS] });

    test('reasoning goes back unchanged, also after being stored as JSON', async (context) => {
      const { ask, requests } = await start(context, [thinking, done]);
      const { message } = await ask();
      expect(message.reasoning).toBe('Try ls.');
      await ask(JSON.parse(JSON.stringify(afterRunning(message))));
      expect(lastSent(requests).slice(1)).toEqual([
        'thought: Try ls.',
        'assistant: Looking.',
        'call a: shell {"command":"ls"}',
        'result a: ok',
      ]);
    });

    test.for([{ model: 'other' }, { api: 'other' }, { data: 'junk' }])(
      'reasoning with %o is not sent',
      async (origin, context) => {
        const { ask, requests } = await start(context, [thinking, done]);
        const { message } = await ask();
        await ask(afterRunning({ ...message, replay: { ...message.replay, ...origin } }));
        expect(JSON.stringify(requests[1].body)).not.toContain('Try ls.');
        expect(lastSent(requests)).toHaveLength(4);
      },
    );

    test('edited text and calls win over the replay', async (context) => {
      const { ask, requests } = await start(context, [thinking, done]);
      const toolCalls = [
        { id: 'a', name: 'shell', arguments: { command: 'pwd' } },
        { id: 'new', name: 'shell', arguments: {} },
      ];
      await ask(afterRunning({ ...(await ask()).message, content: 'Edited.', toolCalls }));
      expect(lastSent(requests).slice(1, 5)).toEqual([
        'thought: Try ls.',
        'assistant: Edited.',
        'call a: shell {"command":"pwd"}',
        'call new: shell {}',
      ]);
    });

    test('a broken history is repaired', async (context) => {
      const { ask, requests } = await start(context, [done]);
      const turn = (...calls) => ({
        role: 'assistant',
        content: '',
        toolCalls: calls.map(([id, name = 'shell']) => ({ id, name, arguments: {} })),
      });
      const result = (toolCallId, content) => ({ role: 'tool', toolCallId, content });
      await ask([
        result('gone', 'orphan'),
        TASK,
        turn(['a'], ['b', 'bad name!']),
        { role: 'user', content: `Half ${'😀'[0]}, whole 😀` },
        result('b', ''),
        result('b', 'twice'),
        turn(),
        TASK,
        turn(['a']),
        result('a', 'second a'),
      ]);
      expect(lastSent(requests)).toEqual([
        'user: List the files.',
        'call a: shell {}',
        'call b: bad_name_ {}',
        expect.stringMatching(/^result a: This call has no result/),
        'result b: (empty)',
        'user: Half \uFFFD, whole 😀',
        'assistant: (empty)',
        'user: List the files.',
        'call call_2: shell {}',
        'result call_2: second a',
      ]);
    });
  });

  describe('retries', () => {
    const opening = wire.opening('Let me see');

    test.for([408, 409, 429, 500, 503, 529])(
      'HTTP %i is retried when asked, and not billed',
      async (status, context) => {
        const { ask, retries, usage } = await start(context, [answer(status, '<html>Busy</html>', SOON), done]);
        expect((await ask()).message.content).toBe('Done.');
        expect(retries).toEqual([{ reason: `HTTP ${status}: a web page`, waitMs: 1 }]);
        expect(usage).toHaveLength(1);
      },
    );

    test.for([
      ['ends with no finish reason', stream([...opening, '[DONE]']), /no finish reason/],
      ['is reset', reset(opening), /connection broke/],
      ['is reset before its headers', (response) => response.destroy(), /connection broke/],
      ['is garbled', stream([...opening, '{"cho']), /not valid JSON/],
      ['reports a server error', stream([...opening, { error: { message: 'Overloaded' } }]), /Overloaded/],
    ])('a stream that %s is billed an estimate and retried', async ([, broken, reason], context) => {
      const { ask, retries, usage } = await start(context, [broken, done], { price: PRICE });
      expect((await ask()).message.content).toBe('Done.');
      expect(retries).toMatchObject([{ reason: expect.stringMatching(reason) }]);
      expect(usage).toMatchObject([{ estimated: true }, { estimated: false }]);
      expect(usage[0].cost_usd).toBeGreaterThan(0);
    });

    test.for([
      ['stalls', stall(opening), { idleTimeoutMs: 20 }, 'model.idle_timeout_sec'],
      ['stalls in plain JSON', (response) => response.write('{"id":'), { idleTimeoutMs: 20 }, 'model.idle_timeout_sec'],
      ['never starts', () => {}, { timeoutMs: 100, idleTimeoutMs: 1 }, 'model.timeout_sec'],
      ['outlasts the deadline', stall(opening), { timeoutMs: 100 }, 'model.timeout_sec'],
    ])('a reply that %s is aborted and retried', async ([, slow, limits, configKey], context) => {
      const { failure, retries, usage } = await start(context, [slow], { ...limits, retries: 1 });
      expect(await failure()).toMatchObject({ kind: 'unavailable', message: expect.stringContaining(configKey) });
      expect(retries).toHaveLength(1);
      expect(usage).toMatchObject([{ estimated: true }, { estimated: true }]);
    });

    test('when retries run out, the model is unavailable', async (context) => {
      const { failure, requests, host } = await start(context, [answer(503, { error: 'Loading model' }, SOON)]);
      const error = await failure();
      expect(error).toBeInstanceOf(ModelError);
      expect(error).toMatchObject({ kind: 'unavailable', status: 503 });
      expect(error.message).toContain(
        `${host}/${wire.path.split('/')[1]} gave no reply in 3 attempts (HTTP 503: Loading model)`,
      );
      expect(requests).toHaveLength(3);
    });

    test('a refused connection is not billed', async (context) => {
      const { failure, server, usage } = await start(context, [done], { retries: 0 });
      server.close();
      expect(await failure()).toMatchObject({ kind: 'unavailable', message: expect.stringContaining('ECONNREFUSED') });
      expect(usage).toEqual([]);
    });

    test('an abort ends a wait', async (context) => {
      const controller = new AbortController();
      const { failure, requests } = await start(context, [answer(429, '', { 'retry-after': '3600' })]);
      const onRetry = () => setImmediate(() => controller.abort('stop'));
      expect(await failure([TASK], { signal: controller.signal, onRetry })).toBe('stop');
      expect(requests).toHaveLength(1);
    });

    test('an aborted attempt is billed an estimate, and a call aborted beforehand sends nothing', async (context) => {
      const controller = new AbortController();
      const { failure, requests, usage } = await start(context, [() => controller.abort('stop')]);
      expect(await failure([TASK], { signal: controller.signal })).toBe('stop');
      expect(await failure([TASK], { signal: controller.signal })).toBe('stop');
      expect(requests).toHaveLength(1);
      expect(usage).toMatchObject([{ estimated: true }]);
    });
  });

  describe('lasting failures', () => {
    const FAILURES = [
      [
        401,
        { code: 'invalid_api_key', message: 'invalid x-api-key' },
        InputError,
        /model\.api_key.*(OPENAI|GEMINI)_API_KEY/,
      ],
      [404, { code: 'model_not_found', message: 'No model' }, InputError, /test-model.*model\.name/],
      [429, { code: 'insufficient_quota', message: 'No quota' }, InfrastructureError, /Add credit/],
      [400, { type: 'budget_exceeded', message: 'No' }, InfrastructureError, /budget.*is spent/],
      [403, { code: 403, message: 'Your input was flagged' }, ModelError, /declined/],
      [429, { code: 'rate_limit_exceeded', message: 'Request too large' }, ModelError, /too long/],
      [400, { code: 'context_length_exceeded', message: 'Long' }, ModelError, /too long/],
      [400, { type: 'invalid_request_error', message: 'Bad turn' }, ModelError, /rejected.*Bad turn/],
    ];
    const PLACES = {
      'its status': (status, error) => answer(status, { error }),
      'an HTTP 200': (_, error) => answer(200, { error }),
      'the stream': (_, error) => stream([{ error }]),
    };

    describe.each(Object.keys(PLACES))('in %s', (place) => {
      test.for(FAILURES)('%i %o ends the call at once', async ([status, body, kind, advice], context) => {
        const { failure, requests, usage, host } = await start(context, [PLACES[place](status, body)]);
        const error = await failure();
        expect(error).toBeInstanceOf(kind);
        expect(error.message).toMatch(advice);
        expect(error.message).toContain(host);
        expect(requests).toHaveLength(1);
        expect(usage).toEqual([]);
      });
    });

    test.for([
      [200, '<!DOCTYPE html>\n<html>\n\nWelcome</html>'],
      [404, '404 page not found'],
      [404, { detail: 'Not Found' }],
      [200, { error: 'Unexpected endpoint or method. (POST /chat/completions)' }],
    ])('HTTP %i %j shows a wrong base URL', async ([status, body], context) => {
      const { failure, requests, usage } = await start(context, [answer(status, body)]);
      const error = await failure();
      expect(error).toBeInstanceOf(InputError);
      expect(error.message).toMatch(/model\.base_url.*model\.api\b/);
      expect([requests.length, usage.length]).toEqual([1, 0]);
    });
  });

  describe('usage', () => {
    test.for([
      [PRICE, (60 * 2 + 40 * 0.5 + 20 * 10) / 1e6],
      [{ input: 2, output: 10 }, (100 * 2 + 20 * 10) / 1e6],
      [undefined, null],
    ])('at the price %j a call costs %s', async ([price, cost_usd], context) => {
      const { ask, usage } = await start(context, [done], { price });
      await ask();
      expect(usage).toEqual([{ input_tokens: 100, cached_tokens: 40, output_tokens: 20, cost_usd, estimated: false }]);
    });

    const long = [{ role: 'user', content: 'A line of a long log. '.repeat(2000) }];
    const counting = (input) => reply({ text: 'Done.', usage: { input, output: 1 } });

    const prompt = (tokens) => [{ role: 'user', content: 'word'.repeat(tokens) }];

    test('a reply to a prompt that the server cut is not used, but is billed', async (context) => {
      const { ask, failure, warnings, usage } = await start(context, [counting(9000), counting(2048)]);
      await ask(long);
      await ask([{ role: 'user', content: `Padded${' '.repeat(50_000)}` }]);
      expect(warnings).toEqual([]);
      for (const _ of [1, 2]) expect((await failure(long)).kind).toBe('rejected');
      expect(warnings).toEqual([expect.stringMatching(/counted 2048 input tokens.*cut the prompt/)]);
      // The first suspect count is checked by asking again.
      expect(usage).toHaveLength(5);
    });

    test('a count that stays at a ceiling while prompts grow shows a cut too', async (context) => {
      const { ask, failure } = await start(context, [counting(4096)]);
      await ask(prompt(4200));
      expect((await failure(prompt(6000))).kind).toBe('rejected');
    });

    test.for([
      ['is a power of two', [4096], [7000]],
      ['is just under one', [4091], [5000]],
      ['stays the same for a longer prompt', [5000], [5500, 5800]],
      ['fills the window of a server that leaves out what it had cached', [3000, 1, 4096], [9000, 12_000]],
    ])('a count that %s shows a cut', async ([, counts, sizes], context) => {
      const { ask, failure } = await start(context, counts.map(counting));
      for (const size of sizes.slice(0, -1)) await ask(prompt(size));
      expect((await failure(prompt(sizes.at(-1)))).message).toContain('cut the prompt');
    });

    test('a count that is a power of two by chance grows with the prompt', async (context) => {
      const { ask, requests } = await start(context, [4096, 4150, 4096].map(counting));
      for (const _ of [1, 2]) await ask(prompt(5000));
      expect(requests.map(({ body }) => JSON.stringify(body).includes('only measures'))).toEqual([false, true, false]);
    });

    test('long runs of one character do not make a count suspect', async (context) => {
      const { ask, requests } = await start(context, [counting(1500)]);
      for (const each of '─~A0') await ask([{ role: 'user', content: each.repeat(40_000) }]);
      expect(requests).toHaveLength(4);
    });

    test.for([
      ['leaves out what it had cached', [3000, 1, 2000], 3],
      ['gives a stand-in for a count', [100], 2],
      ['has counted a larger prompt', [30_000, 2000], 2],
    ])('a server that %s has cut nothing', async ([, counts, sent], context) => {
      const { ask, requests } = await start(context, counts.map(counting));
      for (const _ of [1, 2]) await ask(long);
      expect(requests).toHaveLength(sent);
    });

    test('a request beyond the configured window draws one warning', async (context) => {
      const { ask, warnings } = await start(context, [done, counting(11_000)], { contextTokens: 8000 });
      await ask();
      expect(warnings).toEqual([]);
      await Promise.all([ask(long), ask(long)]);
      expect(warnings).toEqual([expect.stringContaining('model.context_tokens (8000)')]);
    });
  });

  describe('secrets', () => {
    test('an echoed key is in no reply, retry, error or printed model', async (context) => {
      const { ask, failure, retries, model } = await start(context, [
        answer(500, { error: `${'x'.repeat(390)}${KEY}` }, SOON),
        reply({ text: KEY, thought: KEY, calls: [{ id: KEY, args: `{"${KEY}":["${KEY}"]}` }, { args: KEY }] }),
        answer(401, { error: { message: `Bad key ${KEY}` } }),
      ]);
      const shown = inspect([await ask(), await failure(), retries, model], { depth: null });
      expect(shown).toContain('Bad key [redacted]');
      expect(shown).not.toContain(KEY.slice(0, 8));
    });

    test('credentials in the base URL are sent and never shown', async (context) => {
      const basic = Buffer.from('me:pass/word1').toString('base64');
      const echo = answer(401, `No pass/word1 pass%2Fword1 ${basic} query-secret`);
      const { failure, requests } = await start(context, [echo], (host) => ({
        apiKey: undefined,
        baseUrl: `http://me:pass%2Fword1@${host}/${wire.path.split('/')[1]}/?key=query-secret`,
      }));
      expect(inspect(await failure())).not.toMatch(new RegExp(`word1|query-secret|${basic}`));
      expect(requests).toMatchObject([
        {
          url: wire.path.replace(/\?|$/, '?key=query-secret&').replace(/&$/, ''),
          headers: { authorization: `Basic ${basic}` },
        },
      ]);
    });
  });
});
