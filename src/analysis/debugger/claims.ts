import { ToolError } from '../../agent/tools/tools.js';
import { findLinkCandidates, type OpenTrace, type TraceReader } from '../../evaluation/store/trace-reader.js';
import { bullets, oneLine } from '../../support/text/text.js';
import { formatLink } from '../../trace/link.js';
import { renderStep } from '../../trace/render.js';
import type { Step, Trajectory } from '../../trace/trace.js';
import { type BlamedRule, mayHaveFailed, type TaskDiagnosis } from '../record.js';
import { containsQuote } from './quotes.js';
import type { TrialRules } from './rules.js';

type Evidence = TaskDiagnosis['evidence'][number];
type SubmittedRule = { file: string; line?: number; quote: string; effect: string };
export type SubmittedDiagnosis = Pick<
  TaskDiagnosis,
  'summary' | 'root_cause' | 'component' | 'evidence' | 'divergence' | 'suggestion'
> & { misleading_rules?: SubmittedRule[] };

/** Shorter runs in quotation marks are names and turns of phrase. */
const SHORTEST_QUOTATION = 25;
const QUOTATION = /"([^"\n]*)"|“([^”\n]*)”/g;
/** So short a quotation occurs anywhere, and cannot show which step was meant. */
const SHORTEST_TO_RELOCATE = 12;

/**
 * Holds what the debugger says against the traces and the rules. A quotation from elsewhere gets its right place.
 * Any other fault is sent back once, and after that the claim is dropped.
 */
export class ClaimChecker {
  #faults: string[] = [];
  #hasSentBack = false;

  /** `shown` are the traces that the claims are about. */
  constructor(
    private readonly traces: TraceReader,
    private readonly shown: readonly OpenTrace[] = [],
    private readonly rules?: TrialRules,
  ) {}

