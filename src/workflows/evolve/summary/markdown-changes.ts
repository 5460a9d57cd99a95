// The part of summary.md that gives each change with its verdict, and quotes the trace steps that it cites.

import path from 'node:path';
import { parsePatch } from 'diff';
import { ANALYSIS_FILE, analysisFormat } from '../../../analysis/record.js';
import { isTry } from '../../../evaluation/store/tries.js';
import { type Change, isKept } from '../../../harness/manifest/manifest.js';
import { filesOfChange } from '../../../harness/manifest/read.js';
import type { Run } from '../../../run/run.js';
import { CommittedText } from '../../../run/secrets/committed-text.js';
import type { PublicText } from '../../../run/secrets/public-text.js';
import { changesOf } from '../../../run/state.js';
import { analysisDirOf } from '../../../run/trials/analysis-input.js';
import { InputError } from '../../../support/errors.js';
import { readStored } from '../../../support/files/files.js';
import { scrubAll } from '../../../support/secrets.js';
import { bullets, count, listSome, oneLine } from '../../../support/text/text.js';
import { findLinks, formatLink, replaceLinks, type TraceLink } from '../../../trace/link.js';
import { renderStep } from '../../../trace/render.js';
import type { Step } from '../../../trace/trace.js';
import { describeNamedTasks, withBoundedCosts } from '../../text/reasons.js';
import { describeEarlierVerdicts, describeFigures, verdictWord } from '../../text/verdicts.js';

const MAX_QUOTES = 3;
const FULL_LIMITS = { prose: 1200, step: 1400, verifier: 500, diff: 3000 };
const SHORT_LIMITS = { prose: 300, step: 400, verifier: 200, diff: 800 };
/** For the headings, and for the note on what was left out. */
const SPARE_BYTES = 500;
const TRIAL_WORDS = { pass: 'a passed trial', fail: 'a failed trial', error: 'a trial that ended in an error' };

export interface ChangesRequest {
  run: Run;
  text: PublicText;
  /** Of the changes that are on a branch, by id. */
  commits: Readonly<Record<string, string>>;
  /** Where each file behind a link really lies, which is the name that a diff shows. */
  realPaths: ReadonlyMap<string, string>;
  bytes: number;
}

interface Quote {
  /** Which step of which task's trial, in Markdown. */
  source: string;
  step?: string;
  /** The words of that step that the debugger pointed to. */
  excerpt?: string;
  verifier?: string;
}

const SECTIONS = [
  'Kept changes that correct or remove existing lines',
  'Kept changes',
  'Changes that are still open',
  'Changes that were not kept',
];
const sectionOf = (change: Change) => (isKept(change) ? (change.corrects ? 0 : 1) : change.outcome === 'open' ? 2 : 3);
const sizeOf = (markdown = '') => Buffer.byteLength(markdown) + 2;

/** Within `bytes`. Every change gets a line first, and what is left goes to details, those of the kept changes first. */
export async function renderChanges(request: ChangesRequest): Promise<string[]> {
  const { run } = request;
  const cleaned = await ignoredTextMaskerOf(run);
  const all = run.state.rounds.flatMap((round) => changesOf(round).map((each) => ({ round, change: cleaned(each) })));
  all.sort((a, b) => Number(!a.change.corrects) - Number(!b.change.corrects));
  const groups = SECTIONS.map((_, index) => all.filter(({ change }) => sectionOf(change) === index));
  const shown = new Map<Change, string>();
  let room = request.bytes - SPARE_BYTES;
  const showIfFits = (change: Change, markdown: string) => {
    const growth = sizeOf(markdown) - (shown.has(change) ? sizeOf(shown.get(change)) : 0);
    if (growth > room) return;
    room -= growth;
    shown.set(change, markdown);
  };
  for (const { change } of groups.flat()) showIfFits(change, headingOf(change, request.text));
  const whole = new Set<Change>();
  for (const group of groups) {
    const quotes = new Map<Change, Quote[]>();
    for (const limits of [SHORT_LIMITS, FULL_LIMITS]) {
      for (const { round, change } of group.filter((each) => shown.has(each.change))) {
        quotes.set(change, quotes.get(change) ?? (await quotesOf(change, round.iteration, request)));
        const markdown = renderChange(change, quotes.get(change) ?? [], limits, request);
        showIfFits(change, markdown);
        if (limits === FULL_LIMITS && shown.get(change) === markdown) whole.add(change);
      }
    }
  }
  const sections = groups.map((group) => group.flatMap(({ change }) => shown.get(change) ?? []));
  const cut = `To fit a pull request, ${all.length - whole.size} of the ${count(all.length, 'change')} are shortened or left out here. The manifests have them whole.`;
  return [
    ...sections.flatMap((changes, index) => (changes.length > 0 ? [`## ${SECTIONS[index]}`, ...changes] : [])),
    ...(whole.size < all.length ? [cut] : []),
  ];
}

/** A correction quotes the lines that it removes, and they may be of a file that the user keeps out of git. */
async function ignoredTextMaskerOf(run: Run): Promise<(change: Change) => Change> {
  const isNeeded = run.state.rounds.flatMap(changesOf).some(({ corrects }) => corrects);
  const committed = isNeeded ? await CommittedText.of(run, run.userWorkspace) : undefined;
  return (change) => {
    if (!committed || !change.corrects) return change;
    const isIgnored = change.corrects.some((file) => committed.ignored.includes(file));
    return committed.change(isIgnored ? { ...change, patch: undefined } : change);
  };
}

