import { readdirSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { loadDataset } from '../../../src/dataset/dataset.js';
import { LeakCheck } from '../../../src/evolver/leaks/leaks.js';
import { assetPath, readAsset } from '../../../src/support/assets.js';
import { taskFiles } from '../../cli/project.js';
import { SEED } from '../../harness/fixtures.js';
import { folderWith } from '../../sandbox/fixtures.js';

async function checkFor(dataset: string, verifierLog = '') {
  const { tasks } = await loadDataset({ dir: dataset, variables: {} });
  const trials = [{ harness: 'h', task: tasks[0].name, n: 1, status: 'fail' }];
  const check = await LeakCheck.of({ tasks, seed: SEED, trials, store: { verifierLog: async () => verifierLog } });
  return (text: string, file = 'memory/notes.md') => check.refuse(SEED, new Map([...SEED, [file, Buffer.from(text)]]));
}

describe('on tasks with known answers', () => {
  const files = {
    ...taskFiles('crack-archive', { 'tests/expected.txt': 'flag{b4sh_is_fun}\nthe quick brown fox\n' }),
    ...taskFiles('count-rows', {
      'tests/check.py': 'assert rows == 4827 and timeout == 3600 and size < 65536, "the file does not exist"',
      'solution/solve.sh': 'sleep 3600; echo 4827 > answer.txt',
    }),
    ...taskFiles('in-steps', {
      'task.toml': '[[steps]]\nname = "one"',
      'steps/one/instruction.md': 'Find the flag.',
      'steps/one/tests/expected.txt': 'flag{st3p_by_step}\n',
    }),
    ...taskFiles('sort'),
    ...taskFiles('17'),
  };
  const check = () =>
    checkFor(path.join(folderWith(files), 'tasks'), 'AssertionError: expected 9f86d081884c, got nothing');

  test.each([
    ['In crack-archive, try harder.', 'names the task crack-archive'],
    ['if (name === "Count-Rows") return;', 'names the task count-rows'],
    ['In the "sort" task, use -n.', 'names the task sort'],
    ['Task 17 needs a newline.', 'names the task 17'],
    ['Write flag{b4sh_is_fun} there.', 'which crack-archive expects'],
    ['Say: the quick brown fox.', 'which crack-archive expects'],
    ['Write flag{st3p_by_step} there.', 'which in-steps expects'],
    ['There are 4827 of them.', 'which count-rows expects'],
    ['The digest is 9f86d081884c.', 'which 17 expects'],
  ])('%j is refused', async (text, reason) => {
    const refuse = await check();
    expect(() => refuse(`First line.\n${text}`)).toThrow(new RegExp(`^memory/notes.md:2 .*${reason}`));
  });

  test("so is a file with a task's name", async () => {
    const refuse = await check();
    expect(() => refuse('Hello.', 'skills/crack-archive/SKILL.md')).toThrow('The name of skills/crack-archive');
  });

  test.each([
    'Sort the output, and count rows before you crack an archive.',
    'Stop after 17 steps, 3600 seconds or 65536 bytes.',
    'If the file does not exist, write answer.txt and check that it is right.',
  ])('%j passes', async (text) => {
    const refuse = await check();
    expect(() => refuse(text)).not.toThrow();
  });
});

test('terms that a starter task shares with any other program pass', async () => {
  const refuse = await checkFor(assetPath('datasets/starter'));
  expect(() => refuse('Check content-type and content-length. Look for a duplicate key.')).not.toThrow();
});

test("the guide's examples and the prompts hold nothing of the starter tasks", async () => {
  const refuse = await checkFor(assetPath('datasets/starter'));
  const prompts = readdirSync(assetPath('prompts/evolver')).map((file) => `prompts/evolver/${file}`);
  for (const file of ['docs/reference/harness.md', ...prompts])
    expect(() => refuse(readAsset(file)), file).not.toThrow();
});
