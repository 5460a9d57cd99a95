// Turns a repository's history into tasks. `candidates/` finds the changes, `validation/` runs their tests, and
// `instruction/` writes what the agent is asked to do without giving the fix away.

import { availableParallelism } from 'node:os';
import type { CommandContext } from '../../run/context.js';
import { lockRun } from '../../run/lock.js';
import { withBackend } from '../../run/preflight/preflight.js';
import { BudgetSpent, InputError } from '../../support/errors.js';
import { withDownloadFolder } from '../../support/files/cache.js';
import { displayPath, sha256 } from '../../support/files/files.js';
import { NO_USAGE } from '../../support/usage.js';
import { projectAt } from './candidates/candidates.js';
import { injectedCandidates } from './candidates/injected.js';
import { realCandidate } from './candidates/real.js';
import { undoneCandidate } from './candidates/undone.js';
import { fromMessage } from './instruction/from-message.js';
import { hasModel, modelWriter } from './instruction/from-model.js';
import { Miner } from './miner.js';
import { type ProjectFacts, readProject } from './project.js';
import { ignoreInGit, listFileIn, MiningRecord, stateFolder } from './record.js';
import { WRITER_REASONS } from './rejection.js';
import { GitHistory } from './repository/repository.js';
import { forgetLostCommits, restoreTasks } from './restore.js';
import { type MiningResult, miningResultOf } from './result.js';
import { outFolder, saveSettings } from './settings.js';
import { checkHead } from './validation/head.js';
import { Installer } from './validation/installer.js';
import type { TestSandboxContext } from './validation/test-sandbox.js';

const DEFAULT_COUNT = 60;
/** Each injected bug takes a run of the whole suite, and a weakly tested project would never fill the count. */
const BUGS_TRIED_PER_TASK = 5;
/** The newest real commits are held out, and a twin would take a task that is not real along with each. */
const SHARE_WITHOUT_TWINS = 1 / 3;

export interface MiningRequest {
  dir: string;
  out?: string;
  count?: number;
  usesModel: boolean;
  budgetUsd?: number;
  /** Only writes the listed tasks. */
  restoreOnly?: boolean;
}

/** `ahe tasks mine`: turns a repository's history into Harbor tasks. */
export async function mineTasks(command: CommandContext, request: MiningRequest): Promise<MiningResult> {
  const { config, emit, signal } = command;
  const repository = await GitHistory.open(request.dir);
  refuseShallow(repository);
  const out = outFolder(config, request.out);
  const known = await MiningRecord.open(out);
  if (request.restoreOnly && known.list.tasks.length === 0)
    throw new InputError(
      `${displayPath(listFileIn(out))} lists no task. Run \`ahe tasks mine\`, and commit that file.`,
    );
  const head = await projectAt(repository, repository.head);
  const project = request.restoreOnly ? undefined : await readProject(repository, head, command, known.list.detected);

  const state = stateFolder(out);
  await ignoreInGit(state);
  const release = await lockRun(state);
  const work = (scratch: string) =>
    withBackend(command, undefined, async (backend) => {
      const record = await MiningRecord.open(out);
      const installer = new Installer({ backend, repository: repository.dir, scratch, emit, signal });
      if (project) await forgetLostCommits(record, repository, emit);
      await restoreTasks(record, { repository, installer, emit });
      if (!project) return miningResultOf(record, config, { isDataset: config.dataset === out });
      return addTasks(command, request, project, record, { installer, scratch, signal, sandbox: backend.name });
    });
  return withDownloadFolder(state, work).finally(release);
}

