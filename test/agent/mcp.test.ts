import Docker from 'dockerode';
import { buildSync } from 'esbuild';
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { stringify } from 'yaml';
import { openServers } from '../../src/agent/mcp/mcp.js';
import { runToolCall } from '../../src/agent/tools/tools.js';
import { fileText } from '../../src/harness/snapshot.js';
import { type Sandbox, SandboxError } from '../../src/sandbox/sandbox.js';
import { assetPath } from '../../src/support/assets.js';
import { edited, SEED } from '../harness/fixtures.js';
import { environmentOf, folderWith, NEVER, output, run, untilExists, useBackend } from '../sandbox/fixtures.js';
import { hasBackend } from '../support/engines.js';
import { call, useTrials } from './fixtures.js';

const SECRET = 'sk-test-9d41c7e0b2a6';
const PIXEL = 'iVBORw0KGgo=';
const bundling = { bundle: true, minify: true, platform: 'node', write: false } as const;
const FILES = {
  'mcp/server.cjs': buildSync({ ...bundling, entryPoints: [assetPath('test/agent/mcp-server.js')] }).outputFiles[0]
    .text,
};

const server = (mode = '', rest = {}) => ({
  name: 'calc',
  command: 'node',
  args: ['$AHE_WORKSPACE/mcp/server.cjs', mode],
  ...rest,
});
const withServers = (...mcp_servers: object[]) =>
  edited(SEED, { ...FILES, 'code_agent.yaml': `${fileText(SEED, 'code_agent.yaml')}\n${stringify({ mcp_servers })}` });
const isServing = async (sandbox: Sandbox) => (await run(sandbox, 'kill -0 "$(cat server.pid)"')).exitCode === 0;

async function connect(sandbox: Sandbox, entry = server(), user?: string, signal = NEVER) {
  await sandbox.upload(folderWith(FILES), sandbox.paths.harness);
  const machine = { sandbox, user, secrets: [SECRET] };
  const { toolsForAgent, close } = await openServers([entry], machine, signal);
  const servers = { ...toolsForAgent([], signal), close };
  const use = (name: string, args = {}) =>
    runToolCall(servers.tools, { id: '1', name: `mcp__calc__${name}`, arguments: args }, {}, { signal });
  return { ...servers, use, names: servers.tools.map(({ name }) => name) };
}

const { trial, startSandbox } = useTrials();

for (const backend of ['docker', 'process'] as const) {
  describe.skipIf(!hasBackend(backend))(`a workspace's MCP server on ${backend}`, () => {
    const { start } = useBackend(backend);

    it('gives the model its tools and instructions, and is gone when the agent ends', async () => {
      const sandbox = await start();
      const plain = await trial(SEED, [], { sandbox });
      const script = [call('mcp__calc__add', { a: 2, b: 3 })];
      const { requests, results, ending } = await trial(withServers(server('', { tools: ['add'] })), script, {
        sandbox,
      });
      expect([ending.kind, results]).toEqual(['finished', ['5']]);
      expect(requests[0].tools).toEqual([
        ...plain.requests[0].tools,
        expect.objectContaining({ name: 'mcp__calc__add', description: 'Adds two numbers.' }),
      ]);
      expect(plain.requests[0].system).not.toContain('Prefer add');
      expect(requests[0].system).toContain('# The MCP server calc\n\nPrefer add to mental sums.');
      expect(await output(sandbox, 'cat server.pid')).toMatch(/^\d+$/);
      expect(await isServing(sandbox)).toBe(false);
    });

    it("runs as the agent's user in the workdir, with only $AHE_WORKSPACE filled in", async () => {
      const sandbox = await start();
      const { harness, workdir } = sandbox.paths;
      await output(sandbox, 'chmod 777 .');
      const text = `$HOME $(echo no) * 'x' $AHE_WORKSPACE_2`;
      const entry = server(text, { env: { NOTE: `\${AHE_WORKSPACE}/data ${text}` } });
      const { use } = await connect(sandbox, entry, backend === 'docker' ? '1000' : undefined);
      expect(JSON.parse((await use('where')).content)).toEqual({
        cwd: workdir,
        uid: backend === 'docker' ? 1000 : process.getuid(),
        args: [text],
        workspace: harness,
        note: `${harness}/data ${text}`,
      });
    });

    it('throws when the sandbox goes, and does not blame the server', async () => {
      const sandbox = await start();
      const { use } = await connect(sandbox);
      const waiting = expect(use('wait')).rejects.toThrow(SandboxError);
      await untilExists(sandbox, 'waiting');
      if (backend === 'docker') await new Docker().getContainer((await output(sandbox, 'hostname')).trim()).kill();
      else await sandbox.stop();
      await waiting;
      await expect(use('add', { a: 1, b: 1 })).rejects.toThrow(SandboxError);
      await expect(openServers([server()], { sandbox, secrets: [] }, NEVER)).rejects.toThrow(SandboxError);
    });
  });
}

