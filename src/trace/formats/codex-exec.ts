import { asObject, asObjects, asString, type JsonObject } from '../../support/formats/lenient-json.js';
import { appendStepText, TraceBuilder, withExitCode } from '../builder/builder.js';
import { addMetrics } from '../builder/totals.js';
import { contentAsText, readMetrics, type StepMetrics } from '../builder/values.js';
import type { Step, Trajectory } from '../trace.js';
import type { TraceFormat } from './format.js';

const SHELL_WRAPPER = /^\S*\b(?:ba|z)?sh -l?c (.*)$/s;

/** What `codex exec --json` prints. It has no prompt, no times, and tokens only for a whole turn. */
export const codexExec: TraceFormat = {
  name: 'codex-exec',
  title: 'Codex',
  isStream: true,
  recognises(value) {
    const { type, thread_id, item } = asObject(value);
    return type === 'thread.started' ? thread_id !== undefined : type === 'item.completed' && item !== undefined;
  },
  read: (rows) => readCodexExec(asObjects(rows)),
  sessionOf: (values) => ({
    id: asString(asObjects(values).find((row) => row.thread_id)?.thread_id),
    hasRunningTotals: true,
  }),
};

function readCodexExec(rows: readonly JsonObject[]): Trajectory {
  const trace = new TraceBuilder();
  const totals = new Map<unknown, StepMetrics>();
  const running = new Map<unknown, string>();
  let spent: StepMetrics = {};
  let [thread, reply]: [unknown?, Step?] = [];
  for (const row of rows) {
    const item = asObject(row.item);
    const [isDone, call] = [row.type === 'item.completed', callOf(item)];
    if (row.type === 'thread.started') {
      thread = row.thread_id;
      // A thread that is resumed counts on from where it was.
      spent = {};
    } else if (row.type === 'turn.completed') {
      spent = addMetrics(spent, readMetrics(row.usage));
      totals.set(thread, spent);
    } else if (row.type === 'turn.failed') trace.addStep('system', contentAsText(asObject(row.error).message));
    else if (isDone && (item.type === 'agent_message' || item.type === 'reasoning')) {
      reply ??= trace.addStep('agent', '');
      appendStepText(reply, item.type === 'reasoning' ? 'reasoning_content' : 'message', contentAsText(item.text));
    } else if (call) {
      if (!running.has(item.id)) {
        reply ??= trace.addStep('agent', '');
        running.set(item.id, trace.addCall(reply, undefined, ...call).tool_call_id);
      }
      if (!isDone) continue;
      trace.addResult(running.get(item.id), outputOf(item), {
        is_error: /failed|declined/.test(contentAsText(item.status)) || Boolean(item.exit_code),
      });
      running.delete(item.id);
      reply = undefined;
    }
    if (String(row.type).startsWith('turn.')) reply = undefined;
  }
  return trace.finish({
    name: 'codex',
    session: asString(thread),
    stated: [...totals.values()].reduce(addMetrics, {}),
  });
}

function callOf(item: JsonObject): [name: string, given: unknown] | undefined {
  switch (item.type) {
    case 'command_execution':
      return ['shell', { command: withoutShellWrapper(contentAsText(item.command)) }];
    case 'file_change': {
      const paths = asObjects(item.changes).map(({ path }) => `*** Update File: ${contentAsText(path)}`);
      return ['apply_patch', { input: ['*** Begin Patch', ...paths, '*** End Patch'].join('\n') }];
    }
    case 'mcp_tool_call':
      return [`mcp__${contentAsText(item.server)}__${contentAsText(item.tool)}`, item.arguments];
    case 'collab_tool_call':
      return [contentAsText(item.tool), { prompt: item.prompt, ids: item.receiver_thread_ids }];
    case 'web_search':
      return ['web_search', { query: item.query }];
    default:
      return undefined;
  }
}

function outputOf({ aggregated_output, exit_code, result, error, status }: JsonObject): string {
  const output = contentAsText(aggregated_output ?? asObject(error).message ?? asObject(result).content ?? status);
  return withExitCode(output, exit_code);
}

/** Codex prints a command as the quoted argument of the shell that ran it. */
function withoutShellWrapper(command: string): string {
  const quoted = SHELL_WRAPPER.exec(command)?.[1];
  if (quoted === undefined) return command;
  return quoted.replace(
    /'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)/gs,
    (_, single, double, escaped) => single ?? escaped ?? double.replace(/\\(["\\$`])/g, '$1'),
  );
}
