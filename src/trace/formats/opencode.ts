import path from 'node:path';
import {
  asAmount,
  asCount,
  asObject,
  asObjects,
  asString,
  type JsonObject,
} from '../../support/formats/lenient-json.js';
import { isRecord } from '../../support/formats/schema.js';
import { appendStepText, TraceBuilder, withExitCode } from '../builder/builder.js';
import { asTimestamp, contentAsText, readMetrics, type StepMetrics } from '../builder/values.js';
import { readJsonFolder } from '../files/folder.js';
import type { Step, Trajectory } from '../trace.js';
import type { SessionIdentity, TraceFormat } from './format.js';

const PRINTED_ROWS = new Set<unknown>(['step_start', 'step_finish', 'text', 'reasoning', 'tool_use', 'error']);
const ENDINGS = new Map<unknown, string>([['ContextOverflowError', 'context_length']]);

/** What `opencode export` prints, or the bare list of messages that its server gives. */
export const openCodeExport: TraceFormat = {
  name: 'opencode',
  title: 'OpenCode',
  recognises: (value) =>
    messagesIn(value).some(({ info, parts }) => asObject(info).role && (parts ?? asObject(info).time)),
  read: ([value]) => readSession(asObject(asObject(value).info), messagesIn(value)),
  sessionOf([value]) {
    const { sessionID: id } = asObject(messagesIn(value)[0]?.info);
    return sessionIn(asObject(asObject(value).info ?? { id }));
  },
};

/** A session's file in the `storage/` folder that came before the database. Its messages and their parts lie apart. */
export const openCodeStorage: TraceFormat = {
  name: 'opencode-storage',
  title: 'OpenCode',
  recognises(value) {
    const { id, version, title, time, projectID } = asObject(value);
    const isSession = projectID || asString(id)?.startsWith('ses_');
    return Boolean(isSession && id && version && title !== undefined && asObject(time).created);
  },
  read: async ([value], file) => readSession(asObject(value), await storedMessages(asObject(value), file)),
  sessionOf: ([value]) => sessionIn(asObject(value)),
};

/** What `opencode run --format json` prints. It lacks the prompt, the model's name and the sub-agents. */
export const openCodeStream: TraceFormat = {
  name: 'opencode-stream',
  title: 'OpenCode',
  isStream: true,
  recognises: (row) => isRecord(row) && PRINTED_ROWS.has(row.type) && 'sessionID' in row && 'timestamp' in row,
  read(values) {
    const reader = new PartReader();
    for (const { type, part, error, timestamp } of asObjects(values)) {
      if (type === 'error') reader.fail(asObject(error), asTimestamp(timestamp));
      else reader.read(asObject(part), asTimestamp(timestamp));
    }
    return reader.finish({ id: printedSession(values) });
  },
  sessionOf: (values) => ({ id: printedSession(values) }),
};

const messagesIn = (value: unknown) => asObjects(asObject(value).messages ?? value);
const sessionIn = ({ id, parentID }: JsonObject): SessionIdentity => ({ id: asString(id), parent: asString(parentID) });
const printedSession = (rows: unknown[]) => asString(asObjects(rows).find((row) => row.sessionID)?.sessionID);

/** `session/<project>/<id>.json`, with `message/<id>/` and `part/<message>/`. At first all three were in `session/`. */
async function storedMessages({ id }: JsonObject, file: string): Promise<JsonObject[]> {
  const sessions = path.dirname(path.dirname(path.resolve(file)));
  if (path.basename(sessions) !== 'session') return [];
  const isFirstLayout = path.basename(path.dirname(file)) === 'info';
  const root = isFirstLayout ? sessions : path.dirname(sessions);
  const parts = path.join(root, 'part', isFirstLayout ? contentAsText(id) : '');
  // Ids rise in the order of their characters, digits and all.
  const byId = (a: JsonObject, b: JsonObject) => (contentAsText(a.id) < contentAsText(b.id) ? -1 : 1);
  const createdAt = ({ time }: JsonObject) => asAmount(asObject(time).created) ?? 0;
  const infos = await readJsonFolder(path.join(root, 'message', contentAsText(id)), root);
  const messages: JsonObject[] = [];
  for (const info of infos.sort((a, b) => createdAt(a) - createdAt(b) || byId(a, b))) {
    messages.push({ info, parts: (await readJsonFolder(path.join(parts, contentAsText(info.id)), root)).sort(byId) });
  }
  return messages;
}

