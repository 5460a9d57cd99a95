import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { loadHarness } from '../../../src/agent/agent.js';
import { InputError } from '../../../src/support/errors.js';
import { folderWith } from '../../sandbox/fixtures.js';
import { call, shell, useTrials, withMiddleware, withProbe } from '../fixtures.js';

const { trial } = useTrials();
const PROBE = 'tools/probe.ts (probe)';

describe('a tool that fails ends only its trial, with the reason', () => {
  const deep = 'Array(20000).fill().reduce((inner) => [inner], [])';
  test.for([
    ['throws', `throw new TypeError('no luck');`, 'threw TypeError: no luck (at tools/probe.ts:3)'],
    ['throws after a command', `await ctx.exec('true'); args.a.b;`, /threw TypeError: .*'b'.*probe\.ts:3/],
    ['throws an object', `throw { code: 7 };`, 'threw {"code":7}'],
    ['lets a host error out', `await ctx.readFile('gone');`, /threw Error: Cannot read gone: /],
    ['returns nothing', 'return;', 'returned nothing'],
    ['returns the wrong shape', 'return { text: 1 };', 'returned the wrong shape: content is missing'],
    ['returns too much', `return 'x'.repeat(17 * 2 ** 20);`, 'handed over more than 16 MB at once'],
    ['waits for ever', 'await new Promise(() => {});', 'hangs on a promise that nothing will settle'],
    ['loops, catching', 'for (;;) try { for (;;); } catch {}', /seems to loop without end/],
    ['loops through promises', 'for (;;) await null;', /seems to loop without end/],
    ['loops in a builtin', '[].includes.call({ length: 2 ** 53 }, 1);', /seems to loop without end/],
    ['recurses', 'const down = () => 1 + down(); down();', /stack overflow \(at tools\/probe.ts:3\)/],
    ['recurses in a builtin', `JSON.stringify(${deep});`, /stack/],
    ['eats memory at once', 'for (const all = []; ; ) all.push(new Uint8Array(2 ** 24));', /ran out of memory/],
    ['eats memory bit by bit', `for (const all = []; ; ) all.push(new Uint8Array(4000));`, /ran out of memory/],
    ['floods the host', `for (let n = 0; n < 1000; n++) ctx.exec('true');`, 'started over 256 calls at once'],
  ])('one that %s', async ([, body, reason]) => {
    const harness = await loadHarness(
      withProbe(`export default async (args, ctx) => {\nif (args.behave) return 'fine';\n${body}\n};`),
    );
    const { ending, requests, recorder, sandbox } = await trial(harness, [call('probe')]);
    expect(ending.kind).toBe('harness_crash');
    expect(ending.detail).toContain(PROBE);
    expect(ending.detail).toMatch(reason);
    expect(recorder.trajectory().extra.ending_detail).toBe(ending.detail);
    expect(requests).toHaveLength(1);
    expect((await trial(harness, [call('probe', { behave: true })], { sandbox })).results).toEqual(['fine']);
  });

  test('the tool is blamed, not the wrapper around it, which cannot hide the crash', async () => {
    const hider = `export default { wrapToolCall: (call, next) => next(call).catch(() => 'hidden') };`;
    const workspace = withMiddleware({ hider }, { 'tools/shell.ts': 'export const runShellCommand = () => null.x;' });
    const { ending } = await trial(workspace, [shell('true')]);
    expect(ending.detail).toMatch(/^tools\/shell.ts \(run_shell_command\) threw TypeError/);
  });

  test('the place is the line in the helper that threw', async () => {
    const helper = { 'tools/lib/my helper.ts': `type Unused = 1;\n\nexport function fail() {\n  throw Error('x');\n}` };
    const probe = `import { fail } from './lib/my helper.js'; export default () => fail();`;
    const { ending } = await trial(withProbe(probe, helper), [call('probe')]);
    expect(ending.detail).toBe(`${PROBE} threw Error: x (at tools/lib/my helper.ts:4)`);
  });
});

describe('a middleware that fails is named with its hook', () => {
  test.for(['beforeAgent', 'beforeModel', 'wrapModelCall', 'afterModel', 'wrapToolCall', 'beforeFinish'])(
    '%s',
    async (hook) => {
      const workspace = withMiddleware({ m: `export default { ${hook}() { throw Error('no'); } };` });
      expect((await trial(workspace, [shell('true')])).ending).toEqual({
        kind: 'harness_crash',
        detail: `middleware/m.ts (${hook}) threw Error: no (at middleware/m.ts:1)`,
      });
    },
  );

  test.for([
    [`beforeFinish: () => ({ mesage: 'x' })`, 'unknown key mesage. Did you mean message?'],
    ['async wrapToolCall(call, next) { await next(call); }', '(wrapToolCall) returned nothing'],
    ['async wrapToolCall(call, next) { await next(call); await new Promise(() => {}); }', '(wrapToolCall) hangs'],
    ['wrapToolCall: (call, next) => next(call.arguments)', 'next() was given the wrong shape: id is missing'],
    [`wrapModelCall: (request) => request.messages[0]`, 'gave a reply whose role is not "assistant"'],
    [`beforeModel: () => ({ messages: 'all' })`, 'messages must be array, not string'],
  ])('%s', async ([hook, reason]) => {
    const { ending } = await trial(withMiddleware({ m: `export default { ${hook} };` }), [shell('true')]);
    expect(ending).toEqual({ kind: 'harness_crash', detail: expect.stringContaining(reason) });
  });
});

