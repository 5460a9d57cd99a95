import { Agent, fetch, getGlobalDispatcher, setGlobalDispatcher } from 'undici';
import { afterEach, expect, test, vi } from 'vitest';
import { connectModel } from '../../../src/model/connect.js';
import { endpointOf } from '../../../src/model/transport/endpoint.js';
import { openTransport } from '../../../src/model/transport/transport.js';
import { Watchdog } from '../../../src/model/transport/watchdog.js';
import { InputError } from '../../../src/support/errors.js';
import { serve, stream } from '../server.js';
import { chatWire, WIRES } from '../wires.js';

const done = stream(chatWire.events({ text: 'Done.' }));

afterEach(() => {
  vi.unstubAllEnvs();
});

test.for(WIRES)("$api: a first byte that comes after fetch's own limit succeeds", async (wire, context) => {
  const original = getGlobalDispatcher();
  context.onTestFinished(() => setGlobalDispatcher(original));
  setGlobalDispatcher(new Agent({ headersTimeout: 1 }));
  const silent = await serve(context, wire.api, [() => {}]);
  let plainFetchError: unknown;
  const afterPlainFetchGivesUp = async (response) => {
    plainFetchError = await fetch(`http://${silent.host}`, { method: 'POST', body: '{}' }).catch(({ cause }) => cause);
    stream(wire.events({ text: 'Done.' }))(response);
  };
  const { ask } = await serve(context, wire.api, [afterPlainFetchGivesUp], { retries: 0 });
  expect((await ask()).message.content).toBe('Done.');
  expect(plainFetchError).toMatchObject({ code: 'UND_ERR_HEADERS_TIMEOUT' });
});

test('no OPENAI_ variable reaches the server', async (context) => {
  const other = await serve(context, 'chat', [done]);
  vi.stubEnv('OPENAI_BASE_URL', `http://${other.host}/v1`);
  vi.stubEnv('OPENAI_CUSTOM_HEADERS', 'x-extra: ambient');
  for (const name of ['API_KEY', 'ADMIN_KEY', 'ORG_ID', 'PROJECT_ID']) vi.stubEnv(`OPENAI_${name}`, 'ambient');
  const { ask, requests } = await serve(context, 'chat', [done], { apiKey: undefined });
  await ask();
  expect(JSON.stringify(requests[0].headers)).not.toMatch(/ambient|authorization/);
  expect(other.requests).toEqual([]);
});

test.for(['chat', 'responses'])("%s: OpenAI's client adds no header, and changes no address", async (api, context) => {
  const wire = WIRES.find((each) => each.api === api);
  const { requests, host } = await serve(context, api, [stream(wire.events({ text: 'Done.' }))]);
  const endpoint = endpointOf({ baseUrl: `http://${host}/v1?api-version=a b*` });
  const watchdog = new Watchdog({ timeoutMs: 60_000, idleTimeoutMs: 60_000 }, context.signal);
  context.onTestFinished(() => watchdog.stop());
  const post = { path: wire.path.replace('/v1', ''), bytes: Buffer.from('{"a": 1}') };
  for (const usesOpenAiClient of [false, true])
    for await (const _ of openTransport(endpoint, {}, { usesOpenAiClient })(post, watchdog));
  const [direct, throughClient] = requests.map(({ url, headers, raw }) => ({
    url,
    headers: Object.entries(headers),
    raw,
  }));
  expect(direct.url).toBe(`${wire.path}?api-version=a+b*`);
  expect(throughClient).toEqual(direct);
});

test('a malformed OPENAI_CUSTOM_HEADERS does not stop a call', async (context) => {
  vi.stubEnv('OPENAI_CUSTOM_HEADERS', 'not a name: ambient');
  const { ask, requests } = await serve(context, 'chat', [done]);
  expect((await ask()).message.content).toBe('Done.');
  expect(requests).toHaveLength(1);
});

test('HTTP_PROXY applies to remote servers and never to loopback', async (context) => {
  const proxy = await serve(context, 'chat', [done]);
  const tunnels = [];
  proxy.server.on('connect', (request, socket) => {
    tunnels.push(request.url);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    proxy.server.emit('connection', socket);
  });
  vi.stubEnv('http_proxy', `http://${proxy.host}`);
  vi.stubEnv('no_proxy', '');
  const { ask, host } = await serve(context, 'chat', [done]);
  await ask();
  expect(tunnels).toEqual([]);

  // The test's own server stands in for a remote one.
  const remote = { ...endpointOf({ baseUrl: `http://${host}/v1` }), isLoopback: false };
  const watchdog = new Watchdog({ timeoutMs: 60_000, idleTimeoutMs: 60_000 }, context.signal);
  context.onTestFinished(() => watchdog.stop());
  for await (const _ of openTransport(remote, {})({ path: '/chat/completions', bytes: Buffer.from('{}') }, watchdog));
  expect(tunnels).toEqual([host]);
});

test.each([
  ['localhost:1', true],
  ['127.8.0.1', true],
  ['[::1]', true],
  ['localhost.example', false],
])('%s is loopback: %s', (host, isLoopback) => {
  expect(endpointOf({ baseUrl: `http://${host}/v1` }).isLoopback).toBe(isLoopback);
});

test.each([{ baseUrl: 'me:hunter22@localhost/v1' }, { baseUrl: '' }, { apiKey: 'hunter22\nmore' }])(
  '%j is refused without being quoted',
  (settings) => {
    const connect = () => connectModel({ name: 'm', api: 'chat', baseUrl: 'http://localhost/v1', ...settings });
    expect(connect).toThrow(InputError);
    expect(connect).not.toThrow('hunter22');
  },
);
