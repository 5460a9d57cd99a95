// Finds faults in traces by fixed rules, with no model. kinds.ts lists them, and inspect-trial.ts runs each check.

import { InputError } from '../../support/errors.js';
import { scrub } from '../../support/secrets.js';
import { oneLine } from '../../support/text/text.js';
import { NO_USAGE } from '../../support/usage.js';
import { formatLink, type TraceLink } from '../../trace/link.js';
import { traceActions } from '../actions/actions.js';
import { type ComparableTrace, toComparableTrace } from '../comparison/comparable.js';
import { commonLeadingActs, findDivergence } from '../comparison/comparison.js';
import { TASK_OUTCOMES, type TaskAnalysis, type TrialAnalysis } from '../record.js';
import type { ListedTrial, TrialSet } from '../trial-set.js';
import { inspectTrial } from './inspect-trial.js';
import { verifierFailures } from './verifier-failures.js';

/** Of each outcome, in one task. */
const MAX_COMPARED = 8;

interface FirstPassOptions {
  secrets: readonly string[];
  signal: AbortSignal;
}

interface ComparableTrial {
  link: TraceLink;
  steps: ComparableTrace;
}

/** Reads every trial with no model. Tasks come back in the order of `TASK_OUTCOMES`. */
export async function firstPass(trialSet: TrialSet, options: FirstPassOptions) {
  const groups = new Map<string, ListedTrial[]>();
  for (const trial of trialSet.trials) {
    const group = groups.get(trial.link.task) ?? [];
    group.push(trial);
    groups.set(trial.link.task, group);
  }
  const damaged = [...trialSet.damaged];
  const tasks: TaskAnalysis[] = [];
  for (const [slug, trials] of groups) tasks.push(await analyzeTask(slug, { ...trialSet, trials }, damaged, options));
  const rank = ({ outcome }: TaskAnalysis) => TASK_OUTCOMES.indexOf(outcome);
  return {
    tasks: tasks.filter(({ rollouts: trials }) => trials.length > 0).sort((a, b) => rank(a) - rank(b)),
    damaged,
  };
}

async function analyzeTask(slug: string, { source, trials }: TrialSet, damaged: string[], options: FirstPassOptions) {
  const { secrets, signal } = options;
  const analyzed: TrialAnalysis[] = [];
  const comparable = { fail: [] as ComparableTrial[], pass: [] as ComparableTrial[] };
  const isMixed = taskOutcome(trials) === 'mixed';
  for (const { link, usage = NO_USAGE, isTraceOnly, ...result } of trials) {
    signal.throwIfAborted();
    const { status } = result;
    const head = {
      link: formatLink(link),
      status,
      reason: result.reason && oneLine(scrub(result.reason, secrets), 300),
    };
    const trajectory = await source.trajectory(link).catch((error) => {
      if (!(error instanceof InputError)) throw error;
      damaged.push(oneLine(scrub(error.message, secrets), 600));
    });
    for (const damage of trajectory?.extra?.damaged ?? []) damaged.push(oneLine(scrub(damage, secrets), 600));
    if (isTraceOnly && !trajectory) continue;
    const verifierLog = status === 'fail' ? await source.verifierLog(link) : '';
    if (!trajectory?.steps.length) {
      const assertions = structuredClone(verifierFailures(verifierLog, secrets));
      analyzed.push({ ...head, steps: 0, usage, findings: [], assertions });
      continue;
    }
    const actions = traceActions(trajectory.steps);
    const copied_steps = trajectory.steps.filter((step) => step.is_copied_context).length || undefined;
    analyzed.push({ ...head, copied_steps, ...inspectTrial({ result, trajectory, verifierLog }, secrets, actions) });
    if (isMixed && (status === 'fail' || status === 'pass') && comparable[status].length < MAX_COMPARED)
      comparable[status].push({ link, steps: toComparableTrace(trajectory.steps, actions) });
  }
  return {
    task: trials[0]?.task ?? slug,
    slug,
    outcome: taskOutcome(analyzed),
    rollouts: analyzed,
    parting: closestDivergence(comparable.fail, comparable.pass),
  };
}

/** The pair that edits and runs the same for longest differs in the least, and so says the most. */
function closestDivergence(
  failures: readonly ComparableTrial[],
  passes: readonly ComparableTrial[],
): TaskAnalysis['parting'] {
  const pairs = failures.flatMap((failing) =>
    passes.map((passing) => ({ failing, passing, shared: commonLeadingActs(failing.steps, passing.steps).length })),
  );
  for (const { failing, passing } of pairs.sort((a, b) => b.shared - a.shared)) {
    const steps = findDivergence(failing.steps, passing.steps)?.steps;
    if (!steps) continue;
    return {
      failing: formatLink({ ...failing.link, step: steps[0] }),
      passing: formatLink({ ...passing.link, step: steps[1] }),
    };
  }
  return undefined;
}

function taskOutcome(trials: readonly Pick<TrialAnalysis, 'status'>[]): TaskAnalysis['outcome'] {
  const has = (status: string) => trials.some((each) => each.status === status);
  if (has('fail')) return has('pass') ? 'mixed' : 'failed';
  if (has('unscored')) return 'unscored';
  return has('error') ? 'errored' : 'passed';
}
