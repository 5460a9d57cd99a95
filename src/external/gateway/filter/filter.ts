// What of an agent's request may reach the provider. All that is not listed is left out, as any server may have
// a field that picks another model, adds a cost that tokens do not show, or has the provider use the network.

import {
  asObject,
  asObjects,
  isTooDeep,
  type JsonObject,
  MAX_JSON_DEPTH,
  stringOrEmpty,
} from '../../../support/formats/lenient-json.js';
import { isRecord } from '../../../support/formats/schema.js';
import { RefusedRequest } from '../refusal.js';
import type { GatewayApi } from '../routes.js';
import { filterGeminiRequest } from './gemini.js';
import {
  allowedFields,
  NO_FETCHING,
  NO_PROVIDER_TOOLS,
  NO_STORED_STATE,
  ONE_REPLY,
  type OnLeftOut,
  wordSet,
} from './rules.js';

const COMMON = 'model stream temperature top_p top_k tools tool_choice metadata cache_control';
const OPENAI = `${COMMON} stream_options parallel_tool_calls top_logprobs reasoning prompt_cache_key user safety_identifier`;

const FIELDS: Record<Exclude<GatewayApi, 'gemini'>, Set<string>> = {
  chat: wordSet(`${OPENAI} messages max_tokens max_completion_tokens reasoning_effort verbosity response_format stop seed
    frequency_penalty presence_penalty repetition_penalty min_p logit_bias logprobs thinking`),
  responses: wordSet(`${OPENAI} input instructions max_output_tokens text include truncation store client_metadata`),
  anthropic: wordSet(`${COMMON} messages system max_tokens stop_sequences thinking output_config output_format
    context_management`),
};

/** Leaving these out would change what the request means, so it is refused. */
const REFUSED_FIELDS: Record<string, string> = {
  previous_response_id: NO_STORED_STATE,
  conversation: NO_STORED_STATE,
  prompt: NO_STORED_STATE,
  container: NO_STORED_STATE,
  background: 'A reply in the background cannot be metered.',
  functions: 'Use "tools".',
};

const AGENT_RUN_TOOL =
  /^(function|custom|namespace|local_shell|apply_patch|computer(_use_preview)?|(bash|text_editor|computer|memory)_\d+)$/;
const REQUEST_HEADERS = [
  'anthropic-beta',
  'anthropic-version',
  'openai-beta',
  'x-codex-beta-features',
  'x-openai-internal-codex-responses-lite',
];

export function filterHeaders(headers: Record<string, unknown>): Record<string, string> {
  return Object.fromEntries(REQUEST_HEADERS.flatMap((name) => (headers[name] ? [[name, String(headers[name])]] : [])));
}

/** Changes `body`'s parts in place. `onLeftOut` is told of each thing that is removed. Throws `RefusedRequest`. */
export function filterRequest(api: GatewayApi, body: JsonObject, onLeftOut: OnLeftOut): JsonObject {
  if (isTooDeep(body)) throw new RefusedRequest(400, `The request nests over ${MAX_JSON_DEPTH} levels deep.`);
  if (api === 'gemini') return filterGeminiRequest(body, onLeftOut);
  for (const [field, why] of Object.entries(REFUSED_FIELDS)) {
    if (body[field]) throw new RefusedRequest(400, `"${field}" is not allowed. ${why}`);
  }
  if ((body.n ?? 1) !== 1) throw new RefusedRequest(400, `"n" ${ONE_REPLY}`);
  if (typeof (body.stream ?? false) !== 'boolean') throw new RefusedRequest(400, '"stream" must be true or false.');
  const history = api === 'responses' ? 'input' : 'messages';
  if (!Array.isArray(body[history]) && !(api === 'responses' && typeof body.input === 'string'))
    throw new RefusedRequest(400, `"${history}" must be a list.`);

  const filtered = allowedFields(body, FIELDS[api], onLeftOut);
  if (isRecord(body.reasoning))
    filtered.reasoning = allowedFields(
      body.reasoning,
      wordSet('effort summary context max_tokens exclude enabled'),
      onLeftOut,
      'reasoning.',
    );
  if (body.tools) filterTools(filtered, onLeftOut);
  if (filtered.context_management) filtered.context_management = clearingOnly(body.context_management, onLeftOut);
  for (const part of [filtered, ...asObjects(filtered.tools)]) shortenCache(part, onLeftOut);
  for (const part of [...asObjects(body.system), ...asObjects(body[history])]) filterPart(part, onLeftOut);
  return filtered;
}

