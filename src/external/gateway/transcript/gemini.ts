import type { ModelTool } from '../../../model/model.js';
import { asObject, asObjects, type JsonObject, stringOrEmpty } from '../../../support/formats/lenient-json.js';
import { isRecord } from '../../../support/formats/schema.js';
import { ATTACHMENT, callText, type Transcript, type TranscriptEntry } from './entries.js';

type Call = Extract<TranscriptEntry, { kind: 'call' }>;

/** Takes a request that has been filtered, and so has one spelling. */
export function geminiTranscript({ systemInstruction, contents, tools }: JsonObject): Transcript {
  const entries = asObjects(asObject(systemInstruction).parts).flatMap((part) => textEntries('system', part));
  let unanswered: Call[] = [];
  for (const { isFromModel, parts } of turnsOf(contents)) {
    if (isFromModel) {
      entries.push(
        ...textEntries('reply', {
          text: parts.map(({ text, thought }) => (thought ? '' : stringOrEmpty(text))).join(''),
        }),
      );
      unanswered = asObjects(parts.map(({ functionCall }) => functionCall)).map(({ id, name, args }, index) => ({
        kind: 'call',
        // A call need have no id, so its place stands for one.
        id: stringOrEmpty(id) || `#${entries.length + index}`,
        name: stringOrEmpty(name),
        text: callText(stringOrEmpty(name), args),
      }));
      for (const call of unanswered) entries.push(call);
      continue;
    }
    for (const { functionResponse: result, ...part } of parts)
      entries.push(
        ...(isRecord(result) ? [resultOf(result, takeCall(unanswered, result))] : textEntries('user', part)),
      );
  }
  return { tools: asObjects(tools).flatMap(toolsOf), entries, conversationId: '' };
}

/** Google's clients keep a streamed reply as they got it: in pieces, each a content of its own. */
function turnsOf(contents: unknown) {
  const turns: { isFromModel: boolean; parts: JsonObject[] }[] = [];
  for (const { role, parts } of asObjects(contents)) {
    const isModels = role === 'model';
    if (turns.at(-1)?.isFromModel !== isModels) turns.push({ isFromModel: isModels, parts: [] });
    for (const part of asObjects(parts)) turns.at(-1)?.parts.push(part);
  }
  return turns;
}

function textEntries(kind: 'system' | 'user' | 'reply', { text, inlineData }: JsonObject): TranscriptEntry[] {
  if (inlineData) return [{ kind, text: ATTACHMENT }];
  return stringOrEmpty(text).trim() ? [{ kind, text: stringOrEmpty(text) }] : [];
}

/** With no id to go by, results answer the calls of their function in order. */
function takeCall(unanswered: Call[], { id, name }: JsonObject): Call | undefined {
  const call = unanswered.find((each) => each.id === id) ?? unanswered.find((each) => each.name === name);
  if (call) unanswered.splice(unanswered.indexOf(call), 1);
  return call;
}

/** A result is any object. By Google's convention it holds `output` or `error`, and clients wrap a text as they like. */
function resultOf({ response, parts }: JsonObject, call: Call | undefined): TranscriptEntry {
  const { name, ...fields } = asObject(response);
  const given = Object.entries(fields).filter(([, value]) => value !== null);
  const isText = given.every(
    ([key, value]) => typeof value === 'string' && (given.length === 1 || /^(output|error)$/.test(key)),
  );
  const texts = isText && given.length > 0 ? given.map(([, value]) => value) : [JSON.stringify(response ?? {})];
  const attachments = asObjects(parts).map(() => ATTACHMENT);
  return {
    kind: 'result',
    id: call?.id ?? '',
    text: [...texts, ...attachments].join('\n'),
    // A command that failed comes as `output`, so the lack of an error says nothing.
    isError: fields.error ? true : undefined,
  };
}

function toolsOf({ functionDeclarations, computerUse }: JsonObject): ModelTool[] {
  if (computerUse) return [{ name: 'computerUse', description: '', inputSchema: {} }];
  return asObjects(functionDeclarations).map(({ name, description, parameters, parametersJsonSchema }) => ({
    name: stringOrEmpty(name),
    description: stringOrEmpty(description),
    inputSchema: asObject(parametersJsonSchema ?? parameters),
  }));
}
