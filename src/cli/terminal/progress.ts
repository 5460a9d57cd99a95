import type { AheEvent, ImageProgress } from '../../support/events.js';
import { count, oneLine, percent } from '../../support/text/text.js';
import { addUsage, describeUsage, NO_USAGE, totalTokens } from '../../support/usage.js';
import { newWarningFilter } from '../../support/warning.js';
import { rewardSuffix } from '../../workflows/text/scores.js';
import { describeFinishedTry } from '../../workflows/text/trials.js';
import { renderBaselineLines } from '../render/evolve/baseline.js';
import { describeCap } from '../render/evolve/cap.js';
import { verdictLabel } from '../render/verdict.js';
import { formatDuration, progressBar } from './figures.js';
import type { Line, Terminal } from './terminal.js';

const REFRESH_MS = 200;
const REASON_CHARS = 200;
/** A provider in trouble fails the calls of every trial at once. */
const RETRY_LINE_EVERY_MS = 60_000;
const IMAGE_WORDS = {
  pull: { doing: 'Pulling', done: 'Pulled' },
  build: { doing: 'Building', done: 'Built' },
  push: { doing: 'Pushing', done: 'Pushed' },
};

/** The stage under way: so many items to get through, of which some were done before it began. */
interface StageProgress {
  label: string;
  total: number;
  done: number;
  doneAtStart: number;
  startedAt: number;
  passes?: number;
  /** When a batch is expected to end. Its longest trials go first, so the pace so far would mislead. */
  endsAt?: number;
}

export interface ProgressOptions {
  /** No line for each trial, even where there is no live line. */
  isBrief?: boolean;
}

