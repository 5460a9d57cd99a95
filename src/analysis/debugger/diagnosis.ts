import { patternSchema, searchTexts } from '../../agent/tools/search.js';
import { hostTool } from '../../agent/tools/tools.js';
import { type OpenTrace, TraceReader } from '../../evaluation/store/trace-reader.js';
import { renderPrompt } from '../../support/assets.js';
import { bullets, clip, fenced, oneLine } from '../../support/text/text.js';
import { findLinks, formatLink } from '../../trace/link.js';
import { renderStep } from '../../trace/render.js';
import { describeFinding } from '../digest/detail.js';
import {
  mayHaveFailed,
  type TaskAnalysis,
  type TaskDiagnosis,
  type TrialAnalysis,
  taskDiagnosisSchema,
} from '../record.js';
import { ClaimChecker, type SubmittedDiagnosis } from './claims.js';
import { withoutCliContext } from './cli-context.js';
import type { DebuggerContext } from './context.js';
import { describeHarness } from './harness.js';
import { stepsBeforeReply } from './rule-files.js';
import { TrialRules } from './rules.js';
import { answerCache, collectSubmission, componentAtFault, type Submission, textField } from './submission.js';

const MAX_FAILURES_SHOWN = 3;
const INSTRUCTION_CHARS = 6000;
const FINDINGS_CHARS = 3000;
const MATCHES_CHARS = 14_000;

const submitTool = {
  name: 'submit_diagnosis',
  description: 'Hands in the diagnosis and ends your work.',
  inputSchema: {
    type: 'object',
    required: ['summary', 'root_cause', 'component', 'evidence', 'suggestion'],
    properties: {
      summary: textField(
        'The failure in one sentence, worded so that the same failure on another task would match.',
        300,
      ),
      root_cause: textField('Why the agent did this, not only what was wrong with its result.'),
      component: componentAtFault,
      evidence: {
        type: 'array',
        minItems: 1,
        maxItems: 6,
        items: {
          type: 'object',
          required: ['link', 'quote', 'observation'],
          properties: {
            link: textField("A trace:// link with its #step, or without one for the verifier's output."),
            quote: textField('A few words copied exactly from there.', 400),
            observation: textField('What that step shows.', 600),
          },
        },
      },
      misleading_rules: {
        type: 'array',
        maxItems: 4,
        description: 'The lines of its rules, memory or skills that the agent went wrong by following, if any.',
        items: {
          type: 'object',
          required: ['file', 'quote', 'effect'],
          properties: {
            file: textField('As you were shown it.'),
            line: { type: 'integer', minimum: 1 },
            quote: textField("The rule's words, copied exactly.", 400),
            effect: textField('What the agent did because of it, and why that was wrong.', 600),
          },
        },
      },
      divergence: {
        type: 'string',
        maxLength: 1500,
        description: 'If a trial passed: the choice that set it apart, with links.',
      },
      suggestion: textField('A general change to the harness that would have prevented it.'),
    },
  },
};

const cachedDiagnosis = answerCache<TaskDiagnosis>(taskDiagnosisSchema);

/** The failures that the debugger is shown, then one pass to hold them against. Empty when there is nothing to explain. */
export function trialsToShow({ rollouts: trials }: TaskAnalysis): TrialAnalysis[] {
  const traced = trials.filter(({ steps }) => steps > 0);
  const failing = traced.filter(mayHaveFailed).slice(0, MAX_FAILURES_SHOWN);
  return failing.length > 0 ? [...failing, ...traced.filter(({ status }) => status === 'pass').slice(0, 1)] : [];
}

export async function diagnoseTask(task: TaskAnalysis, context: DebuggerContext): Promise<Submission<TaskDiagnosis>> {
  const { source, secrets } = context;
  const traces = new TraceReader(source, { secrets });
  const shown = await traces.openAll(
    trialsToShow(task)
      .map(({ link }) => link)
      .join(' '),
  );
  const rules = await TrialRules.of(context, shown);
  const claims = new ClaimChecker(traces, shown, rules);
  const prompt = (scale: number) => {
    const reader = traces.scaled(scale);
    return {
      instruction: openingMessage(task, shown, reader, describeHarness(rules, context, scale), scale),
      tools: [reader.tool(), searchTool(shown, rules, scale), ...rules.tools(scale)],
    };
  };
  const facts = shown.map(({ link, result, trajectory, verifierLog }) => [
    link,
    result.status,
    trajectory,
    verifierLog,
  ]);
  const request = {
    system: renderPrompt('debugger/system'),
    prompt,
    submitTool,
    accept: (said: SubmittedDiagnosis) => claims.checkDiagnosis(said),
  };
  return cachedDiagnosis(facts, context, () => collectSubmission(request, context));
}

/** The harness comes first, as it is what the requests about different tasks have in common for a server to cache. */
function openingMessage(
  task: TaskAnalysis,
  shown: readonly OpenTrace[],
  reader: TraceReader,
  harness: string,
  scale: number,
) {
  const differences = findLinks(Object.values(task.parting ?? {}).join(' '));
  const trials = shown.map((trace) => {
    const link = formatLink(trace.link);
    const { findings = [], assertions = [] } = task.rollouts.find((each) => each.link === link) ?? {};
    const notable = [...differences.filter(({ n }) => n === trace.link.n), ...findings].flatMap(
      ({ step }) => step ?? [],
    );
    const noticed = bullets([
      ...findings.map((each) => describeFinding(link, each)),
      ...assertions.map((each) => `The verifier: ${oneLine(each, 300)}`),
    ]);
    const firstPass = noticed && `\nThe first pass noticed:\n${clip(noticed, FINDINGS_CHARS * scale)}`;
    return fenced(reader.outline(trace, notable) + firstPass);
  });
  return renderPrompt('debugger/task', {
    task: JSON.stringify(oneLine(task.task, 200)),
    instruction: fenced(clip(userRequestText(shown[0]?.steps ?? []), INSTRUCTION_CHARS * scale)),
    harness,
    trials: trials.join('\n\n'),
    first_difference: task.parting
      ? renderPrompt('debugger/first-difference', { failing: task.parting.failing, passing: task.parting.passing })
      : '',
  });
}

/** What the user said before the agent first spoke. */
export function userRequestText(steps: OpenTrace['steps']): string {
  return stepsBeforeReply(steps)
    .filter(({ source, extra }) => source === 'user' && !extra?.middleware)
    .flatMap(({ message }) => withoutCliContext(message) || [])
    .join('\n\n');
}

function searchTool(shown: readonly OpenTrace[], rules: TrialRules, scale: number) {
  const definition = {
    name: 'search_traces',
    description:
      "Searches every step of this task's trials and every file of the harness, in full, and says where each match is.",
    inputSchema: { type: 'object', required: ['pattern'], properties: { pattern: patternSchema } },
  };
  return hostTool<{ pattern: string }>(definition, ({ pattern }) => {
    const texts = shown.flatMap(({ link, steps }) =>
      steps.map((step) => ({ text: renderStep(step), place: () => formatLink({ ...link, step: step.step_id }) })),
    );
    return clip(searchTexts(pattern, [...rules.texts(), ...texts]), MATCHES_CHARS * scale);
  });
}