function headingOf(change: Change, text: PublicText): string {
  const { change_id, verdict, outcome, confidence, summary, targeted_fix } = change;
  const kept = `kept${confidence ? ` (${confidence})` : ''}${verdict === 'partial' ? ' with a regression' : ''}`;
  const label = isKept(change) ? kept : verdict ? (outcome ?? 'reverted') : 'not judged yet';
  return `### ${change_id}, ${label}: ${text.span(withCitations(summary ?? targeted_fix, []), 120)}`;
}

function renderChange(
  change: Change,
  quotes: readonly Quote[],
  limits: typeof FULL_LIMITS,
  request: ChangesRequest,
): string {
  const { text, commits, realPaths } = request;
  const links = linksOf(change);
  const prose = (words: string) => text.span(withCitations(words, links), limits.prose);
  const commit = commits[change.change_id];
  const [figures, earlier] = [describeFigures(change).join('; '), describeEarlierVerdicts(change)];
  const [reason, tasks] = [withBoundedCosts(change.verdict_reason ?? ''), describeNamedTasks(change)];
  // A reason ends with the same figures, unless it is cut.
  const isReasonWhole = reason !== '' && reason.length <= limits.prose;
  const facts = [
    `**Files:** ${listSome(filesOfChange(change).map((file) => text.span(realPaths.get(file) ?? file)))}${commit ? `, in commit ${commit}` : ''}`,
    ...(change.verdict ? [`**Verdict:** ${verdictWord(change)}. ${prose(reason)}`] : []),
    ...(tasks ? [`**By task:** ${prose(tasks)}`] : []),
    ...(figures && !isReasonWhole ? [`**Effect:** ${figures}`] : []),
    ...(earlier ? [`**Earlier verdicts:** ${earlier}`] : []),
    `**What went wrong:** ${prose(change.failure_evidence)}`,
    `**Why:** ${prose(change.root_cause)}`,
    `**The fix:** ${prose(change.targeted_fix)}`,
  ];
  const evidence = quotes.slice(0, limits === FULL_LIMITS ? MAX_QUOTES : 1).flatMap((quote, index) => {
    const step = quote.step && text.block(quote.step, limits.step);
    const isCutOut = quote.excerpt && !oneLine(step ?? '').includes(oneLine(text.masked(quote.excerpt)));
    return [
      `Evidence ${index + 1}, ${quote.source}`,
      ...(step ? [step] : []),
      ...(isCutOut ? ['The debugger pointed to these words:', text.block(quote.excerpt ?? '', limits.verifier)] : []),
      ...(quote.verifier ? ["That trial's tests printed:", text.block(quote.verifier, limits.verifier)] : []),
    ];
  });
  const corrections = correctionsOf(change, text, limits.diff);
  return [headingOf(change, text), ...corrections, bullets(facts), ...evidence].join('\n\n');
}

/** The lines that go and those that replace them. */
function correctionsOf({ corrects, patch = '' }: Change, text: PublicText, limit: number): string[] {
  if (!corrects) return [];
  const lines = parsePatch(patch)
    .filter(({ oldFileName = '' }) => corrects.includes(oldFileName.slice('a/'.length)))
    .flatMap(({ hunks }) => hunks.flatMap(({ lines }) => lines.filter((line) => /^[+-]\s*\S/.test(line))));
  const files = listSome(corrects.map((file) => text.span(file)));
  return [
    `**It changes or removes lines of ${files}.**`,
    ...(lines.length > 0 ? [text.block(lines.join('\n'), limit)] : []),
  ];
}

function linksOf({ failure_evidence, root_cause, targeted_fix }: Change): TraceLink[] {
  const links = findLinks([failure_evidence, root_cause, targeted_fix].join('\n')).filter((link) => !isTry(link));
  return [...new Map(links.map((link) => [formatLink(link), link])).values()].slice(0, MAX_QUOTES);
}

/** A reviewer cannot open a link, so it gives way to the number of its quote. */
function withCitations(words: string, quoted: readonly TraceLink[]): string {
  return replaceLinks(words, (link) => {
    const index = quoted.findIndex((each) => formatLink(each) === formatLink(link));
    return index < 0 ? `[a trial of ${link.task}]` : `[evidence ${index + 1}]`;
  });
}

async function quotesOf(change: Change, iteration: number, { run, text }: ChangesRequest): Promise<Quote[]> {
  const analysis = await unlessDamaged(
    readStored(path.join(analysisDirOf(run, iteration), ANALYSIS_FILE), analysisFormat),
  );
  const pointers = analysis?.tasks.flatMap(({ diagnosis }) => diagnosis?.evidence ?? []) ?? [];
  const quotes: Quote[] = [];
  for (const link of linksOf(change)) {
    const result = await unlessDamaged(run.trials.result(link));
    const steps = (await unlessDamaged(run.trials.trajectory(link)))?.steps ?? [];
    const step = link.step === undefined ? steps.at(-1) : steps[link.step - 1];
    const trial = `${result ? TRIAL_WORDS[result.status] : 'a trial'} of ${text.span(result?.task ?? link.task)}`;
    quotes.push({
      source: step ? `from step ${step.step_id} of ${trial}:` : `from ${trial}, whose trace can no longer be read.`,
      step: step && withCitations(bodyOf(step), []),
      excerpt: pointers.find((pointer) => pointer.link === formatLink(link))?.quote,
      verifier: result?.status === 'fail' ? (await run.trials.verifierLog(link)).trim() : undefined,
    });
  }
  return quotes;
}

/** Scrubbed as data first, where a key's name can give a secret away and no escape hides one. */
function bodyOf(step: Step): string {
  return renderStep(scrubAll(step)).replace(/^.*\n?/, '');
}

function unlessDamaged<T>(reading: Promise<T>): Promise<T | undefined> {
  return reading.catch((error) => (error instanceof InputError ? undefined : Promise.reject(error)));
}
