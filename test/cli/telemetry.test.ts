import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { describe, expect, it, onTestFinished } from 'vitest';
import { callTool, textsOf } from '../../src/demo/scripted-model.js';
import { readAsset } from '../../src/support/assets.js';
import { serve, stream } from '../model/server.js';
import { anthropicWire } from '../model/wires.js';
import { KEY, Project } from './project.js';

const ERROR = 2;
const CLIENT = 3;
const LOST = 'Some spans did not reach the collector';

const flat = (attributes) => Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]));

async function startCollector(manner: 'accepts' | 'hangs' | 'refuses' | 'is down' = 'accepts') {
  const posts: { url?: string; headers: object; body: Buffer }[] = [];
  const server = createServer(async (request, response) => {
    posts.push({ url: request.url, headers: request.headers, body: await buffer(request) });
    if (manner === 'is down') request.socket.destroy();
    else if (manner !== 'hangs') response.writeHead(manner === 'accepts' ? 200 : 401).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const batches = () => posts.flatMap(({ body }) => JSON.parse(body.toString()).resourceSpans);
  const spans = () =>
    batches()
      .flatMap(({ scopeSpans }) => scopeSpans.flatMap((scope) => scope.spans))
      .map((span) => ({ ...span, attributes: flat(span.attributes) }));
  const below = (parent) => spans().filter(({ parentSpanId }) => parentSpanId === parent.spanId);
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json' };
  return { env, posts, spans, below, resource: () => flat(batches()[0].resource.attributes) };
}

async function traced(tasks: string[], env = {}, manner?: Parameters<typeof startCollector>[0]) {
  const collector = await startCollector(manner);
  const project = await Project.create(tasks, { concurrency: 2, model: { price: { input: 1, output: 2 } } });
  Object.assign(project.env, collector.env, env);
  return { project, ...collector };
}

const names = (spans) => spans.map(({ name }) => name).sort();

describe('OpenTelemetry', () => {
  it('nests the calls of trials that overlap, and says nothing of what was said', async () => {
    const { project, spans, below, posts, resource } = await traced(['a', 'b'], {
      OTEL_EXPORTER_OTLP_HEADERS: 'x-team=evals',
      OTEL_RESOURCE_ATTRIBUTES: 'deployment.environment.name=ci',
    });
    const bothAsked = Promise.resolve().then(() =>
      expect.poll(() => project.requests.length, { timeout: 60_000 }).toBeGreaterThan(1),
    );
    project.script = async (request) => {
      await bothAsked;
      if (textsOf(request, 'tool').length > 0) return { content: 'private reply' };
      if (textsOf(request, 'user')[0]?.includes('Solve b')) return callTool('private_invention', {});
      return callTool('run_shell_command', { command: 'echo right > answer.txt; env; echo private output' });
    };
    const result = await project.result('eval', '--run', 'first');

    const root = spans().find(({ parentSpanId }) => !parentSpanId);
    expect(root).toMatchObject({ name: 'ahe eval', attributes: { 'ahe.run.name': 'first', 'process.exit.code': 0 } });
    expect(names(below(root))).toEqual(['trial a', 'trial b']);
    for (const [task, status, tool] of [
      ['a', 'pass', 'run_shell_command'],
      ['b', 'fail', '_OTHER'],
    ]) {
      const trial = below(root).find(({ name }) => name === `trial ${task}`);
      expect(trial.attributes).toMatchObject({ 'ahe.task': task, 'ahe.trial.n': 1, 'ahe.trial.status': status });
      expect(names(below(trial))).toEqual(['invoke_agent agent']);
      expect(names(below(below(trial)[0]))).toEqual(['chat scripted', 'chat scripted', `execute_tool ${tool}`]);
    }
    expect(names(spans().filter(({ status }) => status.code === ERROR))).toEqual(['execute_tool _OTHER']);

    const chats = spans().filter(({ kind }) => kind === CLIENT);
    const sum = (key: string) => chats.reduce((total, { attributes }) => total + attributes[key], 0);
    expect(chats.map(({ attributes }) => attributes['gen_ai.provider.name'])).toEqual(Array(4).fill('openai'));
    expect(result.usage.cost_usd).toBeGreaterThan(0);
    expect(sum('gen_ai.usage.input_tokens')).toBe(result.usage.input_tokens);
    expect(sum('gen_ai.usage.output_tokens')).toBe(result.usage.output_tokens);
    expect(root.attributes['ahe.usage.cost_usd']).toBeCloseTo(result.usage.cost_usd, 10);

    expect(posts[0]).toMatchObject({ url: '/v1/traces', headers: { 'x-team': 'evals' } });
    expect(resource()).toMatchObject({ 'service.name': 'ahe', 'deployment.environment.name': 'ci' });
    expect(posts.map(({ body }) => body).join()).not.toMatch(new RegExp(`private|Solve|answer.txt|${KEY}`));
    const seenInSandbox = project.requests.flatMap((request) => textsOf(request, 'tool')).join();
    expect(seenInSandbox).toContain('PATH=');
    expect(seenInSandbox).not.toContain('OTEL_');
  });

  it('puts the debugger and the evolver below the command', async () => {
    const { project, spans, below } = await traced(['a']);
    await project.ahe('evolve', '--iterations', '1', '--holdout', '0');
    const root = spans().find(({ name }) => name === 'ahe evolve');
    expect(names(below(root))).toEqual(expect.arrayContaining(['invoke_agent debugger', 'invoke_agent evolver']));
  });

  it('names Anthropic as the provider of a model that speaks its API', async (context) => {
    const { host } = await serve(context, 'anthropic', [stream(anthropicWire.events({ text: 'Done.' }))]);
    const { env, spans } = await startCollector();
    const project = await Project.create(['a'], { model: { api: 'anthropic' } });
    Object.assign(project.env, env);
    await project.result('eval', '--base-url', `http://${host}/v1`);
    const providers = spans().flatMap(({ attributes }) => attributes['gen_ai.provider.name'] ?? []);
    expect(providers).toEqual(['anthropic', 'anthropic']);
  });

  it('sends protobuf by default, under the service name that it is given', async () => {
    const { project, posts } = await traced(['a'], { OTEL_EXPORTER_OTLP_PROTOCOL: '', OTEL_SERVICE_NAME: 'nightly' });
    await project.result('eval');
    expect(posts[0]?.headers).toMatchObject({ 'content-type': 'application/x-protobuf' });
    expect(posts.map(({ body }) => body).join()).toMatch(/nightly.*ahe eval/s);
  });

  it('sends the open spans on Ctrl-C', async () => {
    const { project, spans } = await traced(['a']);
    const { child, ended } = project.start('eval');
    project.script = () => new Promise(() => child.kill('SIGINT'));
    expect((await ended).code).toBe(130);
    const failed = spans().filter(({ status }) => status.code === ERROR);
    expect(names(failed)).toEqual(['ahe eval', 'chat scripted', 'invoke_agent agent', 'trial a']);
  });

  it.each(['hangs', 'refuses', 'is down'] as const)('only warns when the collector %s', async (manner) => {
    // Longer than the test may take, so waiting for the exporter fails it.
    const { project } = await traced(['a'], { OTEL_EXPORTER_OTLP_TIMEOUT: '900000' }, manner);
    const { code, stdout, stderr } = await project.ahe('eval', '--json');
    expect([code, stderr.split(LOST).length - 1]).toEqual([0, 1]);
    expect(JSON.parse(stdout)).toHaveProperty('usage');
  });

  it('leaves sampling to the SDK', async () => {
    const { project, posts } = await traced(['a'], { OTEL_TRACES_SAMPLER: 'always_off' });
    await project.result('eval');
    expect(posts).toEqual([]);
  });

  it.each([
    ['with an endpoint', {}, true],
    ['with no variable', { OTEL_EXPORTER_OTLP_ENDPOINT: undefined, OTEL_EXPORTER_OTLP_PROTOCOL: undefined }, false],
  ])('loads its packages only when asked: %s', async (_case, env, isLoaded) => {
    const { project } = await traced(['a'], { ...env, NODE_DEBUG: 'module,esm' });
    const { code, stderr } = await project.ahe('eval');
    const chunks = [...new Set(stderr.match(/dist\/chunks\/[\w-]+\.js/g))].map(readAsset);
    // The bundler heads each module's code with its path.
    const loaded = (name: string) => chunks.some((chunk) => chunk.includes(`node_modules/${name}/`));
    expect([code, loaded('@opentelemetry'), loaded('@modelcontextprotocol')]).toEqual([0, isLoaded, false]);
  });
});
