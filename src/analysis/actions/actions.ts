// Puts the tool calls of any agent in the same terms: what each did, which files it wrote and whether it failed.

import { shellWord } from '../../support/text/text.js';
import { parseSweAgentAction, SWE_AGENT_TOOL_ERROR } from '../../trace/swe-agent-actions.js';
import type { Step } from '../../trace/trace.js';
import { commandsInCode } from './code-mode.js';
import { splitScreenByCommand } from './screen.js';
import { type ActionBehaviour, type ActionEffect, patchedFiles, scriptBehaviour } from './shell.js';
import { timeoutNoticeIn, unwrapToolOutput } from './tool-output.js';

/** A tool call and its result, in the same terms whichever agent made it. */
export interface TraceAction extends ActionBehaviour {
  step: number;
  tool: string;
  arguments: Record<string, unknown>;
  command?: string;
  /** The command, or else the tool and its file. */
  label: string;
  output: string;
  /** The trace holds the output as JSON. */
  isEscaped?: boolean;
  /** The words that say that the command was stopped at its time limit. */
  timeoutNotice?: string;
  isAnswered: boolean;
  /** Unknown where the trace has neither an error flag nor an exit code. */
  isError?: boolean;
  durationMs?: number;
}

type Call = NonNullable<Step['tool_calls']>[number];

