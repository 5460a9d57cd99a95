import type { Replay } from '../../report/replay.js';
import { subAgentTracesOf, usageOfReplay } from '../../report/replay.js';
import { displayPath } from '../../support/files/files.js';
import { count, listSome, oneLine, shellWord } from '../../support/text/text.js';
import { describeUsage, totalTokens } from '../../support/usage.js';
import type { Step, Trajectory } from '../../trace/trace.js';
import { formatDuration } from '../terminal/figures.js';
import type { Line, Tone } from '../terminal/terminal.js';

export interface ReplayStyle {
  full?: boolean;
  outline?: boolean;
}

type Pieces = Exclude<Line, string>;
type Call = NonNullable<Step['tool_calls']>[number];
type Result = NonNullable<Step['observation']>['results'][number];
/** How much of one message or output is shown. */
type SizeLimit = { lines: number; chars: number };

const SHORT_LIMIT: SizeLimit = { lines: 14, chars: 400 };
const LONG_LIMIT: SizeLimit = { lines: 120, chars: 2000 };
const NO_LIMIT: SizeLimit = { lines: Number.POSITIVE_INFINITY, chars: Number.POSITIVE_INFINITY };
const STEPS_AROUND = 2;
const OUTLINE_CHARS = 100;
const INLINE_CHARS = 80;
const MARGIN = '      ';
/** What the shell tools of the agents that ahe reads call their one argument. */
const COMMAND_KEYS = ['command', 'cmd', 'keystrokes'];
const STATUS_TONES = { pass: 'green', fail: 'red', error: 'yellow', unscored: 'dim' } as const;

const toned = (tone: Tone, text: string) => ({ text, tone });
const indent = (margin: Pieces[number], lines: readonly Pieces[]) => lines.map((line): Pieces => [margin, ...line]);

export function renderReplay(replay: Replay, { full, outline }: ReplayStyle): Line[] {
  const { trajectory, step, verifier_output: log = '' } = replay;
  const printer = new TracePrinter(full ? NO_LIMIT : step === undefined ? SHORT_LIMIT : LONG_LIMIT, outline);
  const steps = step === undefined ? printer.trace(trajectory) : printer.around(trajectory, step);
  const showsLog = log.trim() !== '' && !outline && step === undefined;
  const verifier = showsLog
    ? indent(toned('dim', '  │ '), printer.block(log, undefined, full ? NO_LIMIT : LONG_LIMIT))
    : [];
  return [
    ...renderHead(replay),
    '',
    ...steps,
    ...(outline || step !== undefined ? [''] : []),
    ...renderEnding(replay),
    ...(showsLog ? ['', [toned('bold', 'Verifier output')], ...verifier] : []),
    ...(step !== undefined && !outline
      ? [[toned('dim', 'Without #step, the whole trace is shown, and any verifier output.')]]
      : []),
    ...(printer.hasShortened ? [[toned('dim', '--full shows what was left out.')]] : []),
  ];
}

function renderHead(replay: Replay): Line[] {
  const { trace, found_in, also_in = [], result, trajectory } = replay;
  const { agent, steps } = trajectory;
  const usage = usageOfReplay(replay);
  const facts = [
    result && `task ${result.task}`,
    `agent ${agent.name}`,
    agent.model_name && `model ${agent.model_name}`,
    count(steps.length, 'step'),
    totalTokens(usage) > 0 && describeUsage(usage),
  ];
  const others = listSome(also_in.map((dir) => shellWord(displayPath(dir))));
  return [
    [toned('bold', oneLine(trace)), found_in ? ` in ${displayPath(found_in)}` : ''],
    oneLine(facts.filter(Boolean).join(' · '), 400),
    ...(others ? [[toned('yellow', `The same link is in ${others}. --run chooses.`)]] : []),
  ];
}

function renderEnding({ result, trajectory }: Replay): Line[] {
  const ending = endingOf(trajectory) ?? result?.ending?.replaceAll('_', ' ');
  const reason = result?.reason ? `: ${oneLine(result.reason, 400)}` : '';
  return [
    [toned('bold', 'Ended   '), ending ?? 'the trace does not say how'],
    ...(result ? [[toned('bold', 'Result  '), toned(STATUS_TONES[result.status], result.status), reason]] : []),
  ];
}

