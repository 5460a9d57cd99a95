import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { loadHarness } from '../../src/agent/code-agent.js';
import { assetPath, readAsset } from '../../src/support/assets.js';
import { edited, SEED, textsOf } from '../harness/fixtures.js';
import { folderWith, output } from '../sandbox/fixtures.js';
import { call, INSTRUCTION, say, shell, useTrials, withProbe } from './fixtures.js';

const guide = readAsset('docs/harness.md');
const examples = [...guide.matchAll(/^`(\S+)`:\n```\w+\n([\s\S]*?)^```$/gm)].map(([, file, text]) => [file, text]);
const workspace = edited(SEED, Object.fromEntries(examples));
const harness = await loadHarness(workspace);
const { trial, startSandbox } = useTrials();

test('every code block names its file, and the harness uses that file', () => {
  expect(examples).toHaveLength(guide.match(/^```/gm).length / 2);
  const descriptions = harness.tools.map((tool) => tool.descriptionFile);
  const used = [harness.registrationFile, ...harness.memoryFiles, ...descriptions, ...harness.bundle.sources];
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

test('the memory reaches the system prompt unregistered', async () => {
  const { requests } = await trial(harness);
  expect(requests[0].system).toContain(workspace.get('MEMORY.md').toString().trim());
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

test('clip_output keeps both ends of long output, and saves the whole', async () => {
  const { results, sandbox } = await trial(harness, [shell('echo short'), shell('seq 20000')]);
  expect(results[0]).toBe('short\n[exit code 0]');
  expect(results[1].length).toBeLessThan(8300);
  const [, file] = /^1\n2\n.*\[cut: the whole is in (\S+)\].*\n20000\n\[exit code 0\]$/s.exec(results[1]);
  expect(await output(sandbox, `wc -l < ${file}`)).toMatch(/^\s*20000\n/);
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

test('a script in the workspace runs in the sandbox as imported text', async () => {
  const probe = `import script from './count.sh';
    export default async (_, ctx) => (await ctx.exec('bash', { stdin: script })).stdout;`;
  const { results } = await trial(withProbe(probe, { 'tools/count.sh': 'echo $((6 * 7))\n' }), [call('probe')]);
  expect(results).toEqual(['42\n']);
});
