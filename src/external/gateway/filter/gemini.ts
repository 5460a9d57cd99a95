// What of a request in Gemini's protocol may reach the provider. Google reads each field under two spellings, and
// one item as a list, so the request is first put in one form: no other spelling gets past a rule.

import { asObject, asObjects, type JsonObject } from '../../../support/formats/lenient-json.js';
import { isRecord } from '../../../support/formats/schema.js';
import { RefusedRequest } from '../refusal.js';
import {
  allowedFields,
  NO_FETCHING,
  NO_PROVIDER_TOOLS,
  NO_STORED_STATE,
  ONE_REPLY,
  type OnLeftOut,
  wordSet,
} from './rules.js';

const FIELDS = wordSet('contents systemInstruction tools toolConfig safetySettings generationConfig');
/** Not those that ask for images or speech, whose tokens cost more than the price says. */
const GENERATION_FIELDS = wordSet(`temperature topP topK candidateCount maxOutputTokens stopSequences seed
  presencePenalty frequencyPenalty responseLogprobs logprobs responseMimeType responseSchema responseJsonSchema
  responseFormat mediaResolution thinkingConfig`);
const STORED_FIELDS = ['cachedContent', 'continuationToken'];
const AGENT_RUN_TOOLS = wordSet('functionDeclarations computerUse');

export function filterGeminiRequest(sent: JsonObject, onLeftOut: OnLeftOut): JsonObject {
  const outer = fieldsOf(sent);
  // A count of tokens may hold a whole request. The model that counts is the one in the path.
  const { model, ...body } = outer.generateContentRequest ? fieldsOf(outer.generateContentRequest) : outer;
  for (const field of STORED_FIELDS)
    if (body[field]) throw new RefusedRequest(400, `"${field}" is not allowed. ${NO_STORED_STATE}`);
  if (!Array.isArray(body.contents) && !isRecord(body.contents))
    throw new RefusedRequest(400, '"contents" must be a list.');

  const { contents, systemInstruction, tools, toolConfig, generationConfig, ...others } = allowedFields(
    body,
    FIELDS,
    onLeftOut,
  );
  return {
    ...others,
    contents: listOf(contents).map(filterContent),
    ...(isRecord(systemInstruction) && { systemInstruction: filterContent(systemInstruction) }),
    ...(listOf(tools).length > 0 && { tools: filterTools(listOf(tools), onLeftOut) }),
    ...(isRecord(toolConfig) && {
      toolConfig: allowedFields(fieldsOf(toolConfig), wordSet('functionCallingConfig'), onLeftOut, 'toolConfig.'),
    }),
    generationConfig: filterGenerationConfig(fieldsOf(generationConfig), onLeftOut),
  };
}

/** An object's fields in camel case, without those that are null. What they hold is left as it is. */
function fieldsOf(value: unknown): JsonObject {
  const given = Object.entries(asObject(value)).filter(([, held]) => held !== null);
  const camelCase = (name: string) => name.replace(/(?<=.)_([a-z])/g, (_, letter: string) => letter.toUpperCase());
  return Object.fromEntries(given.map(([name, held]) => [camelCase(name), held]));
}

function listOf(value: unknown): JsonObject[] {
  return asObjects([value].flat()).map(fieldsOf);
}

function filterGenerationConfig(config: JsonObject, onLeftOut: OnLeftOut): JsonObject {
  if ((config.candidateCount ?? 1) !== 1) throw new RefusedRequest(400, `"candidateCount" ${ONE_REPLY}`);
  const filtered = allowedFields(config, GENERATION_FIELDS, onLeftOut, 'generationConfig.');
  if (filtered.thinkingConfig) filtered.thinkingConfig = fieldsOf(filtered.thinkingConfig);
  if (filtered.responseFormat)
    filtered.responseFormat = allowedFields(
      listOf(filtered.responseFormat)[0] ?? {},
      wordSet('text'),
      onLeftOut,
      'responseFormat.',
    );
  return filtered;
}

/** One tool may hold functions beside a search. */
function filterTools(tools: JsonObject[], onLeftOut: OnLeftOut): JsonObject[] {
  const providers = tools.flatMap(Object.keys).filter((kind) => !AGENT_RUN_TOOLS.has(kind));
  for (const kind of providers) onLeftOut(`the provider's tool ${kind}`);
  const kept = tools.flatMap(({ functionDeclarations, computerUse }): JsonObject[] => [
    ...(listOf(functionDeclarations).length > 0 ? [{ functionDeclarations: listOf(functionDeclarations) }] : []),
    ...(computerUse ? [{ computerUse }] : []),
  ]);
  // A request that is all about a search would get an invented result.
  if (providers.length > 0 && kept.length === 0) throw new RefusedRequest(400, NO_PROVIDER_TOOLS);
  return kept;
}

/** A turn, or a function's result. Arguments and the result's own data are the agent's, and are not looked into. */
function filterContent(content: JsonObject): JsonObject {
  if (content.parts === undefined) return content;
  const parts = listOf(content.parts).map((part) => {
    // This names a stored file or a web address.
    if (part.fileData) throw new RefusedRequest(400, `"fileData" is not allowed. ${NO_FETCHING}`);
    return part.functionResponse ? { ...part, functionResponse: filterContent(fieldsOf(part.functionResponse)) } : part;
  });
  return { ...content, parts };
}
