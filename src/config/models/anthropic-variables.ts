// The variables that Anthropic's own clients read. They belong to the server that those clients would call.
import type { EnvVariables } from '../../support/env-variables.js';
import { checkedHeaders, parseHeaderLines } from '../../support/services/headers.js';
import type { ModelConfig } from '../schema/schema.js';
import { ANTHROPIC } from './vendors.js';

export function anthropicBaseUrl({ ANTHROPIC_BASE_URL: origin }: EnvVariables): string {
  return origin ? `${origin.replace(/(\/v1)?\/*$/, '')}/v1` : ANTHROPIC.url;
}

/** The server that Claude Code would use on its own, so that a proxy's key is not sent to Anthropic. */
export function claudeCodeServer(variables: EnvVariables): ModelConfig {
  if (!variables.ANTHROPIC_BASE_URL) return { api: 'anthropic' };
  const key = variables.ANTHROPIC_AUTH_TOKEN || variables.ANTHROPIC_API_KEY || undefined;
  return { api: 'anthropic', base_url: anthropicBaseUrl(variables), api_key: key };
}

export function anthropicHeaders({ ANTHROPIC_CUSTOM_HEADERS: lines }: EnvVariables): Record<string, string> {
  return checkedHeaders(parseHeaderLines(lines), 'ANTHROPIC_CUSTOM_HEADERS');
}