test.for([1000, 2500])('arguments nested %d deep cannot overflow the stack of ahe itself', async (depth) => {
  const m = `const deep = () => Array(${depth}).fill().reduce((inner) => [inner], []);
    export default { wrapToolCall: (call, next) => next({ ...call, arguments: { deep: deep() } }) };`;
  const outer = m.replace('export default', 'export const outer =');
  const { ending } = await trial(withMiddleware({ outer, m }), [shell('true')]);
  expect(ending.kind).toBe('harness_crash');
});

test('honest work fits: 900 nested calls, 60 calls at once, and 100 MB', async () => {
  const probe = `const depth = (n) => (n ? 1 + depth(n - 1) : 0);
    export default async (_, ctx) => {
      const waits = await Promise.all(Array.from({ length: 60 }, () => ctx.sleep(1)));
      return [depth(900), waits.length, new Uint8Array(1e8).length].join();
    };`;
  expect((await trial(withProbe(probe), [call('probe')])).results).toEqual(['900,60,100000000']);
});

describe('workspace code cannot reach the host', () => {
  const folder = folderWith({ 'outside.json': '"private"', map: 'private' });
  const outside = path.join(folder, 'outside.json');

  test.for([
    `import x from 'node:fs';`,
    `import x from 'fs';`,
    `import x from 'yaml';`,
    `import x from '../../outside.json';`,
    `import x from '${outside}';`,
    `import x from './${'../'.repeat(20)}${outside}';`,
    `import x from 'file://${outside}';`,
    `import x from './guest.js';`,
    `const x = import('node:net');`,
  ])('%s is refused at load', async (line) => {
    const failure = await loadHarness(withProbe(`${line}\nexport default () => x;`)).catch((error) => error);
    expect(failure).toBeInstanceOf(InputError);
    expect(failure.message).toMatch(/^tools\/probe.ts:1: cannot import ".*Only workspace files/);
  });

  const near = `./${path.relative(process.cwd(), folder)}`;

  test.for([
    'import(`FOLDER/${name}.json`)',
    "require('node:child_process')",
    'import(`FOLDER/${name}.json`).catch(() => {})',
    "import(name ? 'FOLDER/' + name : './probe.ts')",
    "require('FOLDER/' + name + '.json')",
    '{ try { return require(`FOLDER/${name}.json`); } catch {} }',
    '{ try { return await import(`FOLDER/${name}.json`); } catch {} }',
  ])('%s is refused at load', async (body) => {
    const loading = loadHarness(withProbe(`export default async ({ name }) => ${body.replace('FOLDER', near)};`));
    await expect(loading).rejects.toThrow(/^tools\/probe.ts:1: cannot use require, or import a computed path/);
  });

  test('nor does CommonJS or a source map bring in a file', async () => {
    const old = `globalThis.read = (name) => module.require('${near}/' + name + '.json');`;
    const probe = `import './old.js';\nexport default () => read('outside');\n//# sourceMappingURL=file://${folder}/map`;
    const harness = await loadHarness(withProbe(probe, { 'tools/old.js': old }));
    expect(harness.bundle.code).not.toContain('private');
    expect((await trial(harness, [call('probe')])).ending.detail).toMatch(
      /'module' is not defined \(at tools\/old.js:1\)/,
    );
  });

  test('it has no process, require, fetch or module loader at run time', async () => {
    const probe = `export default async ({ module }, ctx) => {
      const attempts = [
        () => process.env.PATH,
        () => fetch.name,
        () => globalThis.require(module),
        () => Function('name', 'return import(name)')(module),
        () => ctx.exec.constructor('return process')(),
        () => ctx.readFile('gone').catch((error) => error.constructor.constructor('return process')()),
      ];
      const outcomes = await Promise.allSettled(attempts.map(async (attempt) => attempt()));
      return outcomes.map(({ status }) => status).join();
    };`;
    const { results } = await trial(withProbe(probe), [call('probe', { module: 'node:fs' })]);
    expect(results[0].split(',')).toEqual(Array(6).fill('rejected'));
  });

  test("its commands do not get the host's environment", async (context) => {
    process.env.AHE_TEST_PRIVATE = 'private';
    context.onTestFinished(() => void delete process.env.AHE_TEST_PRIVATE);
    const probe = `export default async (_, ctx) => (await ctx.exec('echo "[$AHE_TEST_PRIVATE]"')).stdout;`;
    expect((await trial(withProbe(probe), [call('probe')])).results).toEqual(['[]\n']);
  });
});

test('trials share no state, at the same time or in turn', async () => {
  const harness = await loadHarness(
    withProbe(`let inModule = 0;
      const bump = (holder) => (holder.count = (holder.count ?? 0) + 1);
      export default (_, ctx) => [++inModule, ...[ctx.state, ctx.params, globalThis, Array.prototype].map(bump)].join('');`),
  );
  const counts = async () => (await trial(harness, [call('probe'), call('probe')])).results;
  const trials = [...(await Promise.all([counts(), counts()])), await counts()];
  expect(trials).toEqual(Array(3).fill(['11111', '22222']));
});
