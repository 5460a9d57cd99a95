import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { loadHarness } from '../../../src/agent/agent.js';
import { useBackend } from '../../sandbox/fixtures.js';
import { availableBackends } from '../../support/engines.js';
import { call, registering, shell, together, useTrials, withMiddleware, withProbe } from '../fixtures.js';

const { trial } = useTrials();

/** The seed with one more tool, `probe`. */
const withTool = (entry: object, files: object, description = {}) =>
  registering(
    { tools: [{ name: 'probe', ...entry }] },
    {
      'tool_descriptions/probe.tool.yaml': stringify({
        name: 'probe',
        description: 'Probes.',
        input_schema: { type: 'object' },
        ...description,
      }),
      ...files,
    },
  );

describe('read-only calls', () => {
  const RUN = { 'tools/probe.ts': 'export default async ({ run }, ctx) => (await ctx.exec(run)).stdout;' };
  const probe = (run: string) => call('probe', { run });

  test('run at the same time, and answer in call order', async () => {
    const reply = together(probe('until [ -e b ]; do sleep 0.02; done; printf first'), probe('touch b; printf second'));
    const { results, heard } = await trial(withTool({ binding: 'tools.probe' }, RUN, { read_only: true }), [reply]);
    expect(results).toEqual(['first', 'second']);
    expect(heard.slice(-2)).toEqual(results);
  });

  test('never overlap a call that may write', async () => {
    const reply = together(probe('sleep 0.2; ls'), shell('sleep 0.2; touch a'), probe('ls'));
    const { results } = await trial(withTool({ binding: 'tools.probe' }, RUN, { read_only: true }), [reply]);
    expect(results).toEqual(['', '[exit code 0]', 'a\n']);
  });

  test('are only those that say so', async () => {
    const { results } = await trial(withTool({ binding: 'tools.probe' }, RUN), [
      together(probe('sleep 0.2; ls'), probe('touch a')),
    ]);
    expect(results).toEqual(['', '']);
  });
});

describe.each(availableBackends())('script tools on %s', (backend) => {
  const { start } = useBackend(backend);
  const text = '$(touch pwned) "é" \'\n';

  test('a Python program reads JSON on stdin, in the working directory', async () => {
    const files = {
      'tools/probe.py':
        'import json, os, sys\nfrom loud import shout\nprint(shout(json.load(sys.stdin)["text"]), os.environ["AHE_PARAMS"], os.listdir())',
      'tools/loud.py': 'def shout(text): return text.upper()',
    };
    const workspace = withTool({ binding: 'tools.probe', params: { n: 1 } }, files);
    const { results } = await trial(workspace, [shell('touch here'), call('probe', { text })], {
      sandbox: await start(),
    });
    expect(results[1]).toBe(`${text.toUpperCase()} {"n":1} ['here']`);
  });

  test('so does a shell script', async () => {
    const workspace = withTool(
      { binding: './tools/probe.sh' },
      { 'tools/probe.sh': 'cat\r\nls\r\necho aside >&2\r\n' },
    );
    const { results, recorder } = await trial(workspace, [call('probe', { text })], { sandbox: await start() });
    expect(results).toEqual([JSON.stringify({ text })]);
    expect(recorder.runtimeLog()).toContain('probe: aside');
  });
});

test('a Python function is called with the arguments, and its failure is a result', async () => {
  const files = { 'tools/probe.py': 'def divide(a, b): return {"ratio": a / b}' };
  const divide = (b: number) => call('probe', { a: 1, b });
  const { results, failures } = await trial(withTool({ binding: 'tools.probe:divide' }, files), [divide(4), divide(0)]);
  expect(results).toEqual([
    '{"ratio": 0.25}',
    expect.stringMatching(/ZeroDivisionError.*\[probe exited with code 1\]$/s),
  ]);
  expect(failures).toEqual([false, true]);
});

test('a script is killed at its timeout', async () => {
  const workspace = withTool({ binding: 'tools.probe', timeout_sec: 0.2 }, { 'tools/probe.sh': 'sleep 600' });
  expect((await trial(workspace, [call('probe')])).results).toEqual(['[probe timed out and was killed]']);
});

describe('images', () => {
  const image = { mediaType: 'image/png', data: 'AAAA' };
  const giving = (given: object) =>
    `export default () => ({ content: 'A chart.', images: [${JSON.stringify(given)}] });`;

  test('reach the model, and the trace says so without their data', async () => {
    const { requests, steps } = await trial(withProbe(giving(image)), [call('probe')]);
    expect(requests[1].messages.at(-1)).toMatchObject({ content: 'A chart.', images: [image] });
    expect(steps[2].observation.results[0].extra.images).toEqual(['image/png, 3 bytes']);
  });

  test('outlive middleware that edits the text around them', async () => {
    const files = {
      'tools/probe.ts': giving(image),
      'middleware/m.ts': `export default {
        async wrapToolCall(call, next) { return { ...(await next(call)), content: 'Changed.' }; },
        beforeModel: (ctx) => ({ messages: ctx.messages.map((each) => ({ ...each, content: each.content + '!' })) }),
      };`,
      'tool_descriptions/probe.tool.yaml': 'name: probe\ndescription: Probes.\ninput_schema: { type: object }\n',
    };
    const keys = { tools: [{ name: 'probe', binding: 'tools.probe' }], middlewares: [{ import: 'middleware.m' }] };
    const { requests } = await trial(registering(keys, files), [call('probe')]);
    expect(requests[1].messages.at(-1)).toMatchObject({ content: 'Changed.!', images: [image] });
  });

  test('that no provider would take are the fault of the tool', async () => {
    const { ending } = await trial(withProbe(giving({ ...image, data: 'not base64' })), [call('probe')]);
    expect(ending).toMatchObject({ kind: 'harness_crash', detail: expect.stringContaining('images.0.data') });
  });
});

describe('params', () => {
  const source = `export const defaults = { greeting: 'Hello', times: 1 };
    export function checkParams({ times }) { if (times < 1) throw new Error('times must be at least 1'); }
    export default { beforeAgent: ({ params }) => params.greeting.repeat(params.times) };`;
  const given = (params: object) =>
    registering({ middlewares: [{ import: 'middleware.m', params }] }, { 'middleware/m.ts': source });

  test('lie over the defaults', async () => {
    expect((await trial(withMiddleware({ m: source }))).heard[1]).toBe('Hello');
    expect((await trial(given({ times: 2 }))).heard[1]).toBe('HelloHello');
  });

  test.for([
    [{ time: 2 }, 'unknown key time. Did you mean times?'],
    [{ times: 'two' }, 'times must be number, not string'],
    [{ times: 0 }, 'times must be at least 1'],
  ])('%j are refused at load', async ([params, problem]) => {
    await expect(loadHarness(given(params))).rejects.toThrow(`The params of m are refused: ${problem}`);
  });
});
