// Times the validation of mined tasks against the bare test runs that it needs. Run it in a repository that was mined:
//   node PATH/bench/mining.js [docker|bubblewrap] [TASKS]
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { loadDataset } from '../dist/dataset/dataset.js';
import { openBackend } from '../dist/sandbox/open.js';
import { makeTask } from '../dist/workflows/mine/make-task.js';
import { GitHistory } from '../dist/workflows/mine/repository/repository.js';
import { Installer } from '../dist/workflows/mine/validation/installer.js';

const TARGET = 1.5;
const TIMEOUT_MS = 3_600_000;
/** The test command alone, three times before the fix and three times after it. */
const BARE = `tar -xzf /tests/tests.tar.gz; mapfile -t files < <(sed 's|^|./|' /tests/files.txt)
export AHE_JUNIT=/tmp/junit.xml AHE_RESULTS=/tmp/results AHE_REPORTERS=/tests CI=true TIMEFORMAT=%R
thrice() { time for _ in 1 2 3; do bash /tests/command.sh "\${files[@]}" >/dev/null 2>&1; done; }
thrice; bash /solution/solve.sh; thrice`;

const [sandboxName = 'docker', wanted = '8'] = process.argv.slice(2);
const dir = path.resolve('.ahe/tasks');
const real = JSON.parse(await readFile(path.join(dir, 'mined.json'), 'utf8')).tasks.filter(
  ({ origin }) => origin === 'real',
);
const sample = real.filter((_, index) => index % Math.ceil(real.length / Number(wanted)) === 0);
const { signal } = new AbortController();
const scratch = await mkdtemp(path.join(tmpdir(), 'ahe-bench-'));
const backend = await openBackend(sandboxName, { hiddenPaths: [] });
const repository = await GitHistory.open(process.cwd());
const installer = new Installer({ backend, repository: repository.dir, scratch, emit: () => {}, signal });

async function bareSeconds({ name }) {
  const [task] = (await loadDataset({ dir: path.join(dir, name), variables: {} })).tasks;
  const sandbox = await backend.start(task.environment, signal);
  await sandbox.upload(path.join(task.dir, 'tests'), '/tests');
  await sandbox.upload(task.solutionDir, '/solution');
  const { stderr } = await sandbox.exec(BARE, { timeoutMs: TIMEOUT_MS }).finally(() => sandbox.stop());
  return stderr
    .trim()
    .split('\n')
    .reduce((sum, line) => sum + Number(line), 0);
}

/** All that mining does for a commit, from reading it to removing its sandbox, but for the install and the instruction. */
async function validationSeconds(task) {
  const { image, setup_command, test_command, setup_needs_source } = task;
  const headCheck = { run: { milliseconds: TIMEOUT_MS }, setupNeedsSource: setup_needs_source };
  const given = {
    own: { image, setup_command, test_command },
    writer: { write: async () => '' },
    head: new Map(),
    headCheck,
  };
  const startedAt = performance.now();
  await makeTask(task, '', { ...given, repository, installer, scratch, signal });
  return (performance.now() - startedAt) / 1000;
}

const total = { bare: 0, validation: 0 };
try {
  for (const task of sample) {
    // The bare runs go first, which also installs the dependencies.
    const [bare, validation] = [await bareSeconds(task), await validationSeconds(task)];
    console.log(
      `${task.name}: ${validation.toFixed(1)} s against ${bare.toFixed(1)} s, ${(validation / bare).toFixed(2)} times`,
    );
    total.bare += bare;
    total.validation += validation;
  }
} finally {
  await backend.close();
  await rm(scratch, { recursive: true, force: true });
}
const ratio = total.validation / total.bare;
console.log(`${sample.length} tasks: ${ratio.toFixed(2)} times the bare test runs. The target is ${TARGET}.`);
process.exitCode = ratio <= TARGET ? 0 : 1;