function endingOf({ extra: { ending, ending_detail: detail } = {} }: Trajectory): string | undefined {
  return ending && oneLine(`${ending.replaceAll('_', ' ')}${detail ? `: ${detail}` : ''}`, 400);
}

/** Whatever the trace says is set in from the margin, so that it cannot pass for a step or a result. */
class TracePrinter {
  hasShortened = false;
  readonly #shown = new Set<Trajectory>();

  constructor(
    private readonly room: SizeLimit,
    private readonly isOutline = false,
  ) {}

  trace(trace: Trajectory): Pieces[] {
    const steps = trace.steps.flatMap((step) => [...this.#step(trace, step), ...(this.isOutline ? [] : [[]])]);
    // Some formats do not say which call started a sub-agent.
    return [...steps, ...(trace.subagent_trajectories ?? []).flatMap((each) => this.#subAgent(each))];
  }

  around(trace: Trajectory, id: number): Pieces[] {
    const reach = this.isOutline ? trace.steps.length : STEPS_AROUND;
    const gap = (steps: number, where: string) =>
      steps > 0 ? [[toned('dim', `${MARGIN}… ${count(steps, `${where} step`)}`)]] : [];
    const near = trace.steps.flatMap((step, index): Pieces[] => {
      if (index + 1 === id) return this.#step(trace, step, '▶');
      return Math.abs(index + 1 - id) <= reach ? [outlineOf(step)] : [];
    });
    return [...gap(id - 1 - reach, 'earlier'), ...near, ...gap(trace.steps.length - id - reach, 'later')];
  }

  /** Keeps both ends of a long text: the start says what it is, and the end says how it went. */
  block(text: string, tone?: Tone, room = this.room): Pieces[] {
    const lines = text.trimEnd().replace(/^\n+/, '').split('\n');
    const show = (line: string): Pieces => {
      const kept = line.slice(0, room.chars).toWellFormed();
      const rest = line.length - kept.length;
      return [tone ? toned(tone, kept) : kept, ...(rest > 0 ? [this.#leftOut(rest, 'character')] : [])];
    };
    if (lines.length <= room.lines + 1) return lines.map(show);
    const half = room.lines / 2;
    const gap = [this.#leftOut(lines.length - room.lines, 'line')];
    return [...lines.slice(0, half).map(show), gap, ...lines.slice(-half).map(show)];
  }

  #leftOut(amount: number, noun: string) {
    this.hasShortened = true;
    return toned('dim', `… ${count(amount, `more ${noun}`)}`);
  }

  #step(trace: Trajectory, step: Step, marker = ' '): Pieces[] {
    const { tool_calls: calls = [], observation: { results = [] } = {} } = step;
    const subAgents = (result: Result) => subAgentTracesOf(trace, result).flatMap((each) => this.#subAgent(each));
    if (this.isOutline) return [outlineOf(step, marker), ...indent(MARGIN, results.flatMap(subAgents))];

    const output = (result: Result) => [...subAgents(result), ...this.#result(result)];
    const answers = (call: Call) => results.filter(({ source_call_id: id }) => id === call.tool_call_id);
    const unmatched = results.filter(
      ({ source_call_id: id }) => !calls.some(({ tool_call_id }) => tool_call_id === id),
    );
    const body = [
      ...(step.reasoning_content?.trim() ? this.block(`(thinking) ${step.reasoning_content.trim()}`, 'dim') : []),
      ...(step.message.trim() ? this.block(step.message, step.source === 'system' ? 'dim' : undefined) : []),
      ...calls.flatMap((call) => [
        ...this.#call(call),
        ...answers(call).flatMap(output),
        ...(answers(call).length + unmatched.length === 0 ? [[toned('dim', '└ no result')]] : []),
      ]),
      ...unmatched.flatMap(output),
      ...(step.extra?.interventions ?? []).flatMap((note) => this.block(`! middleware: ${note}`, 'yellow')),
    ];
    const elapsedMs = Date.parse(step.timestamp ?? '') - Date.parse(trace.steps[0]?.timestamp ?? '');
    const time = elapsedMs >= 1000 ? [toned('dim', `  at ${formatDuration(elapsedMs)}`)] : [];
    return [[...titleOf(step, marker), ...time], ...indent(MARGIN, body)];
  }

  #call(call: Call): Pieces[] {
    const name = toned('bold', oneLine(call.function_name, INLINE_CHARS));
    const malformed = call.extra?.malformed_arguments;
    if (malformed !== undefined)
      return [[name, toned('red', ' with malformed arguments')], ...indent('  ', this.block(malformed))];
    const { command, others } = argumentsOf(call);
    const isShort = ([, value]: [string, string]) => value.length <= INLINE_CHARS && !value.includes('\n');
    const inline = others.filter(isShort).map(([key, value]) => `${key}: ${value}`);
    const long = others
      .filter((each) => !isShort(each))
      .flatMap(([key, value]) => [[toned('dim', `  ${key}:`)], ...indent('    ', this.block(value))]);
    if (command === undefined) return [[name, inline.length > 0 ? `  ${inline.join(', ')}` : ''], ...long];
    return [
      ...this.block(command, 'bold').map((line, index): Pieces => [toned('green', index === 0 ? '$ ' : '  '), ...line]),
      ...(inline.length > 0 ? [[toned('dim', `  ${inline.join(', ')}`)]] : []),
      ...long,
    ];
  }

  #result({ content, extra: { is_error: isError, duration_ms: ms = 0, images = [] } = {} }: Result): Pieces[] {
    const tone = isError ? 'red' : 'dim';
    const isEmpty = content.trim() === '';
    const notes = [
      isError && 'error',
      isEmpty && images.length === 0 && 'no output',
      ...images.map((image) => `image ${oneLine(image, INLINE_CHARS)}`),
      ms >= 1000 && `took ${formatDuration(ms)}`,
    ].filter(Boolean);
    return [
      ...(isEmpty ? [] : indent(toned(tone, '│ '), this.block(content))),
      ...(notes.length > 0 ? [[toned(tone, `└ ${notes.join(', ')}`)]] : []),
    ];
  }

  #subAgent(trace: Trajectory): Pieces[] {
    if (this.#shown.has(trace)) return [];
    this.#shown.add(trace);
    const ending = endingOf(trace);
    return [
      [toned('yellow', `┌ sub-agent ${oneLine(trace.agent.name, INLINE_CHARS)}, ${count(trace.steps.length, 'step')}`)],
      ...indent(toned('yellow', '┆'), this.trace(trace)),
      [toned('yellow', `└ sub-agent ended${ending ? `: ${ending}` : ''}`)],
    ];
  }
}

function titleOf({ step_id: id, source, extra }: Step, marker: string): Pieces {
  const author = extra?.middleware
    ? toned('yellow', `middleware ${oneLine(extra.middleware, INLINE_CHARS)}`)
    : toned(source === 'system' ? 'dim' : 'bold', source);
  return [toned('yellow', marker), toned('bold', `${String(id).padStart(3)}  `), author];
}

function outlineOf(step: Step, marker = ' '): Pieces {
  const { tool_calls: calls = [], observation: { results = [] } = {}, extra } = step;
  const actions = calls.map((call) => {
    const { command, others } = argumentsOf(call);
    return command === undefined ? [call.function_name, ...others.map(([, value]) => value)].join(' ') : `$ ${command}`;
  });
  const summary = actions.join('; ') || step.message || step.reasoning_content || results[0]?.content || '';
  return [
    ...titleOf(step, marker),
    `  ${oneLine(summary, OUTLINE_CHARS)}`,
    ...(results.some((result) => result.extra?.is_error) ? [toned('red', '  [error]')] : []),
    ...(extra?.interventions?.length ? [toned('yellow', '  [middleware]')] : []),
  ];
}

function argumentsOf(call: Call): { command?: string; others: [string, string][] } {
  const entries = Object.entries(call.arguments);
  // An editor's `command` is a word such as "view", and comes with a path.
  const found = 'path' in call.arguments ? undefined : entries.find(([key]) => COMMAND_KEYS.includes(key));
  const command = commandLine(found?.[1]);
  const others = entries.filter((entry) => command === undefined || entry !== found);
  return {
    command,
    others: others.map(([key, value]) => [
      oneLine(key, INLINE_CHARS),
      typeof value === 'string' ? value : JSON.stringify(value),
    ]),
  };
}

function commandLine(value: unknown): string | undefined {
  if (typeof value === 'string') return value;
  if (!Array.isArray(value) || !value.every((word) => typeof word === 'string')) return undefined;
  const isScript = value.length === 3 && /sh$/.test(value[0] ?? '') && /^-l?c$/.test(value[1] ?? '');
  return isScript ? value[2] : value.map(shellWord).join(' ');
}
