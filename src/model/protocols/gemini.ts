import { asObject, asObjects, type JsonObject, stringOrEmpty } from '../../support/formats/lenient-json.js';
import { isRecord } from '../../support/formats/schema.js';
import { geminiBaseUrl } from '../../support/services/gemini-url.js';
import { servedName } from '../../support/services/model-name.js';
import type {
  AssistantMessage,
  CompletionRequest,
  ModelMessage,
  ModelSettings,
  ToolMessage,
  UserMessage,
} from '../model.js';
import { memoized } from '../request/memo.js';
import { EMPTY_TEXT } from '../request/repair.js';
import { GeminiReader } from './gemini-reader.js';
import { thinkingConfig, thinkingWorkarounds } from './gemini-thinking.js';
import type { ModelProtocol } from './protocol.js';

interface Content {
  role: 'user' | 'model';
  parts: JsonObject[];
}

interface GeminiRequest {
  systemInstruction?: { parts: JsonObject[] };
  tools?: JsonObject[];
  generationConfig?: JsonObject;
  contents: Content[];
}

/** Gemini accepts this in place of a signature, on a call that it did not make. */
export const UNSIGNED_CALL = 'skip_thought_signature_validator';
const EMPTY_PROMPT: Content = userTurn(EMPTY_TEXT);

/** The Gemini API's `generateContent`. */
export const gemini: ModelProtocol<GeminiRequest> = {
  title: 'Gemini',
  baseUrlFrom: geminiBaseUrl,
  pathFor({ name }, isStream) {
    const resource = servedName(name).replace(/^(?!(models|tunedModels)\/)/, 'models/');
    const method = isStream ? 'streamGenerateContent?alt=sse' : 'generateContent';
    return `/${resource.split('/').map(encodeURIComponent).join('/')}:${method}`;
  },
  historyField: 'contents',
  userTurn,
  keyHeader: 'x-goog-api-key',
  write: writeRequest,
  // The model is named in the path, and the temperature has a place of its own.
  applySettings: ({ model, temperature, generationConfig, ...body }, settings) => ({
    ...body,
    generationConfig: withSettings(asObject(generationConfig), settings),
  }),
  workarounds: [
    ...thinkingWorkarounds<GeminiRequest>(),
    // Vertex AI, which some proxies lead to, matches results to calls by their order alone.
    {
      errorPattern: /unknown name .?id.? at .{0,60}function_(call|response)/i,
      apply: (body) => mapParts(body, withoutId),
    },
    // The last two are for turns that the harness or another model wrote.
    { errorPattern: /missing a .?thought_signature/i, apply: withFirstCallsSigned },
    {
      errorPattern: /(corrupted|invalid) thought.signature|thought.signature is not valid/i,
      apply: (body) => withFirstCallsSigned(mapParts(body, ({ thoughtSignature, ...part }) => part)),
      isForOneCall: true,
    },
  ],
  newReader: (onText) => new GeminiReader(onText),
};

function writeRequest({ system, messages, tools }: CompletionRequest, settings: ModelSettings): GeminiRequest {
  // `parameters` takes only a part of JSON Schema, and refuses the rest.
  const functionDeclarations = tools.map(({ name, description, inputSchema }) => ({
    name,
    description,
    parametersJsonSchema: { ...inputSchema, type: 'object' },
  }));
  return {
    ...(system.trim() && { systemInstruction: { parts: [{ text: system }] } }),
    ...(tools.length > 0 && { tools: [{ functionDeclarations }] }),
    generationConfig: withSettings({ thinkingConfig: { includeThoughts: true } }, settings),
    contents: writeContents(messages),
  };
}

function withSettings(config: JsonObject, settings: ModelSettings): JsonObject {
  const { temperature = config.temperature, maxOutputTokens = config.maxOutputTokens } = settings;
  const thinking = thinkingConfig(asObject(config.thinkingConfig), settings);
  return {
    ...config,
    temperature,
    maxOutputTokens,
    ...(Object.keys(thinking).length > 0 && { thinkingConfig: thinking }),
  };
}

/** The model speaks only after the user, who also has the last turn. All the results of a turn go in one. */
function writeContents(messages: readonly ModelMessage[]): Content[] {
  const contents: Content[] = [];
  messages.forEach((message, position) => {
    if (message.role === 'user') contents.push(writePrompt(message));
    if (message.role !== 'assistant') return;
    if (contents.at(-1)?.role !== 'user') contents.push(EMPTY_PROMPT);
    contents.push(writeModelTurn(message));
    const following = messages.slice(position + 1, position + 1 + message.toolCalls.length);
    const results = following.filter((each) => each.role === 'tool');
    if (results.length > 0) contents.push(resultsTurn(message, results));
  });
  return contents.at(-1)?.role === 'user' ? contents : [...contents, EMPTY_PROMPT];
}

function userTurn(text: string): Content {
  return { role: 'user', parts: [{ text }] };
}

const writePrompt = memoized(({ content }: UserMessage) => userTurn(content));

/** The model's own parts with their signatures, carrying the turn's current text and calls. */
const writeModelTurn = memoized(({ content, toolCalls, replay }: AssistantMessage): Content => {
  const original = asObjects(replay?.data);
  const calls = toolCalls.map(({ id, name, arguments: args }) => ({ functionCall: { id, name, args } }));
  const keepsText = original.map(({ text, thought }) => (thought ? '' : stringOrEmpty(text))).join('') === content;
  const parts = original.flatMap((part): JsonObject[] => {
    if (part.functionCall) return calls.splice(0, 1).map((call) => ({ ...part, ...call }));
    return part.thought || keepsText ? [part] : [];
  });
  parts.push(...calls);
  if (!keepsText && content) parts.splice(parts.findLastIndex(({ thought }) => thought) + 1, 0, { text: content });
  return { role: 'model', parts };
});

const lastWritten = memoized((_turn: AssistantMessage): { results?: ToolMessage[]; content?: Content } => ({}));

/** The same object for the same results, so that it is serialised only once. */
function resultsTurn(turn: AssistantMessage, results: ToolMessage[]): Content {
  const last = lastWritten(turn);
  if (last.content && results.every((result, index) => result === last.results?.[index])) return last.content;
  const responses = results.map(({ toolCallId: id, content: output }, index) => ({
    functionResponse: { id, name: turn.toolCalls[index]?.name, response: { output } },
  }));
  // Beside the results, since models before Gemini 3 take no image inside one.
  const images = results
    .flatMap(({ images = [] }) => images)
    .map(({ mediaType: mimeType, data }) => ({ inlineData: { mimeType, data } }));
  last.results = results;
  last.content = { role: 'user', parts: [...responses, ...images] };
  return last.content;
}

function mapParts(body: GeminiRequest, change: (part: JsonObject, turn: Content) => JsonObject): GeminiRequest {
  const contents = body.contents.map((turn) => ({ ...turn, parts: turn.parts.map((part) => change(part, turn)) }));
  return { ...body, contents };
}

function withFirstCallsSigned(body: GeminiRequest): GeminiRequest {
  return mapParts(body, (part, { parts }) =>
    part === parts.find(({ functionCall }) => functionCall) ? { thoughtSignature: UNSIGNED_CALL, ...part } : part,
  );
}

function withoutId(part: JsonObject): JsonObject {
  const field = ['functionCall', 'functionResponse'].find((name) => isRecord(part[name]));
  return field ? { ...part, [field]: { ...asObject(part[field]), id: undefined } } : part;
}
