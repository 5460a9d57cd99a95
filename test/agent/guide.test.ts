import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { loadHarness } from '../../src/agent/agent.js';
import { rolesOf } from '../../src/harness/load/roles.js';
import { assetPath, readAsset } from '../../src/support/assets.js';
import { edited, SEED, textsOf } from '../harness/fixtures.js';
import { folderWith, output } from '../sandbox/fixtures.js';
import { call, INSTRUCTION, say, shell, useTrials, withProbe } from './fixtures.js';

const guide = readAsset('docs/reference/harness.md');
const examples = [...guide.matchAll(/^`(\S+)`:\n```\w+\n([\s\S]*?)^```$/gm)].map(([, file, text]) => [file, text]);
const files = {};
for (const [file, text] of examples) files[file] = (files[file] ?? '') + text;
const server = await build({
  entryPoints: [assetPath('test/agent/mcp-server.js')],
  ...{ bundle: true, write: false, platform: 'node', logLevel: 'silent' },
});
const workspace = edited(SEED, { ...files, 'tools/sums.js': server.outputFiles[0].text });
const withServer = await loadHarness(workspace);
/** Starting the server in every trial would be slow. */
const harness = { ...withServer, mcpServers: [] };
const { trial, startSandbox } = useTrials();

test('every code block names its file, and the harness uses that file', () => {
  expect(examples).toHaveLength(guide.match(/^```/gm).length / 2);
  const used = [harness.registrationFile, ...rolesOf(harness, harness.bundle.sources).keys()];
  expect(used).toEqual(expect.arrayContaining(examples.map(([file]) => file)));
});

test('the examples and the seed fit the published types', async () => {
  const paths = { 'ahe/harness': [assetPath('src/agent/api.ts')] };
  const compilerOptions = { strict: true, noEmit: true, lib: ['ES2023'], types: [], skipLibCheck: true, paths };
  const project = folderWith({ ...textsOf(workspace), 'tsconfig.json': JSON.stringify({ compilerOptions }) });
  const tsc = [assetPath('node_modules/typescript/bin/tsc'), '--project', project];
  const { stdout } = await promisify(execFile)(process.execPath, tsc).catch((failure) => failure);
  expect(stdout).toBe('');
});

test('the index is in the prompt unregistered, and a topic is read on demand', async () => {
  const { requests, results } = await trial(harness, [call('read_memory', { topic: 'servers' })]);
  const topic = files['memory/servers.md'].trim();
  expect(requests[0].system).toContain(files['MEMORY.md'].trim());
  expect(requests[0].system).not.toContain(topic);
  expect(results).toEqual([topic]);
});

test("the topic's advice works under the guide's rules", async () => {
  const { results } = await trial(harness, [shell('true', { background: true })]);
  expect(results[0]).toContain('Started as pid');
});

test('largest_files takes arguments and params, and its failure is only an error result', async () => {
  const { results, failures } = await trial(harness, [
    shell('mkdir d; printf 1 > d/a; printf 123 > d/b; printf 12 > d/c'),
    call('largest_files', { folder: 'd' }),
    call('largest_files', { folder: 'gone' }),
  ]);
  expect(results.slice(1)).toEqual(['3 d/b\n2 d/c', 'gone is not a folder.\n[largest_files exited with code 1]']);
  expect(failures).toEqual([false, false, true]);
});

test('the stock tool works with no description in the workspace', async () => {
  const { results } = await trial(harness, [shell('echo one > a.txt'), call('read', { path: 'a.txt' })]);
  expect(results[1]).toMatch(/^\s*1\tone/);
});

test('the MCP server offers only the tool that is listed', async () => {
  const { requests, results } = await trial(withServer, [call('mcp__sums__add', { a: 2, b: 3 })]);
  expect(requests[0].tools.map(({ name }) => name).filter((name) => name.startsWith('mcp'))).toEqual([
    'mcp__sums__add',
  ]);
  expect(results).toEqual(['5']);
});

test('replace_text edits one occurrence, and explains when it cannot', async () => {
  const replace = (path, old_text) => call('replace_text', { path, old_text, new_text: '$& 2' });
  const { results, failures, sandbox } = await trial(harness, [
    shell('echo one two two > a.txt'),
    replace('a.txt', 'one'),
    replace('a.txt', 'two'),
    replace('gone.txt', 'one'),
  ]);
  expect(await output(sandbox, 'cat a.txt')).toBe('$& 2 two two\n');
  expect(results.slice(1)).toEqual([
    'Edited a.txt.',
    'old_text occurs 2 times, not once.',
    expect.stringMatching(/Cannot read gone.txt: .*No such file/),
  ]);
  expect(failures).toEqual([false, false, true, true]);
});

test('list_files shows the working directory after the task', async () => {
  const sandbox = await startSandbox();
  await output(sandbox, 'mkdir src; touch notes.txt');
  const { heard } = await trial(harness, [], { sandbox });
  expect(heard.slice(0, 2)).toEqual([INSTRUCTION, 'The working directory holds:\nnotes.txt\nsrc/\n']);
});

test('clip_output cuts to its param, and marks the cut with its default', async () => {
  const { results } = await trial(harness, [shell('echo short'), shell('seq 20000')]);
  expect(results[0]).toBe('short\n[exit code 0]');
  expect(results[1]).toMatch(/^1\n2\n.*\n\[cut\]\n.*\n20000\n\[exit code 0\]$/s);
  expect(results[1]).toHaveLength(4000 + '\n[cut]\n'.length);
});

test.for([
  ['max_chars: 5', /must be 100 or more/],
  ['max_chars: many', /max_chars.*number/],
  ['max_char: 4000', /max_char\b/],
])('clip_output refuses %s', async ([params, reason]) => {
  const registration = files['code_agent.yaml'].replace('max_chars: 4000', params);
  await expect(loadHarness(edited(workspace, { 'code_agent.yaml': registration }))).rejects.toThrow(reason);
});

test('think_first lowers the effort after the first call', async () => {
  const { requests } = await trial(harness);
  expect(requests.map(({ effort }) => effort)).toEqual(['max', 'medium']);
});

test('the skill is named in the prompt, and the command in its body runs its script', async () => {
  const { requests, results } = await trial(harness, [
    shell('printf "a\\n<<<<<<< HEAD\\n" > a.txt'),
    call('load_skill', { name: 'resolve-conflicts' }),
    ({ messages }) => shell(/`(bash .*?)`/.exec(messages.at(-1).content)[1]),
  ]);
  expect(requests[0].system).toContain('resolve-conflicts: Use when a merge');
  expect(requests[0].system).not.toContain('markers.sh');
  expect(results[2]).toBe('./a.txt:2:<<<<<<< HEAD\n[exit code 0]');
});

test('the scout has only its own rules, tools and history, and ten steps', async () => {
  const [delegation, search] = [
    call('delegate', { agent: 'scout', task: 'Find x.' }),
    call('search', { pattern: 'x' }),
  ];
  const { requests, results } = await trial(harness, [
    shell('echo x > a.txt'),
    ...[delegation, search, ({ messages }) => say(`Found ${messages.at(-1).content}`)],
    ...[delegation, ...Array(10).fill(search)],
  ]);
  expect(requests[2]).toMatchObject({
    system: 'Find what you are asked for, and reply with the files and lines.',
    tools: [{ name: 'search' }],
    messages: [{ content: 'Find x.' }],
  });
  expect(results.slice(1)).toEqual([
    expect.stringMatching(/^Found a.txt:1:/),
    expect.stringContaining('all 10 model calls'),
  ]);
});

test('the stop hook keeps the agent working while check.sh fails, five times at most', async () => {
  const { heard, ending } = await trial(harness, [shell('echo "echo still broken; exit 1" > check.sh')]);
  expect(heard.filter((text) => text.includes('still broken'))).toHaveLength(5);
  expect(ending.kind).toBe('finished');
});

test('the rule refuses an edit in vendor, and no other', async () => {
  const sandbox = await startSandbox();
  await output(sandbox, 'mkdir vendor');
  const { failures } = await trial(harness, [shell('echo x > vendor/a'), shell('echo x > b')], { sandbox });
  expect(failures).toEqual([true, false]);
  expect(await output(sandbox, 'find . -type f')).toBe('./b\n');
});

test('check_before_finish sends the agent back once, if it has the steps', async () => {
  const { heard, requests, ending } = await trial(harness, [say('Finished.'), say('Checked.')]);
  expect(heard.at(-1)).toBe(`Before you finish, run a check of each requirement:\n${INSTRUCTION}`);
  expect([requests.length, ending.kind]).toEqual([2, 'finished']);
  expect((await trial(harness, [], { limits: { steps: 2 } })).requests).toHaveLength(1);
});

test('the globals that the guide lists as absent are absent', async () => {
  const names = [.../There is no (`.*`), and no top-level/.exec(guide)[1].matchAll(/`(\w+)`/g)].map(([, name]) => name);
  const probe = `export default ({ names }) => names.filter((name) => !(name in globalThis)).join();`;
  const { results } = await trial(withProbe(probe), [call('probe', { names })]);
  expect(results).toEqual([names.join()]);
});

test('workspace code can run a script from $AHE_WORKSPACE, and import its text', async () => {
  const probe = `import script from './count.sh';
    export default async (_, ctx) => script + (await ctx.exec('bash "$AHE_WORKSPACE/tools/count.sh"')).stdout;`;
  const { results } = await trial(withProbe(probe, { 'tools/count.sh': 'echo $((6 * 7))\n' }), [call('probe')]);
  expect(results).toEqual(['echo $((6 * 7))\n42\n']);
});
