import { describe, expect, test } from 'vitest';
import { traceActions } from '../../../src/analysis/actions/actions.js';
import { answer, reset, stream } from '../../model/server.js';
import { candidate, geminiWire as wire } from '../../model/wires.js';
import { openServed, question } from './trial.js';

const done = stream(wire.events({ text: 'Done.' }));
const SHELL = { functionDeclarations: [{ name: 'shell' }] };
const pathOf = (method, model = 'test-model') => `/v1beta/models/${model}:${method}`;
const user = (...parts) => ({ role: 'user', parts: parts.map((text) => (typeof text === 'string' ? { text } : text)) });
const model = (...parts) => ({ ...user(...parts), role: 'model' });

describe('a request', () => {
  async function sent(context, fields, settings = {}, path = wire.path) {
    const trial = await openServed(context, [done], settings);
    await trial.call(path, question(wire, fields));
    return { ...trial.requests[0], log: trial.recorder.runtimeLog() };
  }

  test.for([
    ['/v1beta/models/dear:streamGenerateContent?alt=sse', wire.path],
    ['/v1alpha/tunedModels/dear:streamGenerateContent', wire.path],
    ['/v1/v1beta/models/dear%3AgenerateContent?alt=sse', wire.wholePath],
    ['/models/dear:generateContent', wire.wholePath],
  ])('to %s goes to the configured model', async ([path, upstream], context) => {
    const { url, body, log } = await sent(context, { model: 'models/dear' }, {}, path);
    expect([url, body.model]).toEqual([upstream, undefined]);
    expect(log).toContain('asked for "dear", and gets test-model');
  });

  test.for([
    ['chat', '/v1/?team=/v1', '/v1beta/models'],
    ['gemini', '/v1', '/v1/models'],
  ])('with api %s at %s goes to %s', async ([api, base, folder], context) => {
    const { url } = await sent(context, {}, (host) => ({ api, baseUrl: `http://${host}${base}` }));
    expect(url.split('/test-model')[0]).toBe(folder);
  });

  test("may have the token in Google's header or in the query, and neither is sent on", async (context) => {
    const { call, gateway, requests } = await openServed(context, [done]);
    const ask = (query, headers) =>
      call(wire.path + query, question(wire), { headers: { authorization: '', ...headers } });
    expect((await ask('', { 'x-goog-api-key': gateway.token })).status).toBe(200);
    expect((await ask(`&key=${gateway.token}`, {})).status).toBe(200);
    expect(JSON.parse((await ask('&key=other', {})).text).error).toMatchObject({
      code: 401,
      status: 'UNAUTHENTICATED',
    });
    expect(requests.map(({ url }) => url)).toEqual([wire.path, wire.path]);
    expect(JSON.stringify(requests)).not.toContain(gateway.token);
  });

  test('loses all that adds a cost, under either spelling', async (context) => {
    const { body, log } = await sent(context, {
      service_tier: 'priority',
      store: true,
      tools: [
        { function_declarations: { name: 'shell' }, google_search: {} },
        { urlContext: {} },
        { codeExecution: {} },
      ],
      tool_config: { function_calling_config: { mode: 'ANY' }, retrieval_config: {} },
      generation_config: { top_k: 3, response_modalities: ['IMAGE'], responseFormat: { text: {}, image: {} } },
    });
    expect(body).toEqual(
      question(wire, {
        tools: [SHELL],
        toolConfig: { functionCallingConfig: { mode: 'ANY' } },
        generationConfig: { topK: 3, responseFormat: { text: {} } },
      }),
    );
    for (const what of ['the field serviceTier', "the provider's tool googleSearch"]) expect(log).toContain(what);
  });

  const own = { temperature: 1, maxOutputTokens: 9000, thinkingConfig: { includeThoughts: true, thinkingBudget: 99 } };

  test.for([
    [{}, own],
    [
      { reasoningEffort: 'max', temperature: 0, maxOutputTokens: 2000 },
      { temperature: 0, maxOutputTokens: 2000, thinkingConfig: { includeThoughts: true, thinkingLevel: 'HIGH' } },
    ],
    [
      { reasoningEffort: 'medium', name: 'gemini-2.5-pro' },
      { ...own, thinkingConfig: { includeThoughts: true, thinkingBudget: 8192 } },
    ],
    [{ reasoningEffort: 'none' }, { ...own, thinkingConfig: { thinkingBudget: 0 } }],
  ])('gets the settings %j', async ([settings, pinned], context) => {
    expect((await sent(context, { generationConfig: own }, settings)).body.generationConfig).toEqual(pinned);
  });

  test.for([
    ['Thinking level is not supported for this model.', { thinkingLevel: 'LOW' }, { thinkingBudget: 1024 }],
    ['Budget 0 is invalid. This model only works in thinking mode.', { thinking_budget: 0 }, { thinkingBudget: 1024 }],
    ['Thinking budget is not supported for this model.', { thinkingBudget: 0 }, { thinkingLevel: 'MINIMAL' }],
  ])('that was worded for another model is mended after "%s"', async ([message, thinkingConfig, mended], context) => {
    const { call, requests } = await openServed(context, [answer(400, { error: { message } }), done]);
    expect((await call(wire.path, question(wire, { generationConfig: { thinkingConfig } }))).status).toBe(200);
    expect(requests[1].body.generationConfig.thinkingConfig).toEqual(mended);
  });

  test('that cannot be metered, or has the provider fetch or search, is refused', async (context) => {
    const { call, requests, gateway } = await openServed(context, [done]);
    const file = { file_data: { file_uri: 'https://example.invalid/a.png' } };
    for (const fields of [
      { generationConfig: { candidateCount: 2 } },
      { generation_config: { candidate_count: '2' } },
      { cached_content: 'cachedContents/1' },
      { tools: { googleSearch: {} } },
      { contents: { parts: file } },
      { systemInstruction: user(file) },
      { contents: [user({ function_response: { parts: [file] } })] },
      { contents: 'Hi.' },
    ]) {
      const { error } = JSON.parse((await call(wire.path, question(wire, fields))).text);
      expect([fields, error.code, error.status]).toEqual([fields, 400, 'INVALID_ARGUMENT']);
    }
    expect([requests, gateway.halted.aborted]).toEqual([[], false]);
  });

  test("keeps a call's arguments and a result as they are", async (context) => {
    const data = { file_data: 'x', snake_case: null };
    const contents = [
      user('Go.'),
      model({ functionCall: { name: 'shell', args: data }, thoughtSignature: 'c2ln' }),
      user({ functionResponse: { name: 'shell', response: data } }),
    ];
    expect((await sent(context, { contents })).body.contents).toEqual(contents);
  });

  test('for a count or for the models costs nothing', async (context) => {
    const { call, url, gateway, requests, limitTracker } = await openServed(context, [], { contextTokens: 9000 });
    const counted = question(wire, {}, 'word'.repeat(100));
    for (const body of [counted, { generateContentRequest: { model: 'models/dear', ...counted } }])
      expect(JSON.parse((await call(pathOf('countTokens'), body)).text)).toEqual({ totalTokens: 100 });
    const get = async (path) => (await fetch(url + path, { headers: { 'x-goog-api-key': gateway.token } })).json();
    const described = { name: 'models/test-model', inputTokenLimit: 9000 };
    for (const path of ['/v1beta/models', '/v1/models']) expect(await get(path)).toMatchObject({ models: [described] });
    expect(await get('/v1beta/models/dear')).toMatchObject(described);
    expect(JSON.parse((await call(pathOf('embedContent'), {})).text).error.status).toBe('NOT_FOUND');
    expect([requests, limitTracker.steps]).toEqual([[], 0]);
  });
});

