// A call's own words may not say what a finding is about: it may be a long script, or a wait for an earlier command.

import path from 'node:path';
import type { TraceAction } from './actions.js';
import { isRun, type ScriptCommand, scriptCommands } from './shell.js';

/** A longer command would be cut short in a finding, perhaps before the part that matters. */
const WHOLE_COMMAND_CHARS = 160;
const JOB_ARGUMENTS = ['bash_id', 'shell_id', 'task_id', 'session_id', 'id'];
const DESCRIPTIVE_ARGUMENTS = ['description', 'pattern', 'query', 'url', 'prompt'];
const TRACEBACK_FILE = /^ {2}File "([^"]+)"/gm;

/** The same call, labelled with what it ran. Of a long script, that leaves out the files that it wrote or showed. */
export function withShortLabel(action: TraceAction): TraceAction {
  const { command, label, tool, arguments: args } = action;
  if (command === undefined) {
    const about =
      label === tool && DESCRIPTIVE_ARGUMENTS.map((name) => args[name]).find((each) => typeof each === 'string');
    return about ? { ...action, label: `${tool} ${about}` } : action;
  }
  if (command.length <= WHOLE_COMMAND_CHARS && !command.includes('\n')) return action;
  const parts = scriptCommands(command);
  const runs = parts.filter(({ effect }) => isRun(effect));
  return narrowToCommands(
    action,
    runs.length > 0 ? runs : parts.filter(({ effect }) => effect === 'other_change' || effect === 'wait'),
  );
}

/** Of several programs in one command, those that the failure can be from. */
export function withFailureLabel(action: TraceAction, isOfTests: boolean): TraceAction {
  const runs = scriptCommands(action.command ?? '').filter(({ effect }) => isRun(effect));
  if (runs.length < 2) return withShortLabel(action);
  const traceback = action.output.slice(action.output.lastIndexOf('Traceback (most recent call last)'));
  const [script] = [...traceback.matchAll(TRACEBACK_FILE)].map(([, file = '']) => path.posix.basename(file));
  const blamed = runs.filter(({ effect, words }) =>
    isOfTests ? effect === 'test' : words.some((word) => path.posix.basename(word) === script),
  );
  return blamed.length > 0 ? narrowToCommands(action, blamed) : withShortLabel(action);
}

export function withEditLabel(action: TraceAction, file: string): TraceAction {
  const part = scriptCommands(action.command ?? '').findLast(({ writes }) => writes.includes(file));
  return narrowToCommands(action, part ? [part] : []);
}

/** The command that a call waits for or sends keys to, or else the call itself. */
export function awaitedAction(action: TraceAction, actions: readonly TraceAction[]): TraceAction {
  if (action.effect !== 'wait') return action;
  const earlier = actions
    .slice(0, actions.indexOf(action))
    .filter(({ command, effect }) => command && effect !== 'wait');
  if (action.command !== undefined) return (action.command.includes(' ') ? undefined : earlier.at(-1)) ?? action;
  const job = JOB_ARGUMENTS.map((name) => action.arguments[name]).find((id) => /^[\w-]+$/.test(String(id ?? '')));
  const announcement = new RegExp(`\\b(?:ID|id|job):? ${job}\\b`);
  return (job !== undefined && earlier.findLast(({ output }) => announcement.test(output.slice(0, 500)))) || action;
}

/** Its `command` is what gets quoted, and so has to be one stretch of the original. */
function narrowToCommands(action: TraceAction, parts: readonly ScriptCommand[]): TraceAction {
  const [first] = parts;
  if (!first) return action;
  const label = [...new Set(parts.map(({ text }) => text))].join('; ');
  return { ...action, label, command: Array.isArray(action.arguments.command) ? action.command : first.text };
}
