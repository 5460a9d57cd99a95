import path from 'node:path';
import {
  asAmount,
  asCount,
  asId,
  asObject,
  asObjects,
  asString,
  type JsonObject,
  parseJsonObject,
} from '../../support/formats/lenient-json.js';
import { TraceBuilder } from '../builder/builder.js';
import { contentAsText } from '../builder/values.js';
import { parseSweAgentAction, SWE_AGENT_TOOL_ERROR } from '../swe-agent-actions.js';
import type { Trajectory } from '../trace.js';
import type { TraceFormat } from './format.js';
import { sweBenchResult } from './swe-bench.js';

const ENDINGS = new Map([
  ['submitted', 'finished'],
  ['exit_command', 'finished'],
  ['exit_forfeit', 'refused'],
  ['exit_cost', 'token_limit'],
  ['exit_context', 'context_length'],
  ['exit_total_execution_time', 'timeout'],
  ['exit_format', 'no_reply'],
]);

/** A `.traj` of SWE-agent 0.x or 1.x. */
export const sweAgent: TraceFormat = {
  name: 'swe-agent',
  title: 'SWE-agent',
  isWholeInValue: true,
  recognises: (value) => [asObject(value), ...asObjects(asObject(value).attempts)].some(isRun),
  read: ([value]) => readRun(asObject(value)),
  resultOf(value, file) {
    const { replay_config, info } = asObject(value);
    const named = /^(.+__.+)\.traj(\.json)?$/.exec(path.basename(file))?.[1];
    const task = asId(asObject(asObjectOrParse(replay_config).problem_statement).id) ?? named;
    const exit = asString(asObject(info).exit_status);
    return {
      ...(task && sweBenchResult(task, file, asObject(info).submission)),
      ...(exit && exit !== 'submitted' && { reason: exit }),
    };
  },
};

function isRun({ trajectory, history }: JsonObject): boolean {
  const isTurn = (turn: JsonObject) => typeof turn.action === 'string' && 'observation' in turn;
  return asObjects(trajectory).some(isTurn) || asObjects(history).some((each) => each.role && each.agent);
}

/** Some versions keep an object as JSON text. */
const asObjectOrParse = (value: unknown) => asObject(typeof value === 'string' ? parseJsonObject(value) : value);

/** Of several attempts, the one that was chosen is the trace, and the others are its sub-agents. */
function readRun(run: JsonObject): Trajectory {
  const attempts = asObjects(run.attempts);
  const chosen = isRun(run) ? asObject(run.info).best_attempt_idx : attempts.length - 1;
  const main = isRun(run) ? run : (attempts.at(-1) ?? run);
  const [info, history] = [asObject(main.info), asObjects(main.history).filter(({ is_demo }) => !is_demo)];
  const trace = new TraceBuilder();
  for (const { role, content } of history) {
    if (role === 'assistant') break;
    trace.addStep(role === 'system' ? 'system' : 'user', contentAsText(content));
  }
  for (const [index, attempt] of attempts.entries()) {
    if (index !== chosen) trace.nestSubAgent(readRun(attempt), `attempt-${index + 1}`);
  }
  for (const turn of main.trajectory ? asObjects(main.trajectory) : turnsIn(history)) addTurn(trace, turn);
  const exit = asString(info.exit_status);
  // Work that was cut short is still handed in, as "submitted (exit_cost)".
  const ending = exit && (ENDINGS.get(/\((\w+)\)/.exec(exit)?.[1] ?? exit) ?? 'error');
  const stats = (main === run ? [run] : attempts).map((each) => asObject(asObject(each.info).model_stats));
  const total = (key: string) => stats.reduce((sum, each) => sum + (asAmount(each[key]) ?? 0), 0);
  return trace.finish({
    name: 'swe-agent',
    version: asString(info.swe_agent_version),
    model: asString(asObject(asObject(asObjectOrParse(main.replay_config).agent).model).name),
    // A replayed or hand-driven run counts no tokens.
    stated: {
      prompt_tokens: asCount(total('tokens_sent')) || undefined,
      completion_tokens: asCount(total('tokens_received')) || undefined,
      cost_usd: info.model_stats ? total('instance_cost') : undefined,
    },
    extra: exit ? { ending, ending_detail: exit } : undefined,
  });
}

/** A demonstration may have only the messages. */
function turnsIn(history: JsonObject[]): JsonObject[] {
  return history.flatMap((message, index) =>
    message.role === 'assistant' ? { ...message, observation: history[index + 1]?.content } : [],
  );
}

function addTurn(trace: TraceBuilder, turn: JsonObject): void {
  const [action, words] = [contentAsText(turn.action).trim(), contentAsText(turn.thought ?? turn.response).trim()];
  if (/^(exit_\w+)?$/.test(action) && /^Exit(ing)? due to /.test(words)) {
    trace.addStep('system', words);
    return;
  }
  const step = trace.addStep('agent', words);
  if (!action) return;
  const { function_name: name, arguments: args } = parseSweAgentAction(
    action,
    asString(asObjectOrParse(turn.state).open_file),
  );
  const { tool_call_id: id } = trace.addCall(step, undefined, name, args);
  const content = contentAsText(turn.observation).replaceAll('\r\n', '\n');
  const seconds = asAmount(turn.execution_time);
  trace.addResult(id, content, {
    is_error: SWE_AGENT_TOOL_ERROR.test(content) || undefined,
    duration_ms: seconds && Math.round(seconds * 1000),
  });
}
