import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { builtInLayout } from '../../../src/agent/layouts.js';
import { locateProject } from '../../../src/config/project.js';
import { readHarness } from '../../../src/harness/load/load.js';
import { readEvaluationResults } from '../../../src/manifests/results.js';
import { decodeFile } from '../../../src/support/text/encoding.js';
import { audit } from '../../../src/workflows/audit/audit.js';
import { readTask, taskFiles, taskWith } from '../../dataset/fixtures.js';
import { edited, SEED } from '../../harness/fixtures.js';
import { folderWith } from '../../sandbox/fixtures.js';
import { crlf, ENCODINGS } from '../encodings.js';

const latin1 = (text: string) => Buffer.from(text, 'latin1');

/** A project with one task and one rules file, and `file` as it is given. */
function projectWith(file: string, content: Buffer): string {
  const dir = folderWith({ ...taskFiles('task'), 'ahe.yaml': '', 'AGENTS.md': 'Rules.\n', [file]: '' });
  writeFileSync(path.join(dir, file), content);
  return dir;
}

const rulesIn = async (dir: string) => readHarness(await builtInLayout.read(dir)).rules;
const taskIn = (dir: string) => readTask(path.join(dir, 'task'));

/** Each text has an é on its second line, which the reader gives back. */
describe.for<[string, string, (dir: string) => Promise<unknown>]>([
  ['.env', '\nNAME=é\n', async (dir) => (await locateProject({ dir })).variables.NAME],
  ['ahe.yaml', '\ntasks: [é]\n', async (dir) => (await locateProject({ dir })).tasks[0]],
  ['AGENTS.md', '\né\n', rulesIn],
  ['code_agent.yaml', '\nsystem_prompt: Say é\n', async (dir) => (await rulesIn(dir)).slice(4)],
  ['task/task.toml', '[metadata]\ncategory = "é"\n', async (dir) => (await taskIn(dir)).category],
  ['task/instruction.md', '\né\n', async (dir) => (await taskIn(dir)).instruction],
  ['r.json', '{\n"passed": ["é"], "failed": []}', async (dir) => JSON.stringify(await outcomesIn(dir)).match(/é/)?.[0]],
])('%s', ([file, text, read]) => {
  test('is read in each encoding that has a mark', async () => {
    for (const encode of Object.values(ENCODINGS)) expect(await read(projectWith(file, encode(crlf(text))))).toBe('é');
  });

  test('is read with carriage returns for line ends', async () => {
    expect(await read(projectWith(file, Buffer.from(text.replaceAll('\n', '\r'))))).toBe('é');
  });

  test('is refused by its name and line in Windows-1252', async () => {
    await expect(read(projectWith(file, latin1(text)))).rejects.toThrow(
      `${file}:2: this line is not valid UTF-8. Save the file as UTF-8.`,
    );
  });
});

async function outcomesIn(dir: string) {
  return Object.values(await readEvaluationResults(path.join(dir, 'r.json'))).map((each) =>
    each instanceof Map ? [...each] : each,
  );
}

test.for<[Buffer, string]>([
  [Buffer.from('A=1\n', 'utf16le'), 'f:1: this line holds a NUL'],
  [Buffer.concat([Buffer.from('A=1\n'), Buffer.from('B=2\n', 'utf16le')]), 'f:2: this line holds a NUL'],
  [Buffer.concat([Buffer.from('\uFFFD\n\n'), latin1('é')]), 'f:3: this line is not valid UTF-8'],
  [ENCODINGS['UTF-16 BE']('a\n\ud800\n'), 'f:2: this line is not valid UTF-16BE'],
  [ENCODINGS['UTF-16 LE']('a\nb').subarray(0, -1), 'f:2: this line is not valid UTF-16LE'],
])('no encoding is guessed: %#', ([bytes, message]) => {
  expect(() => decodeFile(bytes, 'f')).toThrow(message);
});

test("a skill's image and samples stay bytes", async () => {
  for (const file of ['skills/a/logo.png', 'skills/a/sample.txt']) {
    expect((await builtInLayout.read(projectWith(file, latin1('\x89é\0')))).get(file)).toEqual(latin1('\x89é\0'));
  }
});

test('a Dockerfile is refused when its task is loaded, and an audit lists a rules file', async () => {
  await expect(taskIn(projectWith('task/environment/Dockerfile', latin1('# é')))).rejects.toThrow('Dockerfile:1: ');
  const { findings } = await audit({ dir: projectWith('AGENTS.md', latin1('a\né')) });
  expect(findings).toContainEqual(expect.objectContaining({ rule: 'not-text', file: 'AGENTS.md', line: 2 }));
});

test.for(['', ' \n', '# tools:\n', '---\n', '\uFEFF'])('a registration of %j is an error', (text) => {
  expect(() => readHarness(edited(SEED, { 'code_agent.yaml': text }))).toThrow('code_agent.yaml: it is empty');
});

test('an audit fails an empty registration, and a harness with an empty script does not load', async () => {
  const { findings } = await audit({ dir: projectWith('code_agent.yaml', Buffer.from('# tools:\n')) });
  expect(findings).toContainEqual(expect.objectContaining({ rule: 'broken-registration', severity: 'error' }));
  const registration = 'tools:\n  - { name: run_shell_command, binding: tools/empty.sh }\n';
  expect(() => readHarness(edited(SEED, { 'code_agent.yaml': registration, 'tools/empty.sh': '\n' }))).toThrow(
    'tools/empty.sh is empty',
  );
});

test.for(['tests/test.sh', 'environment/Dockerfile'])('a task with an empty %s is not run', async (file) => {
  await expect(taskWith({ [file]: '' })).rejects.toThrow(`${file} is empty`);
});
