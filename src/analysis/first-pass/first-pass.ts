import { InputError } from '../../support/errors.js';
import { scrub } from '../../support/secrets.js';
import { oneLine } from '../../support/text.js';
import { NO_USAGE } from '../../support/usage.js';
import type { Step } from '../../trace/atif.js';
import { formatLink, type TraceLink } from '../../trace/link.js';
import { firstDifference } from '../../trace/render.js';
import type { Corpus } from '../corpus.js';
import { type RolloutAnalysis, TASK_OUTCOMES, type TaskAnalysis } from '../record.js';
import { inspect } from './inspect.js';

interface Setting {
  secrets: readonly string[];
  signal: AbortSignal;
}

/** Studies every rollout with no model. Tasks come back in the order of `TASK_OUTCOMES`. */
export async function firstPass(corpus: Corpus, setting: Setting) {
  const groups = new Map<string, Corpus['rollouts'][number][]>();
  for (const rollout of corpus.rollouts) {
    const group = groups.get(rollout.link.task) ?? [];
    group.push(rollout);
    groups.set(rollout.link.task, group);
  }
  const damaged = [...corpus.damaged];
  const tasks: TaskAnalysis[] = [];
  for (const [slug, rollouts] of groups) tasks.push(await studyTask(slug, { ...corpus, rollouts }, damaged, setting));
  const rank = ({ outcome }: TaskAnalysis) => TASK_OUTCOMES.indexOf(outcome);
  return { tasks: tasks.sort((a, b) => rank(a) - rank(b)), damaged };
}

async function studyTask(slug: string, { source, rollouts }: Corpus, damaged: string[], setting: Setting) {
  const { secrets, signal } = setting;
  const studied: RolloutAnalysis[] = [];
  const firstOf = new Map<string, { link: TraceLink; steps: Step[] }>();
  for (const { link, ...result } of rollouts) {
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
    if (!trajectory?.steps.length) {
      studied.push({ ...head, steps: 0, usage: NO_USAGE, findings: [], assertions: [] });
      continue;
    }
    const verifierLog = status === 'fail' ? await source.verifierLog(link) : '';
    studied.push({ ...head, ...inspect({ result, trajectory, verifierLog }, secrets) });
    if (!firstOf.has(status)) firstOf.set(status, { link, steps: trajectory.steps });
  }
  const [failing, passing] = [firstOf.get('fail'), firstOf.get('pass')];
  const step = failing && passing && firstDifference(failing.steps, passing.steps);
  const nearest = ({ link, steps }: NonNullable<typeof failing>) =>
    formatLink({ ...link, step: Math.min(step ?? 0, steps.length) });
  return {
    task: rollouts[0]?.task ?? slug,
    slug,
    outcome: outcomeOf(studied),
    rollouts: studied,
    parting: step ? { failing: nearest(failing), passing: nearest(passing) } : undefined,
  };
}

function outcomeOf(rollouts: readonly RolloutAnalysis[]): TaskAnalysis['outcome'] {
  const has = (status: string) => rollouts.some((each) => each.status === status);
  if (has('fail')) return has('pass') ? 'mixed' : 'failed';
  if (has('unscored')) return 'unscored';
  return has('error') ? 'errored' : 'passed';
}
