import { unescape as percentDecode } from 'node:querystring';
import { InputError } from '../../support/errors.js';
import { secretsAmong } from '../../support/secrets.js';
import { GEMINI_HOST } from '../../support/services/gemini-url.js';
import { secretsInHeaders } from '../../support/services/headers.js';
import type { ModelSettings } from '../model.js';

/** A server's address, split from the credentials that may be written in it. */
export interface ModelEndpoint {
  /** Has no credentials and no query, so it is safe to show. */
  address: string;
  query: Record<string, string>;
  apiKey: string | undefined;
  /** From `user:password@` in the base URL, encoded for HTTP Basic authentication. */
  basicToken: string | undefined;
  isLoopback: boolean;
  secrets: string[];
}

const LOOPBACK_HOST = /^((.+\.)?localhost\.?|127(\.\d+){3}|0\.0\.0\.0|\[::1?\])$/;
const SECRET_PARAMETER = /key|token|secret|pass|sig|auth|code/i;

export function endpointOf(settings: Pick<ModelSettings, 'baseUrl' | 'apiKey' | 'headers'>): ModelEndpoint {
  const url = parseBaseUrl(settings.baseUrl);
  const apiKey = parseApiKey(settings.apiKey, url.origin);
  const [user, password] = [percentDecode(url.username), percentDecode(url.password)];
  const basicToken = user || password ? Buffer.from(`${user}:${password}`).toString('base64') : undefined;
  const inQuery = [...url.searchParams].filter(([name]) => SECRET_PARAMETER.test(name)).map(([, value]) => value);
  const plain = secretsAmong([apiKey, basicToken, password || user, ...inQuery, ...secretsInHeaders(settings.headers)]);
  return {
    address: url.origin + url.pathname.replace(/\/+$/, ''),
    query: Object.fromEntries(url.searchParams),
    apiKey,
    basicToken,
    isLoopback: LOOPBACK_HOST.test(url.hostname),
    secrets: secretsAmong([...plain, ...plain.map(encodeURIComponent)]),
  };
}

/** Where the user may have set the key for this address. */
export function keySources(address: string): string {
  const { host, pathname } = new URL(address);
  if (host !== GEMINI_HOST && pathname.endsWith('/v1beta'))
    return 'model.api_key or LLM_API_KEY (or GEMINI_API_KEY, if GOOGLE_GEMINI_BASE_URL names this server)';
  const isGemini = host === GEMINI_HOST && !pathname.endsWith('/openai');
  const vendor = host === 'api.anthropic.com' ? 'ANTHROPIC' : isGemini ? 'GEMINI' : 'OPENAI';
  return `model.api_key, ${vendor}_API_KEY or LLM_API_KEY`;
}

function parseBaseUrl(baseUrl: string): URL {
  const url = URL.canParse(baseUrl) ? new URL(baseUrl) : undefined;
  if (url?.protocol === 'http:' || url?.protocol === 'https:') return url;
  // The value is not quoted: credentials cannot be told apart in a URL that does not parse.
  throw new InputError('model.base_url is not an http or https URL. It should look like http://localhost:8000/v1.');
}

function parseApiKey(apiKey: string | undefined, address: string): string | undefined {
  const key = apiKey?.trim() || undefined;
  if (key === undefined || /^[ -~]+$/.test(key)) return key;
  throw new InputError(
    'The API key has a line break or another character that HTTP cannot carry. ' +
      `Copy it again into ${keySources(address)}.`,
  );
}