describe('a reply', () => {
  test('is one JSON array without alt=sse, even if it breaks off', async (context) => {
    const { call } = await openServed(context, [done, reset(wire.opening('Half'))]);
    const ask = async () => JSON.parse((await call(pathOf('streamGenerateContent'), question(wire))).text);
    expect(await ask()).toEqual(wire.events({ text: 'Done.' }));
    expect(await ask()).toMatchObject([...wire.opening('Half'), { error: { code: 502, status: 'UNAVAILABLE' } }]);
  });

  test('is whole for an agent that wants it so, even from a server that streams it', async (context) => {
    const { call } = await openServed(context, [stream(wire.events({ thought: 'Hm.', text: 'Done.' }))]);
    const { candidates, usageMetadata } = JSON.parse((await call(wire.wholePath, question(wire))).text);
    const parts = [{ text: 'Hm.', thought: true }, { text: 'Done.' }, { text: '', thoughtSignature: 'signed Hm.' }];
    expect([candidates, usageMetadata.totalTokenCount]).toEqual([candidate(parts, 'STOP').candidates, 120]);
  });

  test('to a blocked prompt reaches the agent, and ends its work', async (context) => {
    const blocked = { promptFeedback: { blockReason: 'OTHER' }, usageMetadata: { promptTokenCount: 9 } };
    const { call, gateway, usages } = await openServed(context, [stream([blocked])]);
    expect((await call(wire.path, question(wire, { tools: [SHELL] }))).text).toContain('blockReason');
    expect([gateway.halted.reason.kind, usages()[0].input_tokens]).toEqual(['refused', 9]);
  });
});