const EDGE_CHARS = 1500;
const FINISHING_TOOL = /^(finish|submit|mark_task_complete|complete_task|task_complete|attempt_completion)$/;
/** mini-swe-agent has no tool to finish with. Its model prints one of these words. */
const FINISHING_COMMAND = /\b(echo|printf) +["']?(COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT|MINI_SWE_AGENT_FINAL_OUTPUT)/;
/** Their `command` says which of their operations is wanted. */
const NO_SHELL = /edit|patch|tracker|delegate|memory/i;
const TOOL_EFFECTS: [RegExp, ActionEffect][] = [
  [FINISHING_TOOL, 'plan'],
  [/todo|^task_?(create|update|list|get|tracker)$|plan|^think|memory/i, 'plan'],
  [/^(tracker_\w+|update_topic|ask_user|question|request_condensation)$/, 'plan'],
  [/^(task|bash)_?output$|^write_stdin$|^background|wait/i, 'wait'],
  [/write|edit|replace|patch|create|insert|append/i, 'edit'],
  [/read|view|glob|grep|search|find|list|^ls$|fetch|skill/i, 'look'],
  [/^(open|goto|scroll_(up|down)|set_cursors|filemap|lsp|codebase_investigator|get_internal_docs)$/, 'look'],
];
const COSMETIC_ARGUMENT =
  /^(description|explanation|justification|thought|summary|security_risk|duration|timeout\w*|yield_time_ms|max_output_tokens)$/;
const EXIT_CODE =
  /^(?:\[exit code |Exit [Cc]ode:? |Process exited with code |\[(?:The c|C)ommand (?:completed|finished) with exit code |<returncode>)(-?\d+)|"exit_code": ?(\d+)/m;
const REFUSED_EDIT =
  /^(error\b|<tool_use_error>|apply_patch verification failed|Failed to edit|Could not find oldString|oldString not found|Found multiple matches for oldString|No changes to apply|You must read (the )?file)/i;

export function traceActions(steps: readonly Step[]): TraceAction[] {
  const actions: TraceAction[] = [];
  for (const { step_id: step, tool_calls = [], observation } of steps) {
    const calls = tool_calls.map(normalizeCall);
    const results = observation?.results ?? [];
    // A terminal agent gets one screen for all the keys that it sent in a step.
    const screen = results.find(({ source_call_id }) => source_call_id === undefined);
    const resultOf = (call: Call) => results.find(({ source_call_id }) => source_call_id === call.tool_call_id);
    const typed = screen ? calls.filter((call) => !resultOf(call) && commandOf(call) !== undefined) : [];
    const shares = screen
      ? splitScreenByCommand(
          typed.map((call) => commandOf(call) ?? ''),
          screen.content,
        )
      : [];
    for (const call of calls) {
      const own = resultOf(call);
      const share = shares[typed.indexOf(call)];
      // An exit code that comes with a screen is the last command's.
      const result = own ?? (call === typed.at(-1) ? screen : undefined);
      const { function_name: tool, arguments: args } = call;
      const command = commandOf(call);
      const { output, isEscaped, isError } = unwrapToolOutput(
        tool,
        (own && ownOutput(call, own.content)) ?? share ?? '',
      );
      const { effect, writes, endsInEdit } = command === undefined ? toolBehaviour(call) : commandBehaviour(command);
      const isFailure = result?.extra?.is_error ?? isError ?? statedFailure(output, effect, command);
      // A command that ended well may have printed a log that holds such words.
      const mayBeQuoting = command === undefined || isFailure === false;
      const timeoutNotice = mayBeQuoting ? undefined : timeoutNoticeIn(output);
      actions.push({
        step,
        tool,
        arguments: args,
        command,
        label: command ?? `${tool} ${writes[0] ?? pathOf(call) ?? ''}`.trim(),
        effect,
        writes,
        endsInEdit,
        output,
        isEscaped,
        timeoutNotice,
        isAnswered: Boolean(own ?? screen),
        isError: timeoutNotice ? true : isFailure,
        durationMs: result?.extra?.duration_ms,
      });
    }
  }
  return actions;
}

/** A terminal may still show what an earlier command printed. */
function ownOutput({ arguments: { keystrokes } }: Call, content: string): string | undefined {
  return typeof keystrokes === 'string' ? splitScreenByCommand([keystrokes.trim()], content)[0] : content;
}

export function isFinishing(call: Call): boolean {
  return FINISHING_TOOL.test(normalizeCall(call).function_name) || FINISHING_COMMAND.test(commandOf(call) ?? '');
}

/** Harbor records each of SWE-agent's actions as the line that it typed. */
function normalizeCall(call: Call): Call {
  const { raw_action: action } = call.arguments;
  return typeof action === 'string' ? { ...call, ...parseSweAgentAction(action.trim()) } : call;
}

/** The files that it did change. A command that edits and then fails its tests has still edited. */
export function filesChanged({ writes, effect, isError }: TraceAction): readonly string[] {
  return isError && effect === 'edit' ? [] : writes;
}

/** Equal for two calls that ask for the same thing. */
export function actionSignature({ command, tool, arguments: args }: TraceAction): string {
  if (command !== undefined) return command;
  const names = Object.keys(args).filter((name) => !COSMETIC_ARGUMENT.test(name));
  return `${tool} ${JSON.stringify(names.sort().map((name) => [name, args[name]]))}`;
}

/** Whole lines from both ends of an output, where tools say how a call went. The middle is never searched. */
export function outputEdges(output: string): string {
  if (output.length <= 2 * EDGE_CHARS) return output;
  const head = output.slice(0, EDGE_CHARS / 5);
  return `${head.slice(0, head.lastIndexOf('\n') + 1)}${outputTail(output)}`;
}

export function outputTail(text: string, chars = EDGE_CHARS): string {
  if (text.length <= chars) return text;
  const start = text.indexOf('\n', text.length - chars);
  return start < 0 ? '' : text.slice(start + 1);
}

function commandOf({ function_name: tool, arguments: args }: Call): string | undefined {
  if (tool === 'exec' && typeof args.input === 'string') return commandsInCode(args.input);
  const given = args.command ?? args.cmd ?? args.keystrokes;
  if (Array.isArray(given))
    return (/^-\w*c$/.test(String(given[1])) ? String(given[2]) : given.map(String).map(shellWord).join(' ')).trim();
  return typeof given === 'string' && !NO_SHELL.test(tool) ? given.trim() : undefined;
}

function commandBehaviour(command: string): ActionBehaviour {
  const isKeyPress = /^(C-\w|\w?)$/.test(command);
  if (isKeyPress) return { effect: 'wait', writes: [], endsInEdit: false };
  const behaviour = scriptBehaviour(command);
  // Staging the work to hand it in is a part of finishing.
  const isOnlyFinishing = ['look', 'other_change'].includes(behaviour.effect) && FINISHING_COMMAND.test(command);
  return isOnlyFinishing ? { ...behaviour, effect: 'plan' } : behaviour;
}

/** A tool that is not known may well be one that tries the work out. */
function toolBehaviour(call: Call): ActionBehaviour {
  const { function_name: tool, arguments: args } = call;
  const effect = args.command === 'view' ? 'look' : (TOOL_EFFECTS.find(([name]) => name.test(tool))?.[1] ?? 'run');
  if (effect !== 'edit') return { effect, writes: [], endsInEdit: false };
  const path = pathOf(call);
  const writes = path ? [path] : Object.values(args).flatMap((value) => patchedFiles(String(value)));
  return { effect: writes.length > 0 ? 'edit' : 'run', writes, endsInEdit: writes.length > 0 };
}

function pathOf({ arguments: args }: Call): string | undefined {
  const path = args.path ?? args.file_path ?? args.filePath ?? args.absolute_path ?? args.notebook_path;
  return typeof path === 'string' ? path : undefined;
}

function statedFailure(output: string, effect: ActionEffect, command?: string): boolean | undefined {
  if (command === undefined)
    return effect === 'edit' ? REFUSED_EDIT.test(output) || SWE_AGENT_TOOL_ERROR.test(output) : undefined;
  const code = EXIT_CODE.exec(outputEdges(output));
  return code ? Number(code[1] ?? code[2]) !== 0 : undefined;
}