  async checkDiagnosis(submitted: SubmittedDiagnosis): Promise<TaskDiagnosis> {
    const evidence: Evidence[] = [];
    const blamed: BlamedRule[] = [];
    for (const each of submitted.misleading_rules ?? []) blamed.push(...(await this.#checkBlamedRule(each)));
    for (const each of submitted.evidence) {
      const { link: file, quote, observation: effect } = each;
      if (this.#citesOnlyARule(each)) blamed.push(...(await this.#checkBlamedRule({ file, quote, effect })));
      else evidence.push(...(await this.#checkEvidence(each)));
    }
    const distinct = blamed.filter(
      (one, index) => blamed.findIndex(({ file, line }) => file === one.file && line === one.line) === index,
    );
    const checked = {
      summary: await this.checkProse(submitted.summary),
      root_cause: await this.checkProse(submitted.root_cause),
      component: submitted.component,
      evidence,
      misleading_rules: distinct.length > 0 ? distinct : undefined,
      divergence: submitted.divergence && (await this.checkProse(submitted.divergence)),
      // A suggestion may well quote a rule that it proposes.
      suggestion: await this.checkProse(submitted.suggestion, false),
    };
    const failingLinks = this.shown
      .filter(({ result }) => mayHaveFailed(result))
      .map(({ link }) => `${formatLink(link)}#`);
    const fatalFaults = [
      !evidence.some(({ link }) => failingLinks.some((start) => link.startsWith(start))) &&
        'The evidence must link to at least one step (#step=N) of a failing trial of this task, and quote from it.',
      !(checked.summary && checked.root_cause) && 'Nothing that holds is left of the summary or the root cause.',
    ];
    return { ...checked, dropped_claims: this.finishCheck(fatalFaults) || undefined };
  }

  /** The sentences whose links resolve, and whose quotations are real. */
  async checkProse(text: string, checksQuotations = this.shown.length > 0): Promise<string> {
    const kept: string[] = [];
    for (const sentence of text.match(/(?:"[^"\n]*"|“[^”\n]*”|[^.!?]|[.!?](?!\s))+[.!?]?\s*/g) ?? []) {
      const faults = this.#faults.length;
      const cited: OpenTrace[] = [];
      for (const link of findLinkCandidates(sentence)) cited.push(...(await this.#open(link)));
      if (checksQuotations) this.#checkQuotations(sentence, cited);
      if (this.#faults.length === faults) kept.push(sentence);
    }
    return kept.join('').trim();
  }

  /** Ends one check: throws a `ToolError`, or gives the number of claims dropped. `fatalFaults` cannot be fixed by dropping. */
  finishCheck(fatalFaults: readonly (string | false)[] = []): number {
    const faults = this.#faults.splice(0);
    const fatal = fatalFaults.filter((each) => each !== false);
    if (fatal.length === 0 && (faults.length === 0 || this.#hasSentBack)) return faults.length;
    this.#hasSentBack = true;
    throw new ToolError(`Fix these, and hand it in again:\n${bullets([...faults, ...fatal])}`);
  }

  async #checkBlamedRule({ effect, ...cited }: SubmittedRule): Promise<BlamedRule[]> {
    const place = this.rules?.locate(cited);
    if (place) return [{ ...place, effect: await this.checkProse(effect) }];
    this.#faults.push(`"${oneLine(cited.quote, 80)}" is not in the rules that a failing trial had. Copy their words.`);
    return [];
  }

  /** Evidence may name a rule's file in place of a link, or quote a rule that its trace does not hold. */
  #citesOnlyARule({ link, quote }: Evidence): boolean {
    if (quote.trim().length < SHORTEST_TO_RELOCATE || !this.rules?.locate({ quote })) return false;
    if (findLinkCandidates(link).length === 0) return true;
    const cited = this.shown.find((trace) => link.split('#')[0] === formatLink(trace.link));
    return cited !== undefined && !this.#relocate(quote, cited);
  }

  async #checkEvidence({ link, quote, observation }: Evidence): Promise<Evidence[]> {
    const [cited] = await this.#open(link);
    if (!cited) return [];
    const place = containsQuote(citedText(cited), quote) ? formatLink(cited.link) : this.#relocate(quote, cited);
    if (place) return [{ link: place, quote, observation: await this.checkProse(observation) }];
    this.#faults.push(
      `"${oneLine(quote, 80)}" does not occur in ${formatLink(cited.link)}. Open it, and copy its words.`,
    );
    return [];
  }

  /** The nearest step of the same trial that has the words, or else its verifier's output. */
  #relocate(quote: string, { link, steps, trajectory, verifierLog }: OpenTrace): string | undefined {
    if (quote.trim().length < SHORTEST_TO_RELOCATE) return undefined;
    const distance = ({ step_id }: Step) => Math.abs(step_id - (link.step ?? 0));
    const step = steps
      .toSorted((a, b) => distance(a) - distance(b))
      .find((each) => containsQuote(searchableText(each, trajectory), quote));
    return step || containsQuote(verifierLog, quote) ? formatLink({ ...link, step: step?.step_id }) : undefined;
  }

  #checkQuotations(sentence: string, cited: readonly OpenTrace[]): void {
    const steps = cited.filter(({ link }) => link.step);
    for (const [, straight, curly] of sentence.matchAll(QUOTATION)) {
      const quote = (straight ?? curly ?? '').replace(/[.,]$/, '');
      if (quote.length < SHORTEST_QUOTATION) continue;
      const isIn = (trace: OpenTrace) =>
        containsQuote(trace.verifierLog, quote) ||
        trace.steps.some(
          (step) =>
            (steps.length === 0 || step.source !== 'agent') &&
            containsQuote(searchableText(step, trace.trajectory), quote),
        );
      if (
        steps.some((trace) => containsQuote(citedText(trace), quote)) ||
        this.shown.some(isIn) ||
        this.rules?.contains(quote)
      )
        continue;
      this.#faults.push(
        `"${oneLine(quote, 80)}" is not in ${steps.length > 0 ? 'the step cited' : 'these traces'}. Copy the words, or drop the quotation marks.`,
      );
    }
  }

  async #open(link: string): Promise<OpenTrace[]> {
    try {
      return [await this.traces.open(link)];
    } catch (error) {
      if (!(error instanceof ToolError)) throw error;
      this.#faults.push(error.message);
      return [];
    }
  }
}

/** A link with no step stands for the verifier's output. */
function citedText({ link, steps, trajectory, verifierLog }: OpenTrace): string {
  const step = steps[(link.step ?? 0) - 1];
  return step ? searchableText(step, trajectory) : verifierLog;
}

/** A step as it is shown, its arguments as they were typed, and the work of the sub-agents that it started. */
function searchableText(step: Step, { subagent_trajectories: nested = [] }: Trajectory): string {
  const typed = (step.tool_calls ?? []).flatMap((call) => Object.values(call.arguments).flat().map(String));
  const started = (step.observation?.results ?? []).flatMap((result) => result.subagent_trajectory_ref ?? []);
  const delegated = nested
    .filter(({ trajectory_id }) => started.some((ref) => ref.trajectory_id === trajectory_id))
    .flatMap((each) => each.steps.map((inner) => searchableText(inner, each)));
  return [renderStep(step), ...typed, ...delegated].join('\n');
}