function filterTools(body: JsonObject, onLeftOut: OnLeftOut): void {
  const offered = asObjects(body.tools).length;
  const kept = agentRunTools(body.tools, onLeftOut);
  body.tools = kept;
  // A request that is all about a search would get an invented result.
  if (offered > 0 && kept.length === 0) throw new RefusedRequest(400, NO_PROVIDER_TOOLS);
}

function agentRunTools(tools: unknown, onLeftOut: OnLeftOut): JsonObject[] {
  return asObjects(tools).flatMap((tool): JsonObject[] => {
    const type = stringOrEmpty(tool.type ?? (tool.name || tool.function ? 'custom' : Object.keys(tool)[0]));
    const isLocal = tool.execution === 'client' || asObject(tool.environment).type === 'local';
    if (AGENT_RUN_TOOL.test(type) || (isLocal && (type === 'tool_search' || type === 'shell')))
      return [tool.tools ? { ...tool, tools: agentRunTools(tool.tools, onLeftOut) } : tool];
    onLeftOut(`the provider's tool ${type}`);
    return [];
  });
}

/** Compaction by the provider is billed apart from the reply's token counts. */
function clearingOnly(management: unknown, onLeftOut: OnLeftOut): JsonObject {
  const edits = asObjects(asObject(management).edits);
  const kept = edits.filter(({ type }) => stringOrEmpty(type).startsWith('clear_'));
  if (kept.length < edits.length) onLeftOut("the provider's compaction");
  return { edits: kept };
}

/** A longer life in the cache costs more, and not every server's counts tell such writes from the others. */
function shortenCache({ cache_control: mark }: JsonObject, onLeftOut: OnLeftOut): void {
  if (!isRecord(mark) || (mark.ttl ?? '5m') === '5m') return;
  delete mark.ttl;
  onLeftOut('the field cache_control.ttl');
}

/** A message, an item or a part of either. A call's arguments are the agent's own data, and are not looked into. */
function filterPart(part: JsonObject, onLeftOut: OnLeftOut): void {
  const source = asObject(part.source);
  const isReference =
    part.type === 'item_reference' || (part.id && Object.keys(part).every((key) => key === 'id' || !part[key]));
  if (isReference || part.file_id || asObject(part.file).file_id || source.file_id)
    throw new RefusedRequest(400, `A reference to a stored item or file is not allowed. ${NO_STORED_STATE}`);
  const links = [part.image_url, part.file_url, part.video_url, part.audio_url, source.url];
  const fileData = stringOrEmpty(asObject(part.file).file_data ?? part.file_data);
  const isFetched = (link: unknown) => link && !stringOrEmpty(asObject(link).url ?? link).startsWith('data:');
  if (links.some(isFetched) || /^\s*(?!data:)\w+:/.test(fileData)) throw new RefusedRequest(400, NO_FETCHING);
  shortenCache(part, onLeftOut);
  const added = asObject(part.tool).definition;
  if (added && agentRunTools([added], onLeftOut).length === 0) throw new RefusedRequest(400, NO_PROVIDER_TOOLS);
  if (Array.isArray(part.tools)) part.tools = agentRunTools(part.tools, onLeftOut);
  for (const inner of [part.content, part.output, part.tool_changes, source.content].flat())
    if (isRecord(inner)) filterPart(inner, onLeftOut);
}