async function addTasks(
  command: CommandContext,
  request: MiningRequest,
  project: ProjectFacts,
  record: MiningRecord,
  { sandbox, ...testing }: TestSandboxContext & { sandbox: string },
): Promise<MiningResult> {
  const { config, emit, signal } = command;
  const { repository, head, history, own, toolchain } = project;
  const usesModel = request.usesModel && hasModel(config);
  const model = usesModel ? await modelWriter(command, stateFolder(record.out), request.budgetUsd) : undefined;
  const source = model
    ? `${model.name} writes the instructions, for at most ${model.cap}`
    : 'With no model, commit messages and test failures are the instructions';
  emit({ type: 'notice', message: `${source}.` });
  const writer = model ?? fromMessage;
  let isDataset = config.dataset === record.out;
  const miner = new Miner({
    ...{ repository, history, record, emit, signal },
    settingsKey: (reason) =>
      sha256(JSON.stringify([own, sandbox, WRITER_REASONS.includes(reason) && writer.name])).slice(0, 12),
    concurrency: Math.min(config.concurrency, availableParallelism()),
    async prepare() {
      const headCheck = await checkHead(head, toolchain, own, testing, emit);
      return { ...testing, repository, head, headCheck, own, writer };
    },
    // Only settings that have made a task are worth saving.
    async onKept() {
      record.list.detected = project.detected;
      isDataset = await saveSettings(config, toolchain, record.out);
    },
  });
  const wanted = request.count ?? DEFAULT_COUNT;
  const had = record.list.tasks.length;
  const stoppedBy = await mineUntilEnough(miner, project, record, wanted).catch((error) =>
    error instanceof BudgetSpent ? error : Promise.reject(error),
  );
  await record.save();
  const [added, usage] = [record.list.tasks.length - had, model?.spent() ?? NO_USAGE];
  return miningResultOf(record, config, { project, wanted, added, usage, isDataset, stoppedBy });
}

/** Real commits, then commits undone at HEAD, then injected bugs, until there are enough. */
async function mineUntilEnough(
  miner: Miner,
  project: ProjectFacts,
  { list }: MiningRecord,
  wanted: number,
): Promise<undefined> {
  const { repository, head, history, usable, withTestsInside } = project;
  // After a rebase or a squash, the newest task that is left says how far mining had got.
  const seen = new Set([list.head, ...list.tasks.map(({ commit }) => commit)]);
  const known = history.find(({ hash }) => hash === list.head) ?? history.find(({ hash }) => seen.has(hash));
  const lastMined = list.tasks.length > 0 ? (known?.position ?? 0) : Number.POSITIVE_INFINITY;
  // New commits are taken even when there are enough, since the newest are what is held out.
  const fresh = usable.filter(({ position }) => position > lastMined);
  await miner.mine(fresh.map(realCandidate), list.tasks.length + Math.min(fresh.length, wanted));
  list.head = repository.head;
  await miner.mine(usable.map(realCandidate), wanted);
  if (list.tasks.length >= wanted) return;

  const real = list.tasks.filter(({ origin }) => origin === 'real').map(({ commit }) => commit);
  const twinned = real.slice(Math.ceil(real.length * SHARE_WITHOUT_TWINS));
  const undoable = [
    ...project.undoable.filter(({ hash }) => !real.includes(hash)),
    ...project.undoable.filter(({ hash }) => twinned.includes(hash)),
  ];
  await miner.mine(
    undoable.map((commit) => undoneCandidate(commit, repository.head)),
    wanted,
  );
  if (list.tasks.length >= wanted) return;

  const lines = (await miner.changes()).flatMap(({ fix }) => fix.addedLines);
  const at = { hash: repository.head, position: history[0]?.position ?? 1 };
  const bugs = injectedCandidates(head, at, { files: withTestsInside, lines });
  await miner.mine(bugs.slice(0, BUGS_TRIED_PER_TASK * wanted), wanted);
}

function refuseShallow({ isShallow, dir }: GitHistory): void {
  if (!isShallow) return;
  throw new InputError(
    `${dir} is a shallow clone, which lacks the history that tasks are made from. ` +
      'Run `git fetch --unshallow`, or in GitHub Actions give actions/checkout `fetch-depth: 0`.',
  );
}
