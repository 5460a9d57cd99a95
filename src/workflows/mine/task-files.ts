import { mkdir, rename, rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { stringify } from 'smol-toml';
import { DEPENDENCIES_FOLDER, INSTALL_MARK } from '../../sandbox/install/install.js';
import { readAsset } from '../../support/assets.js';
import { withDownloadFolder } from '../../support/files/cache.js';
import type { FixTrees } from './candidates/candidates.js';
import { protectedFileTest } from './protected-files.js';
import { ignoreInGit, type MinedTask, stateFolder } from './record.js';
import { archiveOf, type CommitFiles, changedFilesOf, filterTree, patchOf } from './repository/commit-files.js';
import { DELETED_PATTERNS, isRules, isSource, isTest } from './repository/path-kinds.js';
import type { Toolchain } from './toolchain/detection.js';
import { dependencyFiles } from './toolchain/toolchain.js';

export const INSTALL_SEC = 1800;
const AGENT_SEC = 1800;

/** File contents by their paths in a folder. */
export type Files = Record<string, string | Buffer>;

const lines = (items: readonly string[]) => items.map((item) => `${item}\n`).join('');
const templates = (folder: string, ...names: string[]): Files =>
  Object.fromEntries(names.map((name) => [name, readAsset(`templates/mine/${folder}/${name}`)]));

export function inFolder(folder: string, files: Files): Files {
  return Object.fromEntries(Object.entries(files).map(([name, content]) => [`${folder}/${name}`, content]));
}

/** The fixed commit's manifests, since its tests may need a new package, around the old source. */
export function withoutFix({ before, after }: FixTrees): CommitFiles {
  return new Map([...filterTree(after, (file) => !isSource(file)), ...filterTree(before, isSource)]);
}

/** An `environment/` with the dependencies and nothing else. */
export async function installFiles(toolchain: Toolchain, { before, after }: FixTrees): Promise<Files> {
  const { image, setup_command, setup_needs_source } = toolchain;
  const Dockerfile = lines([
    `FROM ${image}`,
    'USER root',
    'WORKDIR /app',
    'ENV PATH=$PATH:/opt/tools/bin:/root/.local/bin:/app/node_modules/.bin PYTHONPATH=/app/src:/app PYTHONDONTWRITEBYTECODE=1',
    `COPY ${DEPENDENCIES_FOLDER}/ /opt/ahe-install/`,
    `RUN ${INSTALL_MARK} bash /opt/ahe-install/install.sh`,
  ]);
  const files = await archiveOf(
    setup_needs_source ? before : dependencyFiles(withoutFix({ before, after }), setup_command),
  );
  const install = {
    ...templates('dependencies', 'install.sh'),
    'command.sh': `${setup_command}\n`,
    'files.tar.gz': files,
  };
  return { Dockerfile, ...inFolder(DEPENDENCIES_FOLDER, install) };
}

export async function checkoutFiles(checkout: CommitFiles): Promise<Files> {
  return { ...templates('environment', 'checkout.sh'), 'checkout.tar.gz': await archiveOf(checkout) };
}

export async function testFiles(testCommand: string, after: CommitFiles, files: readonly string[]): Promise<Files> {
  const reporters = ['jest.cjs', 'node.mjs'].filter((name) => testCommand.includes(name));
  return {
    ...templates('tests', 'run-tests.sh', 'junit.awk', ...reporters),
    'command.sh': `${testCommand}\n`,
    'files.txt': lines(files),
    'protected.txt': lines(DELETED_PATTERNS),
    'tests.tar.gz': await archiveOf(filterTree(after, protectedFileTest(testCommand, after))),
  };
}

export async function solutionFiles(testCommand: string, { before, after }: FixTrees): Promise<Files> {
  const isRestored = protectedFileTest(testCommand, after);
  const changed = changedFilesOf(before, after).filter((file) => !isRestored(file) && !isRules(file));
  return {
    ...templates('solution', 'solve.sh'),
    'files.tar.gz': await archiveOf(filterTree(after, (file) => changed.includes(file))),
    removed: changed.flatMap((file) => (after.has(file) ? [] : `${file}\0`)).join(''),
    'fix.patch': patchOf(before, after, changed),
  };
}

export function withoutHidden({ before, after }: FixTrees, hidden: readonly string[]): FixTrees {
  return { before: filterTree(before, (file) => !hidden.includes(file)), after };
}

export async function writeFiles(folder: string, files: Files): Promise<void> {
  for (const [name, content] of Object.entries(files)) {
    await mkdir(path.dirname(path.join(folder, name)), { recursive: true });
    await writeFile(path.join(folder, name), content, { mode: name.endsWith('.sh') ? 0o755 : 0o644 });
  }
}

/** Writes a Harbor task's folder, whole or not at all. */
export async function writeTask(out: string, task: MinedTask, given: FixTrees): Promise<void> {
  const trees = withoutHidden(given, task.hidden_files);
  const install = await installFiles(task, trees);
  const checkout = ['COPY checkout.sh checkout.tar.gz /opt/ahe-checkout/', 'RUN bash /opt/ahe-checkout/checkout.sh'];
  const files = {
    'task.toml': `${stringify(settingsOf(task, trees)).trimEnd()}\n`,
    'instruction.md': `${task.instruction}\n`,
    ...inFolder('environment', {
      ...install,
      ...(await checkoutFiles(trees.before)),
      Dockerfile: install.Dockerfile + lines(checkout),
    }),
    ...inFolder('solution', await solutionFiles(task.test_command, trees)),
    ...inFolder('tests', {
      ...(await testFiles(task.test_command, trees.after, task.test_files)),
      ...templates('tests', 'test.sh'),
      'required.txt': lines([...task.deciding_tests, ...task.regression_tests]),
    }),
  };
  await withDownloadFolder(stateFolder(out), async (scratch) => {
    const folder = path.join(scratch, task.name);
    await writeFiles(folder, files);
    await ignoreInGit(folder);
    await rm(path.join(out, task.name), { recursive: true, force: true });
    await rename(folder, path.join(out, task.name));
  });
}

function settingsOf(
  { origin, commit, position, related, instruction_by, timeout_sec }: MinedTask,
  { before, after }: FixTrees,
) {
  const fixed_files = changedFilesOf(before, after).filter((file) => !isTest(file) && !isRules(file));
  return {
    schema_version: '1.4',
    metadata: { checkout: true, origin, commit, position, related, fixed_files, instruction_by },
    agent: { timeout_sec: AGENT_SEC },
    verifier: { timeout_sec },
    environment: { network_mode: 'no-network', build_timeout_sec: INSTALL_SEC },
  };
}
