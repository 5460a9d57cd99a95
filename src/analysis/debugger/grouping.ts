import type { FromSchema } from 'json-schema-to-ts';
import { TraceReader } from '../../evaluation/store/trace-reader.js';
import { renderPrompt } from '../../support/assets.js';
import { listSome, oneLine } from '../../support/text/text.js';
import { describeBlamedRule } from '../digest/blamed-rules.js';
import { type DiagnosisGroup, knownPatterns } from '../patterns.js';
import type { Analysis, TaskAnalysis } from '../record.js';
import { ClaimChecker } from './claims.js';
import { type DebuggerContext, textScaleFor } from './context.js';
import { describeHarness } from './harness.js';
import { TrialRules } from './rules.js';
import { answerCache, collectSubmission, componentAtFault, textField } from './submission.js';

const TASKS_IN_A_BATCH = 60;
const BATCH_CHARS = 72_000;
const KNOWN_PATTERNS_SHOWN = 60;

const proposalSchema = {
  type: 'object',
  required: ['title', 'explanation', 'component', 'tasks', 'suggestion'],
  properties: {
    id: { type: 'string', description: 'The id of the known pattern that this is. Leave it out for a new one.' },
    title: textField('A short name for the pattern.', 120),
    explanation: textField('The cause that these tasks share.', 1000),
    component: componentAtFault,
    tasks: { type: 'array', minItems: 1, items: { type: 'string' }, description: 'Task names, exactly as given.' },
    suggestion: textField('One general change to the harness that would remove the cause.', 1000),
  },
} as const;
type Proposal = FromSchema<typeof proposalSchema>;

const proposalsSchema = { type: 'array', minItems: 1, maxItems: 20, items: proposalSchema };
const cachedPatterns = answerCache<Proposal[]>(proposalsSchema);

/** Sorts diagnoses by the cause that they share. A pattern keeps its id, and a diagnosis that is unchanged its pattern. */
export class DiagnosisGrouper {
  readonly groups: DiagnosisGroup[];
  shortfall?: string;

  constructor(
    private readonly tasks: readonly TaskAnalysis[],
    previous?: Analysis,
  ) {
    const diagnosisOf = (among: readonly TaskAnalysis[] = [], name: string) =>
      JSON.stringify(among.find(({ task }) => task === name)?.diagnosis);
    const isUnchanged = (name: string) => diagnosisOf(tasks, name) === diagnosisOf(previous?.tasks, name);
    this.groups = knownPatterns(previous)
      .filter(({ origin }) => origin === 'model')
      .map(({ id, title, explanation, component, suggestion, tasks: names }) => ({
        ...{ id, title, explanation, component, suggestion },
        tasks: names.filter(isUnchanged),
      }));
  }

  /** Each batch fits the model's window, and sees the patterns of those before it. */
  async groupAll(context: DebuggerContext): Promise<void> {
    const placed = new Set(this.groups.flatMap(({ tasks }) => tasks));
    const waiting = this.tasks.filter(({ task, diagnosis }) => diagnosis && !placed.has(task));
    while (waiting.length > 0) {
      const batch = new Map(
        waiting.splice(0, Math.ceil(TASKS_IN_A_BATCH * textScaleFor(context))).map((task) => [labelOf(task), task]),
      );
      const { answer = [], shortfall } = await this.#ask(batch, context);
      this.shortfall ??= shortfall;
      for (const proposal of answer)
        this.#addProposal(
          proposal,
          proposal.tasks.flatMap((label) => batch.get(label)?.task ?? []),
        );
    }
  }

  async #ask(batch: ReadonlyMap<string, TaskAnalysis>, context: DebuggerContext) {
    const rules = await TrialRules.of(context);
    const claims = new ClaimChecker(new TraceReader(context.source, context));
    const accept = async ({ patterns }: { patterns: Proposal[] }) => {
      const checked = [];
      for (const each of patterns) {
        const [title, explanation, suggestion] = [
          await claims.checkProse(each.title),
          await claims.checkProse(each.explanation),
          await claims.checkProse(each.suggestion),
        ];
        checked.push({ ...each, title, explanation, suggestion });
      }
      const unknown = patterns.flatMap(({ tasks }) => tasks).filter((task) => !batch.has(task));
      claims.finishCheck([
        unknown.length > 0 && `These are not among the diagnosed tasks: ${listSome(unknown)}.`,
        checked.some((each) => !(each.title && each.explanation && each.suggestion)) &&
          'Nothing that holds is left of a text.',
      ]);
      return checked;
    };
    const prompt = (scale: number) => ({
      instruction: this.#openingMessage(batch, describeHarness(rules, context, scale), scale),
      tools: [],
    });
    const inputSchema = { type: 'object', required: ['patterns'], properties: { patterns: proposalsSchema } };
    const submitTool = {
      name: 'submit_patterns',
      description: 'Hands in the failure patterns and ends your work.',
      inputSchema,
    };
    const request = { system: renderPrompt('debugger/patterns'), prompt, submitTool, accept };
    return cachedPatterns(prompt(1).instruction, context, () => collectSubmission(request, context));
  }

  #openingMessage(batch: ReadonlyMap<string, TaskAnalysis>, harness: string, scale: number): string {
    const share = Math.ceil((BATCH_CHARS * scale) / batch.size / 3);
    const diagnoses = [...batch].map(([label, { diagnosis }]) => {
      const { summary = '', component, root_cause = '', suggestion = '', misleading_rules = [] } = diagnosis ?? {};
      const [shortSummary, cause, fix] = [summary, root_cause, suggestion].map((text) => oneLine(text, share));
      const blamed = misleading_rules
        .map((rule) => `\nMisleading rule: ${oneLine(describeBlamedRule(rule), share / 2)}`)
        .join('');
      return `### ${label}\n${shortSummary}\nComponent: ${component}\nRoot cause: ${cause}\nSuggestion: ${fix}${blamed}`;
    });
    const known = this.groups
      .toSorted((a, b) => b.tasks.length - a.tasks.length)
      .slice(0, Math.max(10, KNOWN_PATTERNS_SHOWN * scale))
      .map(({ id, title, explanation }) => `- ${id}: ${oneLine(`${title}. ${explanation}`, 300)}`);
    return renderPrompt('debugger/diagnoses', {
      harness,
      known: known.join('\n') || 'None yet.',
      diagnoses: diagnoses.join('\n\n'),
    });
  }

  #addProposal({ id, title, explanation, component, suggestion }: Proposal, tasks: string[]): void {
    const known =
      this.groups.find((group) => group.id === id) ??
      this.groups.find((group) => group.title.toLowerCase() === title.toLowerCase());
    const advice = { explanation, component, suggestion };
    if (!known) this.groups.push({ id: `P${this.groups.length + 1}`, title, ...advice, tasks });
    // Advice that was written for other tasks of this round stands.
    else Object.assign(known, known.tasks.length === 0 && advice, { tasks: [...known.tasks, ...tasks] });
  }
}

/** A name that a model can copy. */
function labelOf({ task, slug }: TaskAnalysis): string {
  return oneLine(task, 200) === task ? task : slug;
}
