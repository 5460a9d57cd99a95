import { outputEdges, outputTail, type TraceAction } from '../actions/actions.js';
import { exceptionIn } from '../actions/failure.js';
import { awaitedAction, withShortLabel } from '../actions/labels.js';
import { scriptCommands } from '../actions/shell.js';
import type { RawFinding } from './raw-finding.js';

const FLOOD_CHARS = 40_000;
/** A file that is read on purpose may well be long. */
const FILE_FLOOD_CHARS = 100_000;
/** The outermost frame of a Python traceback, less those of the code that loads a tool. */
const OUTER_FRAME = /^ {2}File "(?!<|[^"]*\/runpy\.py")([^"]+)", line \d+/m;
const TOOL_SYNTAX = /^\S*\/tools\/\S+\.sh: line \d+: (?:syntax error|\S+: (?:unbound variable|command not found)).*/m;
const TOOL_RUNTIME_ERROR =
  /^(?:Error (?:executing|calling) tool\b|Tool (?:'\S+' )?execution failed|MCP error -32603).*/;

/** The largest first. */
export function oversizedOutputs(actions: readonly TraceAction[]): RawFinding[] {
  const limitOf = ({ command, tool }: TraceAction) =>
    command === undefined && /read|view|edit/i.test(tool) ? FILE_FLOOD_CHARS : FLOOD_CHARS;
  // What an agent prints as it hands in its work is never sent to the model.
  return actions
    .filter(({ effect }) => effect !== 'plan')
    .filter((action) => action.output.length >= FLOOD_CHARS && action.output.length >= limitOf(action))
    .sort((a, b) => b.output.length - a.output.length)
    .map((action) => ({
      kind: 'flooded_context',
      step: action.step,
      detail: `About ${Math.round(action.output.length / 1000)},000 characters came from: ${sourceOf(awaitedAction(action, actions))}`,
      action,
    }));
}

/** Any part of a script may have printed it, but not a file that the script wrote. */
function sourceOf(action: TraceAction): string {
  const printing =
    action.writes.length > 0 ? scriptCommands(action.command ?? '').filter(({ writes }) => writes.length === 0) : [];
  return printing.map(({ text }) => text).join('; ') || (action.command ?? withShortLabel(action).label);
}

/** A tool's own code failed, which is not the same as a command or a file that it was given failing. */
export function toolCrashes(actions: readonly TraceAction[]): RawFinding[] {
  return actions.flatMap((action) => {
    const { step, tool, isError, effect, output } = action;
    if (isError === false || (isError === undefined && effect === 'look')) return [];
    const line = TOOL_RUNTIME_ERROR.exec(output.slice(0, 2000))?.[0] ?? scriptCrash(action);
    return line ? { kind: 'tool_crash', step, detail: `The tool ${tool} crashed: ${line}`, line } : [];
  });
}

function scriptCrash({ tool, output, command }: TraceAction): string | undefined {
  if (!output.slice(-200).includes(`[${tool} exited with code `) || command?.includes('tools/')) return undefined;
  const tail = outputTail(output, 8000);
  const isInTool = OUTER_FRAME.exec(tail)?.[1]?.includes('/tools/');
  return isInTool ? exceptionIn(tail) : TOOL_SYNTAX.exec(outputEdges(output))?.[0];
}