describe('the trace', () => {
  const call = (command, id?) => ({ functionCall: { id, name: 'shell', args: { command, dir: '.' } } });
  const result = (response, id?, name = 'shell') => ({ functionResponse: { id, name, response } });
  const linesOf = ({ steps }) =>
    steps.flatMap(({ source, message, tool_calls = [], observation }) => [
      ...(message ? [`${source}: ${message}`] : []),
      ...tool_calls.map(({ tool_call_id: id, arguments: input }) => {
        const found = observation?.results.find(({ source_call_id }) => source_call_id === id);
        return `${input.command ?? input.prompt} ${found?.extra?.is_error ? 'failed with' : 'gave'} ${found?.content}`;
      }),
    ]);

  async function openAgent(context) {
    let next = [];
    const trial = await openServed(context, [(response) => stream([candidate(next, 'STOP')])(response)]);
    const send = async (contents, reply, { system = 'Work.', tools = [SHELL] } = {}) => {
      next = model(...reply).parts;
      const body = { contents, tools, ...(system && { systemInstruction: user(system) }) };
      expect((await trial.call(wire.path, body)).status).toBe(200);
    };
    return { send, trace: trial.trace };
  }

  test.for([
    ['has none', (command) => call(command), () => undefined],
    ['makes them up', (command, id) => call(command, id), (id) => id],
    ['changes the arguments too', (command, id) => call(`nice ${command}`, id), (id) => id],
  ])('matches results to calls that came with no id, for an agent that %s', async ([, kept, idOf], context) => {
    const { send, trace } = await openAgent(context);
    const history = [user('Mend it.')];
    await send(history, ['Look', 'ing.', call('ls'), call('pwd')]);
    history.push(model('Look'), model('ing.', kept('ls', 'a'), kept('pwd', 'b')));
    history.push(user(result({ output: 'a.py' }, idOf('a')), result({ error: 'No.' }, idOf('b'))));
    await send(history, [call('ls')]);
    history.push(model(kept('ls', 'c')), user(result({ files: 2 }, idOf('c'))));
    await send(history, ['Do', 'ne.']);
    await send([...history, model('Do'), model('ne.'), user('Sure?')], ['Yes.']);
    expect(linesOf(await trace())).toEqual([
      ...['system: Work.', 'user: Mend it.', 'agent: Looking.', 'ls gave a.py', 'pwd failed with No.'],
      ...['ls gave {"files":2}', 'agent: Done.', 'user: Sure?', 'agent: Yes.'],
    ]);
  });

  test('keeps apart the questions that quote the conversation', async (context) => {
    const { send, trace } = await openAgent(context);
    const step = [model(call('ls', 'a')), user(result({ output: 'a.py' }, 'a'))];
    const aside = (system) => ({ system, tools: [] });
    await send([user('Mend it.')], [call('ls')]);
    await send([user('<request>Mend it.</request>'), ...step, user('A loop?')], ['No.'], aside('Find loops.'));
    const toSumUp = [user('Mend it.'), ...step, user('Sum up.')];
    await send(toSumUp, ['Listed.'], aside('Compress.'));
    await send([...toSumUp, model('So.'), model('Listed.'), user('Check it.')], ['Listed a.py.'], aside('Compress.'));
    const compressed = [user('Listed a.py.'), model('Got it.'), ...step];
    await send(compressed, ['Done.']);
    await send([...compressed, model('Done.'), user('Who is next?')], ['The user.'], aside(''));
    await send([user('So far?'), model('Listed a.py.'), user('Go on.')], ['Truly done.']);
    const trajectory = await trace();
    expect(linesOf(trajectory)).toEqual([
      ...['system: Work.', 'user: Mend it.', 'ls gave a.py', 'user: Listed a.py.', 'agent: Done.'],
      ...['user: So far?', 'user: Go on.', 'agent: Truly done.'],
    ]);
    expect(trajectory.subagent_trajectories.map(linesOf).sort()).toEqual([
      ['system: Compress.', 'user: Sum up.', 'agent: Listed.', 'user: Check it.', 'agent: Listed a.py.'],
      ['system: Find loops.', 'user: A loop?', 'agent: No.'],
      ['user: Who is next?', 'agent: The user.'],
    ]);
  });

  test("leaves it to a command's exit code to say whether it failed", async (context) => {
    const { send, trace } = await openAgent(context);
    await send([user('Mend it.')], [call('make')]);
    await send([user('Mend it.'), model(call('make')), user(result({ output: 'Output: No.\nExit Code: 2' }))], ['So.']);
    expect(traceActions((await trace()).steps)).toMatchObject([{ command: 'make', isError: true }]);
  });

  test('nests a sub-agent whose brief is wrapped in other words', async (context) => {
    const { send, trace } = await openAgent(context);
    const invoke = (agent_name, prompt) => ({ functionCall: { name: 'invoke_agent', args: { agent_name, prompt } } });
    const calls = [invoke('one', 'Find it'), invoke('two', 'Find it all')];
    await send([user('Mend it.')], calls);
    for (const brief of ['Find it all', 'Find it']) await send([user('Rules.', `<job>${brief}</job>`)], ['Found.']);
    const results = ['1', '2'].map((output) => result({ output }, undefined, 'invoke_agent'));
    await send([user('Mend it.'), model(...calls), user(...results)], ['Done.']);
    const trajectory = await trace();
    expect(linesOf(trajectory).slice(2)).toEqual(['Find it gave 1', 'Find it all gave 2', 'agent: Done.']);
    expect(trajectory.subagent_trajectories.map((each) => [each.trajectory_id, linesOf(each)[2]])).toEqual([
      ['two-1', 'user: <job>Find it all</job>'],
      ['one-2', 'user: <job>Find it</job>'],
    ]);
  });
});