describe('the tools of an MCP server', () => {
  const { backend } = useBackend('process');
  let sandbox: Sandbox;
  let calc: Awaited<ReturnType<typeof connect>>;
  beforeAll(async () => {
    sandbox = await backend().start(environmentOf({}), NEVER);
    calc = await connect(sandbox);
  });
  afterAll(() => sandbox.stop());

  it('have valid names that do not depend on the order of the pages', async () => {
    expect(new Set(calc.names).size).toBe(13);
    for (const name of calc.names) expect(name).toMatch(/^mcp__calc__[\w-]{1,53}$/);
    expect((await connect(await startSandbox(), server('reversed'))).names).toEqual(calc.names);
    const renamed = calc.names.filter((name) => /dotted|long/.test(name)).map((name) => calc.use(name.slice(11)));
    expect((await Promise.all(renamed)).map(({ content }) => content)).toEqual(['dotted', 'plain', 'long']);
    expect(calc.tools.filter(({ readOnly }) => readOnly)).toMatchObject([
      { name: 'mcp__calc__add', origin: 'workspace' },
    ]);
  });

  it('pass on every kind of content, with keys masked', async () => {
    const content = [
      { type: 'text', text: `key ${SECRET}` },
      { type: 'image', mimeType: 'image/png', data: PIXEL },
      { type: 'audio', mimeType: 'audio/wav', data: PIXEL },
      { type: 'resource', resource: { uri: 'file:///a.txt', text: 'notes' } },
      { type: 'resource', resource: { uri: 'file:///b.gif', mimeType: 'image/gif', blob: PIXEL } },
      { type: 'resource_link', name: 'c', uri: 'file:///c' },
    ];
    expect(await calc.use('reply', { content, structuredContent: { [SECRET]: 1 } })).toEqual({
      content: [
        'key [redacted]',
        '[audio/wav content, which cannot be shown]',
        '[file:///a.txt]\nnotes',
        '[link to c: file:///c]',
        '{"[redacted]":1}',
      ].join('\n'),
      images: ['image/png', 'image/gif'].map((mediaType) => ({ mediaType, data: PIXEL })),
      isError: false,
    });
    const repeated = { content: [{ type: 'text', text: '{ "n": 1 }' }], structuredContent: { n: 1 } };
    expect((await calc.use('reply', repeated)).content).toBe('{ "n": 1 }');
  });

  it('give errors as results', async () => {
    const failed = { content: [{ type: 'text', text: 'no luck' }], isError: true };
    expect(await calc.use('reply', failed)).toEqual({ content: 'no luck', isError: true });
    expect(await calc.use('refuse')).toEqual({
      content: expect.stringMatching(/^The MCP server calc could not run refuse: .*no such row/),
      isError: true,
    });
    expect((await calc.use('add', { a: 1 })).content).toContain('b is missing');
  });

  it('work with schemas that ahe cannot compile or must not run', async () => {
    expect(calc.tools.find(({ name }) => name.endsWith('python_schema')).description).toContain('(?P<word>');
    expect((await calc.use('python_schema', { word: 'hello' })).content).toBe('hello');
    expect((await calc.use('regex')).content).toContain('a!');
  });

  it("wait past the SDK's 60 s, then time out with the end of a long stderr", async () => {
    await calc.use('shout');
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    onTestFinished(() => void vi.useRealTimers());
    const settled = vi.fn();
    const waiting = calc.use('wait').finally(settled);
    await vi.advanceTimersByTimeAsync(119_000);
    expect(settled).not.toHaveBeenCalled();
    await vi.advanceTimersByTimeAsync(1_000);
    const { content, isError } = await waiting;
    expect([isError, content.length < 2_200]).toEqual([true, true]);
    expect(content).toMatch(/it timed out after 120 s\nIts stderr ends:\nxxx/);
    expect((await calc.use('add', { a: 1, b: 1 })).content).toBe('2');
  });
});

describe('an MCP server in trouble', () => {
  it('is told to cancel a call when the signal aborts', async () => {
    const sandbox = await startSandbox();
    const stop = new AbortController();
    const { use } = await connect(sandbox, server(), undefined, stop.signal);
    const waiting = expect(use('wait')).rejects.toThrow('enough');
    await untilExists(sandbox, 'waiting');
    stop.abort(new Error('enough'));
    await waiting;
    expect(await untilExists(sandbox, 'cancelled')).toBe('yes\n');
  });

  it("keeps to its timeout_sec, and to the agent's time", async () => {
    const wait = [call('mcp__calc__wait')];
    const { results } = await trial(withServers(server('', { timeout_sec: 1 })), wait);
    expect(results[0]).toContain('timed out after 1 s');
    const { ending } = await trial(withServers(server()), wait, { limits: { seconds: 3 } });
    expect(ending.kind).toBe('timeout');
  });

  it('is reported dead to this call and later ones', async () => {
    const { use } = await connect(await startSandbox());
    const ending = 'it exited with code 7\nIts stderr ends:\nbad key [redacted]';
    for (const result of [await use('die', { words: `bad key ${SECRET}` }), await use('where')])
      expect(result).toEqual({ content: expect.stringContaining(ending), isError: true });
  });

  it.each(['one endless line ', 'y\n'])('is stopped for flooding stdout with %j', async (chunk) => {
    const { use } = await connect(await startSandbox());
    expect(await use('flood', { chunk })).toEqual({
      content: expect.stringContaining('was stopped for writing over'),
      isError: true,
    });
  });

  it.each([
    [{ command: 'no-such-program' }, /calc could not start: it exited with code 127\n.*no-such-program/s],
    [server('unlisted'), /calc could not list its tools: .*the catalogue is locked/],
    [server('endless'), /calc could not list its tools: the list has over 100 pages/],
    [{ tools: ['ad'] }, /calc has no tool ad. It has: add, where/],
  ])('crashes the harness before any model call: %j', async (entry, detail) => {
    const { ending, requests, sandbox } = await trial(withServers({ ...server(), ...entry }));
    expect([ending, requests]).toEqual([{ kind: 'harness_crash', detail: expect.stringMatching(detail) }, []]);
    expect(await isServing(sandbox)).toBe(false);
  });
});