/** Shows the event stream: milestones as lines, and the stage under way as a live line or as a line an item. */
export class ProgressDisplay {
  readonly #timer: NodeJS.Timeout;
  readonly #isNew = newWarningFilter();
  readonly #images = new Map<string, ImageProgress>();
  #stage?: StageProgress;
  #spent = NO_USAGE;
  #retryShownAt = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly terminal: Terminal,
    private readonly options: ProgressOptions = {},
  ) {
    this.#timer = setInterval(() => this.#refresh(), REFRESH_MS).unref();
  }

  show(event: AheEvent): void {
    this.#track(event);
    const line = this.#lineFor(event);
    if (line) this.terminal.note(line);
    if (event.type === 'baseline') for (const each of renderBaselineLines(event)) this.terminal.note(each);
    if (event.type === 'plan' && event.cap) this.terminal.note(describeCap(event.cap));
  }

  close(): void {
    clearInterval(this.#timer);
    this.terminal.clearStatus();
  }

  #track(event: AheEvent): void {
    const begin = (label: string, total: number, done = 0, passes?: number) => {
      this.#stage = { label, total, done, passes, doneAtStart: done, startedAt: performance.now() };
    };
    if (event.type === 'run_opened') this.#spent = event.spent;
    else if (event.type === 'usage') this.#spent = addUsage(this.#spent, event.usage);
    else if (event.type === 'image_progress') this.#trackImage(event);
    // A question may follow, which the live line would overwrite.
    else if (event.type === 'projection') this.#stage = undefined;
    else if (event.type === 'check_started') begin('Checking tasks', event.tasks);
    else if (event.type === 'batch_started') begin(event.label, event.trials, event.stored, event.stored_passes);
    else if (event.type === 'analysis_started') begin('Analyzing', event.tasks);
    else if (event.type === 'improvement_started') begin('Improving', 0);
    else if (event.type === 'trial_finished' && describeFinishedTry(event)) return;
    else if (this.#stage && ['trial_finished', 'task_checked', 'task_analyzed'].includes(event.type)) {
      this.#stage.done += 1;
      if (event.type !== 'trial_finished') return;
      if (event.status === 'pass') this.#stage.passes = (this.#stage.passes ?? 0) + 1;
      if (event.left_sec !== undefined) this.#stage.endsAt = performance.now() + event.left_sec * 1000;
    }
  }

  #trackImage(image: ImageProgress): void {
    if (image.state === 'started' || image.state === 'running') this.#images.set(image.name, image);
    else if (this.#images.delete(image.name) && !this.#stage) this.terminal.clearStatus();
  }

  #lineFor(event: AheEvent): Line | undefined {
    switch (event.type) {
      case 'run_opened':
        return `${event.resumed ? 'Resuming' : 'Starting a new'} run ${event.name}, in ${event.sandbox} sandboxes.`;
      case 'check_started':
        return `Checking ${count(event.tasks, 'task')}, with no model.`;
      case 'plan':
        return (
          `Expect up to ${count(event.rollouts, 'trial')}, for ${count(event.iterations, 'round')} on ${count(event.tasks, 'task')}` +
          `${event.held_out > 0 ? `, with ${event.held_out} more held out` : ''}.`
        );
      case 'projection':
        return `The baseline took ${describeUsage(event.baseline)}. Projected for the trials to come: ${describeUsage(event.remaining)}; the debugger and the Evolve Agent cost extra.${event.tries > 0 ? ` So do up to ${count(event.tries, 'trial')} in which the Evolve Agent tries its edits.` : ''}`;
      case 'batch_started':
        return this.terminal.isLive
          ? undefined
          : `${event.label}: ${count(event.trials, 'trial')}${event.stored > 0 ? `, ${event.stored} already stored` : ''}.`;
      case 'try_started':
        return `  ${event.kind === 'trial' ? 'Trying the edits on' : 'Running a command in'} ${oneLine(event.task)}.`;
      case 'command_finished':
        return `  The command in ${oneLine(event.task)} ${event.exit_code === undefined ? 'gave no result' : `exited with code ${event.exit_code}`}.`;
      case 'trial_finished':
        return this.#trialLine(event);
      case 'trial_retried':
        return `  ${oneLine(event.task)} #${event.n} is tried again: ${oneLine(event.reason, REASON_CHARS)}`;
      case 'batch_finished':
        if (event.is_partial) return undefined;
        return `${event.label}: ${event.passes} of ${count(event.trials, 'trial')} passed (${percent(event.passes / event.trials)}), ${count(event.errors, 'error')}${rewardSuffix(event)}.`;
      case 'analysis_started':
        if (event.iteration === undefined)
          return event.tasks > 0 ? `Diagnosing ${count(event.tasks, 'task')}.` : undefined;
        return [
          { text: `Round ${event.iteration}`, tone: 'bold' },
          `: analyzing ${count(event.tasks, 'task')} with failures.`,
        ];
      case 'improvement_started':
        return [{ text: `Round ${event.iteration}`, tone: 'bold' }, ': improving the harness.'];
      case 'change_recorded':
        return `  ${event.change} (${event.component}): ${event.summary}`;
      case 'change_judged':
        return [`  ${event.change} `, verdictLabel(event), ` ${oneLine(event.reason)}`];
      case 'model_retried':
        if (performance.now() - this.#retryShownAt < RETRY_LINE_EVERY_MS) return undefined;
        this.#retryShownAt = performance.now();
        return `  The ${event.role}'s model call failed, and is tried again in ${formatDuration(event.wait_ms)}: ${oneLine(event.reason, REASON_CHARS)}`;
      case 'image_progress':
        if (this.terminal.isLive || (event.state !== 'started' && event.state !== 'done')) return undefined;
        return `${IMAGE_WORDS[event.action][event.state === 'done' ? 'done' : 'doing']} ${oneLine(event.name)}.`;
      case 'notice':
        return event.message;
      case 'warning':
        return this.#isNew(event) ? [{ text: 'warning: ', tone: 'yellow' }, event.message] : undefined;
      default:
        return undefined;
    }
  }

  #trialLine(event: Extract<AheEvent, { type: 'trial_finished' }>): string | undefined {
    const tryWords = describeFinishedTry(event);
    if (tryWords) return `  ${tryWords}`;
    const { task, n, status, reason } = event;
    if (status !== 'error' && (this.terminal.isLive || this.options.isBrief)) return undefined;
    const why = reason ? ` (${oneLine(reason, REASON_CHARS)})` : '';
    return `  [${this.#stage?.done}/${this.#stage?.total}] ${oneLine(task)} #${n}: ${status}${why}`;
  }

  #refresh(): void {
    if (!this.terminal.isLive) return;
    const images = describeImages([...this.#images.values()]);
    if (!this.#stage) {
      if (images) this.terminal.status(images);
      return;
    }
    const { label, total, done, doneAtStart, startedAt, passes, endsAt } = this.#stage;
    const elapsedMs = performance.now() - startedAt;
    const leftMs = endsAt ? endsAt - performance.now() : (elapsedMs / (done - doneAtStart)) * (total - done);
    const facts = [
      total > 0 ? progressBar(done, total) : formatDuration(elapsedMs),
      images,
      passes !== undefined && done > 0 && `${percent(passes / done)} passing so far (longest first)`,
      totalTokens(this.#spent) > 0 && describeUsage(this.#spent),
      done > doneAtStart && done < total && leftMs > 0 && `${formatDuration(leftMs)} left`,
    ];
    this.terminal.status([{ text: label, tone: 'bold' }, ` ${facts.filter(Boolean).join(' · ')}`]);
  }
}

function describeImages([first, ...others]: ImageProgress[]): string | undefined {
  if (!first) return undefined;
  const { action, name, bytes = 0, total_bytes, step } = first;
  const megabytes = (amount: number) => Math.round(amount / 1e6);
  const size = total_bytes ? `, ${megabytes(bytes)} of ${megabytes(total_bytes)} MB` : '';
  const more = others.length > 0 ? ` (and ${others.length} more)` : '';
  return `${IMAGE_WORDS[action].doing} ${oneLine(name, 60)}${step ? `, step ${step}` : size}${more}`;
}
