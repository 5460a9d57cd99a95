import { InputError } from '../../support/errors.js';
import { scrub } from '../../support/secrets.js';
import { oneLine } from '../../support/text.js';
import { NO_USAGE } from '../../support/usage.js';
import { formatLink, type TraceLink } from '../../trace/link.js';
import type { TrialSet } from '../corpus.js';
import { TASK_OUTCOMES, type TaskAnalysis, type TrialAnalysis } from '../record.js';
import { actionsOf } from './actions.js';
import { assertionsIn } from './assertions.js';
import { type Course, courseOf } from './course.js';
import { inspect } from './inspect.js';
import { partingOf, sharedActs } from './parting.js';

/** Of each outcome, in one task. */
const MOST_COMPARED = 8;

interface Setting {
  secrets: readonly string[];
  signal: AbortSignal;
}

interface Compared {
  link: TraceLink;
  course: Course;
}

/** Studies every rollout with no model. Tasks come back in the order of `TASK_OUTCOMES`. */
export async function firstPass(corpus: TrialSet, setting: Setting) {
  const groups = new Map<string, TrialSet['rollouts'][number][]>();
  for (const rollout of corpus.rollouts) {
    const group = groups.get(rollout.link.task) ?? [];
    group.push(rollout);
    groups.set(rollout.link.task, group);
  }
  const damaged = [...corpus.damaged];
  const tasks: TaskAnalysis[] = [];
  for (const [slug, rollouts] of groups) tasks.push(await studyTask(slug, { ...corpus, rollouts }, damaged, setting));
  const rank = ({ outcome }: TaskAnalysis) => TASK_OUTCOMES.indexOf(outcome);
  return { tasks: tasks.filter(({ rollouts }) => rollouts.length > 0).sort((a, b) => rank(a) - rank(b)), damaged };
}

async function studyTask(slug: string, { source, rollouts }: TrialSet, damaged: string[], setting: Setting) {
  const { secrets, signal } = setting;
  const studied: TrialAnalysis[] = [];
  const courses = { fail: [] as Compared[], pass: [] as Compared[] };
  const isMixed = outcomeOf(rollouts) === 'mixed';
  for (const { link, usage = NO_USAGE, isBare, ...result } of rollouts) {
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
    if (isBare && !trajectory) continue;
    const verifierLog = status === 'fail' ? await source.verifierLog(link) : '';
    if (!trajectory?.steps.length) {
      const assertions = structuredClone(assertionsIn(verifierLog, secrets));
      studied.push({ ...head, steps: 0, usage, findings: [], assertions });
      continue;
    }
    const actions = actionsOf(trajectory.steps);
    const copied_steps = trajectory.steps.filter((step) => step.is_copied_context).length || undefined;
    studied.push({ ...head, copied_steps, ...inspect({ result, trajectory, verifierLog }, secrets, actions) });
    if (isMixed && (status === 'fail' || status === 'pass') && courses[status].length < MOST_COMPARED)
      courses[status].push({ link, course: courseOf(trajectory.steps, actions) });
  }
  return {
    task: rollouts[0]?.task ?? slug,
    slug,
    outcome: outcomeOf(studied),
    rollouts: studied,
    parting: closestParting(courses.fail, courses.pass),
  };
}

/** The pair that edits and runs the same for longest differs in the least, and so says the most. */
function closestParting(failures: readonly Compared[], passes: readonly Compared[]): TaskAnalysis['parting'] {
  const pairs = failures.flatMap((failing) =>
    passes.map((passing) => ({ failing, passing, shared: sharedActs(failing.course, passing.course).length })),
  );
  for (const { failing, passing } of pairs.sort((a, b) => b.shared - a.shared)) {
    const steps = partingOf(failing.course, passing.course)?.steps;
    if (!steps) continue;
    return {
      failing: formatLink({ ...failing.link, step: steps[0] }),
      passing: formatLink({ ...passing.link, step: steps[1] }),
    };
  }
  return undefined;
}

function outcomeOf(rollouts: readonly Pick<TrialAnalysis, 'status'>[]): TaskAnalysis['outcome'] {
  const has = (status: string) => rollouts.some((each) => each.status === status);
  if (has('fail')) return has('pass') ? 'mixed' : 'failed';
  if (has('unscored')) return 'unscored';
  return has('error') ? 'errored' : 'passed';
}
