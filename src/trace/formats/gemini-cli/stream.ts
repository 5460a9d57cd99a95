import { asCount, asObject, asObjects, asString, type JsonObject } from '../../../support/formats/lenient-json.js';
import { isRecord } from '../../../support/formats/schema.js';
import { TraceBuilder } from '../../builder/builder.js';
import { asTimestamp, contentAsText, millisecondsBetween, type StepMetrics } from '../../builder/values.js';
import type { Step, Trajectory } from '../../trace.js';
import type { TraceFormat } from '../format.js';

const ENDINGS = new Map<unknown, string>([['FatalTurnLimitedError', 'step_limit']]);

/** What `gemini --output-format stream-json` prints. It has no exit codes, and tokens only for the whole run. */
export const geminiStream: TraceFormat = {
  name: 'gemini-cli-stream',
  title: 'Gemini CLI',
  isStream: true,
  recognises: (row) =>
    isRecord(row) &&
    'timestamp' in row &&
    ((row.type === 'init' && 'session_id' in row) || (row.type === 'tool_use' && 'tool_id' in row)),
  read: (rows) => readRows(asObjects(rows)),
  sessionOf: (rows) => ({ id: asString(initRow(asObjects(rows)).session_id) }),
};

const initRow = (rows: JsonObject[]) => rows.find(({ type }) => type === 'init') ?? {};

function readRows(rows: JsonObject[]): Trajectory {
  const trace = new TraceBuilder();
  const calls = new Map<unknown, JsonObject>();
  let reply: Step | undefined;
  for (const row of rows) {
    const timestamp = asTimestamp(row.timestamp);
    if (row.type === 'tool_use' || row.role === 'assistant') {
      reply ??= trace.addStep('agent', '', timestamp);
      reply.message += contentAsText(row.content);
      if (row.type === 'tool_use') trace.addCall(reply, asString(row.tool_id), asString(row.tool_name), row.parameters);
      calls.set(row.tool_id, row);
      continue;
    }
    reply = undefined;
    if (row.type === 'tool_result') addResult(trace, row, calls.get(row.tool_id) ?? {});
    else if (row.type === 'message') trace.addStep('user', contentAsText(row.content), timestamp);
    else if (row.type === 'error' || row.error)
      trace.addStep('system', contentAsText(asObject(row.error ?? row).message), timestamp);
  }
  const results = rows.filter(({ type }) => type === 'result');
  const { type, message } = asObject(results.at(-1)?.error);
  const ending = results.at(-1)?.status === 'error' ? (ENDINGS.get(type) ?? 'error') : undefined;
  return trace.finish({
    name: 'gemini-cli',
    model: asString(initRow(rows).model),
    session: asString(initRow(rows).session_id),
    stated: sumStats(asObjects(results.map(({ stats }) => stats))),
    extra: ending ? { ending, ending_detail: asString(message) } : undefined,
  });
}

function addResult(trace: TraceBuilder, row: JsonObject, call: JsonObject): void {
  const content = contentAsText(asObject(row.error).message ?? row.output);
  const isFailed = row.status === 'error' || /^Command (exited with code|terminated by signal): /.test(content);
  trace.addResult(asString(row.tool_id), content, {
    // A command that ran has the status "success", whatever it exited with.
    is_error: isFailed || (call.tool_name === 'run_shell_command' ? undefined : false),
    duration_ms: millisecondsBetween(call.timestamp, row.timestamp),
  });
}

/** `output_tokens` leaves out the thoughts, which only the total has. */
function sumStats(stats: JsonObject[]): StepMetrics | undefined {
  if (stats.length === 0) return undefined;
  const sum = (key: string) => stats.reduce((total, each) => total + (asCount(each[key]) ?? 0), 0);
  return {
    prompt_tokens: sum('input_tokens'),
    cached_tokens: sum('cached'),
    completion_tokens: Math.max(sum('output_tokens'), sum('total_tokens') - sum('input_tokens')),
  };
}