function readSession(session: JsonObject, messages: JsonObject[]): Trajectory {
  const reader = new PartReader();
  const { trace } = reader;
  for (const message of messages) {
    const [info, parts] = [asObject(message.info), asObjects(message.parts)];
    const { created, completed = created } = asObject(info.time);
    if (info.role === 'user') {
      const isCompaction = parts.some(({ type }) => type === 'compaction');
      const words = isCompaction ? 'Conversation compacted' : parts.flatMap(partText).join('\n');
      trace.addStep(isCompaction ? 'system' : 'user', words, asTimestamp(created));
      continue;
    }
    const first = trace.steps.length;
    for (const part of parts) reader.read(part, asTimestamp(completed));
    // A message repeats the counts of its last `step-finish`.
    reader.close(parts.some(({ type }) => type === 'step-finish') ? {} : info, asTimestamp(completed));
    for (const [index, step] of trace.steps.slice(first).entries()) {
      step.model_name = asString(info.modelID ?? asObject(info.model).modelID);
      // A fork gives its copies new ids, and keeps their times.
      step.extra = {
        reply_id: [created ?? info.id, index, step.metrics?.prompt_tokens, step.metrics?.completion_tokens].join(':'),
      };
    }
    if (info.error) reader.fail(asObject(info.error), asTimestamp(completed));
  }
  if (trace.steps.length === 0) trace.addStep('system', 'No messages were found for this session.');
  return reader.finish(session);
}

function partText({ type, text, prompt, filename, ignored }: JsonObject): string[] {
  if (type === 'file') return [`[file ${contentAsText(filename)}]`];
  return (text ?? prompt) && !ignored ? [contentAsText(text ?? prompt)] : [];
}

/** Reads the parts of replies. A reply runs from a `step-start` to a `step-finish`, which has its tokens and cost. */
class PartReader {
  readonly trace = new TraceBuilder();
  #reply?: Step;
  #failure?: { step: Step; ending: string };

  read(part: JsonObject, timestamp?: string): void {
    if (part.type === 'step-start') this.#reply = undefined;
    else if (part.type === 'text') appendStepText(this.#open(timestamp), 'message', contentAsText(part.text));
    else if (part.type === 'reasoning')
      appendStepText(this.#open(timestamp), 'reasoning_content', contentAsText(part.text));
    else if (part.type === 'tool') this.#call(this.#open(timestamp), part);
    else if (part.type === 'step-finish') this.close(part, timestamp);
  }

  /** A reply that said nothing is a step only if it was paid for. */
  close(counted: JsonObject, timestamp?: string): void {
    const metrics = readTokens(counted);
    if (this.#reply || metrics?.prompt_tokens || metrics?.cost_usd) this.#open(timestamp).metrics = metrics;
    this.#reply = undefined;
  }

  fail({ name, data }: JsonObject, timestamp?: string): void {
    this.#reply = undefined;
    const step = this.trace.addStep('system', [name, asObject(data).message].filter(Boolean).join(': '), timestamp);
    this.#failure = { step, ending: ENDINGS.get(name) ?? 'error' };
  }

  finish({ id, version }: JsonObject): Trajectory {
    const failure = this.#failure?.step === this.trace.steps.at(-1) ? this.#failure : undefined;
    return this.trace.finish({
      name: 'opencode',
      version: asString(version),
      session: asString(id),
      extra: failure && { ending: failure.ending, ending_detail: failure.step.message },
    });
  }

  #open(timestamp?: string): Step {
    this.#reply ??= this.trace.addStep('agent', '', timestamp);
    return this.#reply;
  }

  #call(step: Step, part: JsonObject): void {
    const { status, input, output, error, metadata, time } = asObject(part.state);
    const { start, end } = asObject(time);
    // The message is stamped only once its calls have ended.
    if (!step.tool_calls) step.timestamp = asTimestamp(start) ?? step.timestamp;
    const { tool_call_id: id } = this.trace.addCall(step, asString(part.callID), asString(part.tool), input);
    if (status !== 'completed' && status !== 'error') return;
    const { exit = 0 } = asObject(metadata);
    this.trace.addResult(id, withExitCode(contentAsText(error ?? output), exit), {
      // A command that was killed has null for its exit code, and a call that named no real tool goes to `invalid`.
      is_error: status === 'error' || exit !== 0 || part.tool === 'invalid',
      duration_ms: asAmount(Number(end) - Number(start)),
    });
  }
}

/** The cache is counted apart from the input. So is reasoning from the output, unless the total shows otherwise. */
function readTokens({ tokens, cost }: JsonObject): StepMetrics | undefined {
  if (!isRecord(tokens)) return readMetrics({ cost_usd: cost });
  const cache = asObject(tokens.cache);
  const [input = 0, read = 0, written = 0, output = 0, reasoning = 0] = [
    tokens.input,
    cache.read,
    cache.write,
    tokens.output,
    tokens.reasoning,
  ].map(asCount);
  const prompt = input + read + written;
  return {
    prompt_tokens: prompt,
    cached_tokens: read,
    completion_tokens: tokens.total === prompt + output ? output : output + reasoning,
    cost_usd: asAmount(cost),
  };
}
