// What a request asks for, and in which protocol, by its method and address.
import type { IncomingMessage } from 'node:http';
import { unescape as percentDecode } from 'node:querystring';

/** The protocols that an external agent may speak. One that only the built-in agent uses need not be among them. */
export type GatewayApi = 'chat' | 'responses' | 'anthropic' | 'gemini';

export interface GatewayRoute {
  api: GatewayApi;
  /** Absent for a request that the gateway does not serve. `api` is then only the shape of its error. */
  operation?: 'reply' | 'compact' | 'count' | 'list' | 'describe';
  /** Gemini's protocol says these two in the address, and the others in the body. */
  model?: string;
  stream?: StreamFormat;
}

/** Server-sent events, or one JSON array that is written piece by piece. */
export type StreamFormat = 'events' | 'array';

const POSTED = new Map<string, GatewayRoute>([
  ['/v1/chat/completions', { api: 'chat', operation: 'reply' }],
  ['/v1/responses', { api: 'responses', operation: 'reply' }],
  ['/v1/responses/compact', { api: 'responses', operation: 'compact' }],
  ['/v1/responses/input_tokens', { api: 'responses', operation: 'count' }],
  ['/v1/messages', { api: 'anthropic', operation: 'reply' }],
  ['/v1/messages/count_tokens', { api: 'anthropic', operation: 'count' }],
]);

/** Some clients add a version to the base URL and others expect it there, so a path may have none, or two. */
const GEMINI_MODEL = /^(?:\/v1(?:alpha|beta)?){0,2}\/(?:models|tunedModels)(?:\/(.+))?$/;
const GEMINI_CALL = /^(.+):(generateContent|streamGenerateContent|countTokens)$/;
const GEMINI_ONLY = /\/v1(alpha|beta)\d*\/|:(\w+Contents?|countTokens)$/;

export function routeOf({ method, url = '', headers }: IncomingMessage): GatewayRoute {
  const [path = '', query] = url.split('?');
  const known = POSTED.get(path);
  if (known) return method === 'POST' ? known : { api: known.api };
  const plainPath = percentDecode(path);
  if (!GEMINI_ONLY.test(plainPath) && !headers['x-goog-api-key']) {
    const api = headers['anthropic-version'] ? 'anthropic' : 'chat';
    return method === 'GET' && path === '/v1/models' ? { api, operation: 'list' } : { api };
  }
  const api = 'gemini';
  const [isOfModels, resource = ''] = GEMINI_MODEL.exec(plainPath) ?? [];
  if (isOfModels && method === 'GET') return { api, operation: resource ? 'describe' : 'list' };
  const [, model, call] = GEMINI_CALL.exec(resource) ?? [];
  if (!call || method !== 'POST') return { api };
  if (call !== 'streamGenerateContent') return { api, model, operation: call === 'countTokens' ? 'count' : 'reply' };
  const parameters = new URLSearchParams(query);
  const isEvents = (parameters.get('alt') ?? parameters.get('$alt')) === 'sse';
  return { api, model, operation: 'reply', stream: isEvents ? 'events' : 'array' };
}
