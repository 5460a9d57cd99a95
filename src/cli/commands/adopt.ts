import type { Config } from '../../config/config.js';
import { adopt } from '../../evolution/adoption.js';
import { listRuns, type Run, requireRun } from '../../evolution/run.js';
import { InputError } from '../../support/errors.js';
import { displayPath } from '../../support/files.js';
import { configure, type Invocation, present } from '../invocation.js';
import type { SharedFlags } from '../options.js';
import { renderAdoption, renderDiff } from '../render/adoption.js';

export async function adoptCommand(flags: SharedFlags & { dryRun?: boolean }, invocation: Invocation): Promise<void> {
  const config = await configure(flags, invocation);
  const run =
    flags.run === undefined ? await likeliestRun(config, invocation) : await requireRun(config.runs, flags.run);
  const workspace = flags.workspace ? config.workspace : run.userWorkspace;
  const adoption = flags.dryRun
    ? await adopt(run, 'preview', workspace)
    : await run.exclusively(() => adopt(run, 'merge', workspace));
  present(flags, invocation, { run: run.name, ...adoption }, ({ diff }) => [
    ...(diff ? renderDiff(diff) : []),
    ...renderAdoption(adoption, run.name),
  ]);
}

async function likeliestRun(config: Config, { terminal }: Invocation): Promise<Run> {
  const runs = await listRuns(config.runs, { ...config, onDamaged: (message) => terminal.note(message) });
  const evolved = runs.filter(({ state }) => state.kind === 'evolve');
  const own = evolved.filter((run) => run.userWorkspace === config.workspace);
  // Only the newest: an older run's work was passed over, and should not slip in on a second `ahe adopt`.
  const run = (own.length > 0 ? own : evolved).find(({ state }) =>
    state.rounds.some(({ manifest, result }) => manifest && result),
  );
  if (run) return run;
  throw new InputError(
    `${displayPath(config.runs)} holds no run with a verified round. Run \`ahe evolve\`, or check --runs-dir.`,
  );
}
