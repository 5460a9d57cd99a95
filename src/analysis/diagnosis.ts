import type { FromSchema } from 'json-schema-to-ts';
import type { AssistantSetting } from '../agent/assistant.js';
import { patternSchema, searchTexts } from '../agent/search.js';
import { hostTool, Refusal } from '../agent/tools.js';
import type { Task } from '../dataset/task.js';
import { linkTo, type TrialResult } from '../evaluation/store.js';
import type { OpenTrace, TraceReader } from '../evaluation/trace-reader.js';
import { COMPONENTS } from '../harness/components.js';
import { renderPrompt } from '../support/assets.js';
import { Schema } from '../support/schema.js';
import { clip, fenced } from '../support/text.js';
import { formatLink, type TraceLink } from '../trace/link.js';
import { firstDifference, renderStep } from '../trace/render.js';
import { collectSubmission, type Submission } from './submission.js';

const MOST_FAILURES_SHOWN = 3;
const INSTRUCTION_CHARS = 6000;

export const prose = (description: string, maxLength = 1500) =>
  ({ type: 'string', minLength: 1, maxLength, description }) as const;
export const componentAtFault = {
  enum: [...COMPONENTS, 'none'],
  description: 'The part of the harness where a fix belongs, or none if no harness change could help.',
} as const;

const diagnosisSchema = {
  type: 'object',
  required: ['summary', 'root_cause', 'component', 'evidence', 'suggestion'],
  properties: {
    summary: prose('The failure in one sentence, worded so that the same failure on another task would match.', 300),
    root_cause: prose('Why the agent did this, not only what was wrong with its result.'),
    component: componentAtFault,
    evidence: {
      type: 'array',
      minItems: 1,
      maxItems: 6,
      items: {
        type: 'object',
        required: ['link', 'observation'],
        properties: {
          link: prose('A trace:// link with its #step.'),
          observation: prose('What that step shows.', 600),
        },
      },
    },
    divergence: {
      type: 'string',
      maxLength: 1500,
      description: 'If a rollout passed: the choice that set it apart, with links.',
    },
    suggestion: prose('A general change to the harness that would have prevented it.'),
  },
} as const;

export type Diagnosis = FromSchema<typeof diagnosisSchema>;
export const diagnosisFormat = new Schema<Diagnosis>(diagnosisSchema);

/** What is known of one task that failed at least once. */
export type TaskFindings = Submission<Diagnosis> & {
  task: Task;
  trials: readonly TrialResult[];
  /** The last step of the first failing rollout. */
  lastStep: TraceLink;
  /** The first step at which a failing and a passing rollout act differently. */
  parting?: { failing: TraceLink; passing: TraceLink };
};

export interface DebuggerSetting extends AssistantSetting {
  traces: TraceReader;
  /** The harness under test, in words. */
  harness: string;
}

/** `known` is a diagnosis of these trials that is already paid for. */
export async function diagnoseTask(
  task: Task,
  trials: readonly TrialResult[],
  setting: DebuggerSetting,
  known?: Diagnosis,
): Promise<TaskFindings> {
  const { traces } = setting;
  const open = (status: string, most: number) =>
    Promise.all(
      trials
        .filter((trial) => trial.status === status)
        .slice(0, most)
        .map((trial) => traces.open(linkTo(trial))),
    );
  const [failing, passing] = [await open('fail', MOST_FAILURES_SHOWN), await open('pass', 1)];
  const [failure] = failing;
  if (!failure) throw new Error(`${task.name} has no failure to diagnose`);
  const shown = [...failing, ...passing];
  const parting = passing[0] && partingOf(failure, passing[0]);
  const facts = { task, trials, parting, lastStep: { ...failure.link, step: failure.steps.length } };
  if (known) return { ...facts, answer: known };
  const outlines = await Promise.all(shown.map(async (trace) => fenced(traces.outline(trace))));
  const instruction = renderPrompt('debugger/task', {
    task: task.name,
    instruction: fenced(clip(task.instruction, INSTRUCTION_CHARS)),
    harness: setting.harness,
    rollouts: outlines.join('\n\n'),
    parting: parting
      ? renderPrompt('debugger/parting', { failing: formatLink(parting.failing), passing: formatLink(parting.passing) })
      : '',
  });
  const submission = await collectSubmission<Diagnosis>(
    {
      system: renderPrompt('debugger/system'),
      instruction,
      tools: [traces.tool(), searchTool(shown)],
      form: {
        name: 'submit_diagnosis',
        description: 'Hands in the diagnosis and ends your work.',
        inputSchema: diagnosisSchema,
      },
      check: (diagnosis) => checkEvidence(diagnosis, task, traces),
    },
    setting,
  );
  return { ...facts, ...submission };
}

function partingOf(failing: OpenTrace, passing: OpenTrace): TaskFindings['parting'] {
  const step = firstDifference(failing.steps, passing.steps);
  if (step === undefined) return undefined;
  const nearest = ({ link, steps }: OpenTrace) => ({ ...link, step: Math.min(step, steps.length) });
  return { failing: nearest(failing), passing: nearest(passing) };
}

function searchTool(shown: readonly OpenTrace[]) {
  const definition = {
    name: 'search_traces',
    description: "Searches every step of this task's rollouts, in full, and gives a link for each match.",
    inputSchema: { type: 'object', required: ['pattern'], properties: { pattern: patternSchema } },
  };
  return hostTool<{ pattern: string }>(definition, ({ pattern }) =>
    searchTexts(
      pattern,
      shown.flatMap(({ link, steps }) =>
        steps.map((step) => ({ text: renderStep(step), place: () => formatLink({ ...link, step: step.step_id }) })),
      ),
    ),
  );
}

async function checkEvidence(diagnosis: Diagnosis, task: Task, traces: TraceReader): Promise<void> {
  await traces.openAll(JSON.stringify(diagnosis));
  const cited = await Promise.all(diagnosis.evidence.map(({ link }) => traces.open(link)));
  if (
    cited.some(({ link, result }) => link.step !== undefined && result.status === 'fail' && result.task === task.name)
  )
    return;
  throw new Refusal('The evidence must link to at least one step (#step=N) of a failing rollout of this task.');
}
