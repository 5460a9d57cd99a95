import { execFileSync } from 'node:child_process';
import { appendFileSync, existsSync, mkdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { beforeEach, describe, expect, test, vi } from 'vitest';
import { scaffoldTask } from '../../../src/dataset/scaffold.js';
import { displayInTask, type Task } from '../../../src/dataset/task/task.js';
import { requireUnchanged } from '../../../src/dataset/task-folder/unchanged.js';
import { copyAsset } from '../../../src/support/assets.js';
import { useEvaluation } from '../../evaluation/fixtures.js';
import { dockerfile, folderWith } from '../../sandbox/fixtures.js';
import { crlf, ENCODINGS } from '../../support/encodings.js';
import { availableBackends } from '../../support/engines.js';
import { readTask, rewardIf, script, taskFiles, taskWith } from '../fixtures.js';

const FILES = {
  'task.toml': '[metadata]\ncategory = "text"\n',
  'instruction.md': 'Greet.\n',
  'environment/Dockerfile': dockerfile('COPY greet .').Dockerfile,
  'environment/greet': script('echo hello'),
  'solution/solve.sh': script('bash greet > out'),
  'tests/lib.sh': 'matches() {\n  cmp out "$1"\n}\n',
  'tests/expected.txt': 'hello\n',
  'tests/test.sh': script('here=$(dirname "$0")', '. "$here/lib.sh"', rewardIf('matches "$here/expected.txt"')),
};
const WINDOWS_FILES = Object.fromEntries(Object.entries(FILES).map(([file, text]) => [file, crlf(text)]));
const FIXTURES = { 'tests/dos.csv': 'a,b\r\n', 'environment/mend-me.sh': crlf(script('true')) };
const BINARY = { 'tests/image.bin': 'a\r\n\0b\r\n', 'tests/other.bin': '\x01\r\n', 'tests/mixed.txt': 'a\r\nb\n' };

const given = (task: Task, file: string) => readFileSync(path.join(task.copyDir ?? task.dir, file), 'utf8');

/** Commits a folder as it is, and clones it as git does on Windows. */
function clonedOnWindows(origin: string): string {
  const clone = folderWith();
  const git = (...args: string[]) =>
    execFileSync('git', ['-c', 'user.name=a', '-c', 'user.email=a@localhost', ...args], {
      cwd: origin,
      env: { PATH: process.env.PATH },
      stdio: 'pipe',
    });
  git('init');
  git('add', '--all');
  git('commit', '-m', 'Tasks');
  git('clone', '--config', 'core.autocrlf=true', '.', clone);
  return clone;
}

beforeEach(() => void vi.stubEnv('XDG_CACHE_HOME', folderWith()));

describe.for(availableBackends())('on %s', (backend) => {
  const { open } = useEvaluation(backend);

  test('a task with CRLF throughout passes its check', async () => {
    expect(await open().check(await taskWith(WINDOWS_FILES))).toMatchObject({ status: 'ok' });
  });
});

test('a task with CRLF throughout is the clean task, and its own files are left alone', async () => {
  const [clean, task] = [await taskWith({ ...FILES, ...BINARY }), await taskWith({ ...WINDOWS_FILES, ...BINARY })];
  expect([task.checksum, task.environment.contextHash]).toEqual([clean.checksum, clean.environment.contextHash]);
  for (const [file, text] of Object.entries({ ...FILES, ...BINARY })) expect(given(task, file)).toBe(text);
  expect(displayInTask(task, task.solutionDir)).toBe(path.join(task.dir, 'solution'));
  expect(readFileSync(path.join(task.dir, 'tests/test.sh'), 'utf8')).toBe(WINDOWS_FILES['tests/test.sh']);
  await requireUnchanged(task);
  appendFileSync(path.join(task.dir, 'tests/expected.txt'), 'more\r\n');
  await expect(requireUnchanged(task)).rejects.toThrow('was edited');
});

test.for([{}, { 'task.toml': WINDOWS_FILES['task.toml'], 'instruction.md': 'Greet.\r\n' }])(
  'a task whose scripts are clean runs from where it is, with its fixtures (%j)',
  async (description) => {
    expect((await taskWith({ ...FILES, ...FIXTURES, ...description })).copyDir).toBeUndefined();
  },
);

test('scripts saved on Windows do not make a fixture suspect', async () => {
  const scripts = { 'tests/test.sh': WINDOWS_FILES['tests/test.sh'], 'tests/lib.sh': WINDOWS_FILES['tests/lib.sh'] };
  const fixture = { 'tests/dos.csv': 'a,b\r\n' };
  expect((await taskWith({ ...FILES, ...fixture, ...scripts })).checksum).toBe(
    (await taskWith({ ...FILES, ...fixture })).checksum,
  );
});

test.for(['', '*.sh eol=lf\n', '* text=auto eol=crlf\n'])(
  'only what git converted is converted back (attributes: %j)',
  async (attributes) => {
    const origin = folderWith({ ...taskFiles('a', { ...FILES, ...BINARY, 'tests/dos.csv': 'a,b\r\n' }) });
    writeFileSync(
      path.join(origin, '.gitattributes'),
      attributes.includes('crlf') ? `${attributes}*.csv -text\nmixed.txt -text\n` : attributes,
    );
    const task = await readTask(path.join(clonedOnWindows(origin), 'a'));
    expect(readFileSync(path.join(task.dir, 'tests/expected.txt'), 'utf8')).toBe('hello\r\n');
    expect(task.checksum).toBe((await readTask(path.join(origin, 'a'))).checksum);
  },
);

test.for(['', '*.sh eol=lf\n'])(
  'a checkout is converted back although its description has no line end (attributes: %j)',
  async (attributes) => {
    const files = { ...FILES, 'task.toml': '', 'instruction.md': 'Greet.', 'tests/dos.csv': 'a,b\r\n' };
    const origin = folderWith({ ...taskFiles('a', files), '.gitattributes': attributes });
    const [clean, task] = [
      await readTask(path.join(origin, 'a')),
      await readTask(path.join(clonedOnWindows(origin), 'a')),
    ];
    expect([clean.copyDir, given(task, 'tests/expected.txt')]).toEqual([undefined, 'hello\n']);
    expect(task.checksum).toBe(clean.checksum);
  },
);

test('helper scripts are converted where test.sh was kept from CRLF', async () => {
  const helpers = { 'tests/check': script('true'), 'environment/greet': FILES['environment/greet'] };
  const saved = Object.entries({ ...helpers, 'instruction.md': 'Greet.\n' }).map(([file, text]) => [file, crlf(text)]);
  const task = await taskWith({ ...FILES, ...FIXTURES, ...Object.fromEntries(saved) });
  for (const [file, text] of Object.entries({ ...helpers, ...FIXTURES })) expect(given(task, file)).toBe(text);
});

test("a step's setup.sh is converted, with linked and empty folders in their places", async () => {
  const dataset = folderWith(
    taskFiles('a', {
      'task.toml': crlf('[[steps]]\nname = "one"\n'),
      'steps/one/instruction.md': 'Go.\r\n',
      'steps/one/workdir/setup.sh': 'true\r\n',
      'tests/test.sh': 'true\r\n',
    }),
  );
  mkdirSync(path.join(dataset, 'a/environment/empty'));
  renameSync(path.join(dataset, 'a/tests'), path.join(dataset, 'shared'));
  symlinkSync('../shared', path.join(dataset, 'a/tests'));
  const task = await readTask(path.join(dataset, 'a'));
  expect(readFileSync(path.join(task.workdirFiles, 'setup.sh'), 'utf8')).toBe('true\n');
  expect(readFileSync(path.join(task.verifier.testDirs[0], 'test.sh'), 'utf8')).toBe('true\n');
  expect(existsSync(path.join(task.environment.contextDir, 'empty'))).toBe(true);
});

test.for(Object.keys(ENCODINGS))('a task saved as %s gives sandboxes files that they can read', async (encoding) => {
  const dir = path.join(folderWith(taskFiles('a', FILES)), 'a');
  for (const file of ['task.toml', 'instruction.md', 'environment/Dockerfile', 'tests/test.sh'])
    writeFileSync(path.join(dir, file), ENCODINGS[encoding](FILES[file]));
  const task = await readTask(dir);
  expect(task).toMatchObject({ instruction: 'Greet.', category: 'text' });
  expect(given(task, 'tests/test.sh')).toBe(FILES['tests/test.sh']);
  expect(given(task, 'environment/Dockerfile').trimStart()).toBe(FILES['environment/Dockerfile']);
});

test('the tasks that ahe writes are not converted by git', async () => {
  const origin = folderWith();
  await scaffoldTask(origin, 'new');
  await copyAsset('datasets/starter', path.join(origin, 'starter'));
  const listing = execFileSync('git', ['ls-files', '--eol'], { cwd: clonedOnWindows(origin), encoding: 'utf8' });
  expect(listing.match(/w\/crlf.*\t.*(new|starter\/.*)\/.*/g)).toBeNull();
});
