import path from 'node:path';
import type { Step } from '../../trace/trace.js';
import { actionSignature, filesChanged, isFinishing, type TraceAction } from '../actions/actions.js';
import { errorLine, failedTestsLine, failureLine } from '../actions/failure.js';
import { withEditLabel, withFailureLabel } from '../actions/labels.js';
import { type ActionEffect, filesWrittenAfterLastRun, isRun, scriptCommands } from '../actions/shell.js';
import type { RawFinding } from './raw-finding.js';

const NEEDS_NO_CHECK = /^\/(var\/)?tmp\/|\.(md|mdx|rst|txt|adoc)$|(^|\/)(README|LICENSE|CHANGELOG|\.gitignore)$/i;
const CODE = /\.(py|[cm]?[jt]sx?|go|rs|c|cc|cpp|h|hpp|java|kt|cs|rb|php|pl|sh|lua|swift|scala|hs|ml|r|sql)$/i;
const MENTIONS_FAILURE =
  /\b(fail(s|ed|ing|ures?)?|unable|(could|did|can) ?not|(couldn|didn|can|wasn|isn)['’]t|pre-?existing|unrelated|not (installed|available)|denied|permissions?)\b/i;
const DENIES_FAILURE = /\b(fix(ed|es)?|resolved|no|0|without|previously|were|was)( \w+){0,2} fail\w*/gi;

/** What is wrong with the way that an agent ended its work, if it ended it by choice. */
export function finishingFaults(
  steps: readonly Step[],
  actions: readonly TraceAction[],
  ending?: string,
): RawFinding[] {
  const last = steps.findLast(({ source }) => source === 'agent');
  if (!last) return [];
  const calls = last.tool_calls ?? [];
  const hasChosen = ending === undefined || ending === 'finished';
  if (!hasChosen || (calls.length > 0 && !calls.some(isFinishing))) return [];
  const finalReply = `${last.message} ${JSON.stringify(calls.map((call) => call.arguments))}`;
  const ignored = MENTIONS_FAILURE.test(finalReply.replace(DENIES_FAILURE, ''))
    ? []
    : [...failedLastRun(actions), ...unretriedEdit(actions)];
  return [...unverifiedEdit(actions, last.step_id), ...ignored];
}

function unverifiedEdit(actions: readonly TraceAction[], finish: number): RawFinding[] {
  const readBack: string[] = [];
  for (const action of actions.toReversed()) {
    const isRead = (file: string) => !CODE.test(file) && readBack.some((label) => label.includes(path.basename(file)));
    const edited = action.endsInEdit ? untriedFiles(action) : [];
    const file = edited.findLast((each) => !NEEDS_NO_CHECK.test(each) && !isRead(each) && !readsBack(action, each));
    if (file) {
      const detail = `It finished at step ${finish}, having run nothing since this edit of ${file}`;
      return [{ kind: 'unverified_finish', step: action.step, detail, action: withEditLabel(action, file) }];
    }
    if (isRun(action.effect)) break;
    if (action.effect === 'look') readBack.push(action.label);
  }
  return [];
}

function untriedFiles(action: TraceAction): readonly string[] {
  const changed = filesChanged(action);
  return action.command === undefined || changed.length === 0
    ? changed
    : filesWrittenAfterLastRun(scriptCommands(action.command));
}

/** One command may both write a data file and show it. */
function readsBack({ command = '' }: TraceAction, file: string): boolean {
  return !CODE.test(file) && command.includes(`cat ${file}`);
}

/** The calls of one step are all made before any result is seen, so each of them counts as last. */
function failedLastRun(actions: readonly TraceAction[]): RawFinding[] {
  const working = actions.filter(
    ({ effect, label }) => effect !== 'plan' && effect !== 'look' && !isCommit(effect, label),
  );
  const lastStep = working.filter(({ step }) => step === working.at(-1)?.step);
  const runAgain = new Set<string>();
  for (const action of lastStep.toReversed()) {
    // What came before an edit or another change may have been fixed by it.
    if (action.endsInEdit || !isRun(action.effect)) break;
    const line = failureLine(action);
    // The exit code of a list or a pipe may be that of another of its commands, such as a grep that found nothing.
    const hasTestFailed = action.effect === 'test' && action.isError && !/[|;\n]/.test(action.label);
    if ((line || hasTestFailed) && !runAgain.has(actionSignature(action))) {
      const failed = withFailureLabel(action, failedTestsLine(action) !== undefined);
      const detail = `It finished without a word on the failure of its last run: ${failed.label}`;
      return [{ kind: 'ignored_error', step: action.step, detail, line: line ?? errorLine(action), action: failed }];
    }
    if (action.writes.length > 0) break;
    runAgain.add(actionSignature(action));
  }
  return [];
}

function isCommit(effect: ActionEffect, command: string): boolean {
  if (effect !== 'other_change') return false;
  return scriptCommands(command).every((part) => part.effect === 'look' || /^git (add|commit|push)\b/.test(part.text));
}

function unretriedEdit(actions: readonly TraceAction[]): RawFinding[] {
  const index = actions.findLastIndex(({ effect, isError, command }) => effect === 'edit' && isError && !command);
  const action = actions[index];
  const file = action?.writes[0];
  if (!action || !file) return [];
  // Any later look at the file, or any run that passed, may have shown that the edit was not needed.
  const isFollowedUp = (later: TraceAction) =>
    [later.label, ...later.writes].some((text) => text.includes(path.basename(file))) ||
    (isRun(later.effect) && !later.isError);
  if (actions.slice(index + 1).some(isFollowedUp)) return [];
  const detail = `It finished without retrying or mentioning this failed edit of ${file}`;
  return [{ kind: 'ignored_error', step: action.step, detail, line: errorLine(action), action }];
}
