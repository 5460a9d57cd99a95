import type { Step } from '../../trace/trace.js';
import { actionSignature, filesChanged, outputEdges, type TraceAction } from '../actions/actions.js';
import { errorLine, hasFailed } from '../actions/failure.js';
import { withShortLabel } from '../actions/labels.js';
import { isRun } from '../actions/shell.js';
import type { RawFinding } from './raw-finding.js';

const FAILING_REPEATS = 3;
const IDLE_REPEATS = 4;
const FAILED_EDITS = 5;
const ROUTINE_COMMAND = /^(cd \S+|clear|pwd)$/;
const VARIES_BY_RUN = /\b\d+(\.\d+)? ?(ms|s|seconds)\b|^Chunk ID: \w+|"duration_seconds": ?[\d.]+/gm;

/** The same call with the same result, while nothing happened that could have changed it. */
export function repeatedCommands(steps: readonly Step[], actions: readonly TraceAction[]): RawFinding[] {
  // A person may ask for the same thing again, or have changed something meanwhile.
  const stepsAfterUserMessage = new Set(
    steps.flatMap((step, index) => {
      const before = steps[index - 1];
      return before?.source === 'user' && !before.extra?.middleware && !steps[index - 2]?.tool_calls
        ? step.step_id
        : [];
    }),
  );
  const tried = new Set<string>();
  const streaks = new Map<string, TraceAction[]>();
  const loops: TraceAction[][] = [];
  for (const action of actions) {
    if (stepsAfterUserMessage.has(action.step)) streaks.clear();
    if (action.effect === 'plan') continue;
    if (action.effect === 'wait' || filesChanged(action).length > 0 || /\bsleep \d/.test(action.label)) {
      streaks.clear();
      continue;
    }
    const signature = actionSignature(action);
    if (action.effect !== 'look' && !tried.has(signature)) streaks.clear();
    tried.add(signature);
    if (!(action.output || action.isError) || ROUTINE_COMMAND.test(action.label)) continue;
    const earlier = streaks.get(signature) ?? [];
    const streak = earlier[0] && isSameResult(earlier[0], action) ? earlier : [];
    streaks.set(signature, streak);
    if (streak.at(-1)?.step === action.step) continue;
    streak.push(action);
    if (streak.length >= FAILING_REPEATS && streak.length === repeatsAllowed(action)) loops.push(streak);
  }
  return loops.flatMap((streak) => {
    const [first] = streak;
    const action = streak.at(-1);
    if (!first || !action) return [];
    const outcome = hasFailed(action) ? 'failed the same way' : 'gave the same result';
    const detail = `This ${outcome} ${streak.length} times from step ${first.step}: ${withShortLabel(action).label}`;
    return { kind: 'repeated_command', step: action.step, detail, action: withShortLabel(action) };
  });
}

function repeatsAllowed(action: TraceAction): number {
  return hasFailed(action) ? FAILING_REPEATS : IDLE_REPEATS;
}

function isSameResult(a: TraceAction, b: TraceAction): boolean {
  const steady = ({ output }: TraceAction) => outputEdges(output).replace(VARIES_BY_RUN, '');
  return a.output === b.output || (a.isError === b.isError && steady(a) === steady(b));
}

/** One file edited again and again, with the next run failing each time. Edits between two runs count as one. */
export function repeatedEdits(actions: readonly TraceAction[]): RawFinding[] {
  const untried = new Set<string>();
  const failures = new Map<string, TraceAction[]>();
  const loops = new Map<string, TraceAction[]>();
  for (const action of actions) {
    for (const file of filesChanged(action)) untried.add(file.replace(/^\.\//, ''));
    if (!isRun(action.effect) || action.endsInEdit || (untried.size === 0 && failures.size === 0)) continue;
    const isFailure = hasFailed(action);
    // What failed has passed since, though not through an edit of that file.
    for (const [file, streak] of isFailure ? [] : failures)
      if (streak.length === 0 || streak.at(-1)?.label === action.label) failures.delete(file);
    for (const file of untried) {
      const streak = isFailure ? (failures.get(file) ?? []) : [];
      failures.set(file, streak);
      if (isFailure && streak.push(action) === FAILED_EDITS) loops.set(file, streak);
    }
    untried.clear();
  }
  return [...loops].flatMap(([file, streak]) => {
    const action = streak.at(-1);
    if (!action) return [];
    const detail = `${streak.length} times in a row from step ${streak[0]?.step}, the run after an edit of ${file} failed`;
    return {
      kind: 'repeated_edit',
      step: action.step,
      detail,
      line: errorLine(action),
      action: withShortLabel(action),
    };
  });
}
