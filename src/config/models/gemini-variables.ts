// The variables that Google's own clients read. They belong to the server that those clients would call.
import type { EnvVariables } from '../../support/env-variables.js';
import { geminiBaseUrl } from '../../support/services/gemini-url.js';
import { checkedHeaders, parseHeaderLines } from '../../support/services/headers.js';
import type { ModelConfig } from '../schema/schema.js';
import { baseUrlOf, GOOGLE } from './vendors.js';

/** In the order in which Gemini CLI would use them. */
export const GEMINI_KEY_VARIABLES = ['GEMINI_API_KEY', 'GOOGLE_API_KEY'];

export function geminiKey(variables: EnvVariables): string | undefined {
  return GEMINI_KEY_VARIABLES.map((name) => variables[name]?.trim()).find(Boolean);
}

export function ownsGeminiVariables(model: ModelConfig | undefined, variables: EnvVariables): boolean {
  const serverOf = (url: string) => geminiBaseUrl(url).replace(/\/v\d\w*$/, '');
  return serverOf(baseUrlOf(model)) === serverOf(variables.GOOGLE_GEMINI_BASE_URL || GOOGLE.url);
}

/**
 * Fills in the server that Gemini CLI would use on its own. `isNamed` is false when `model.base_url` is only
 * OPENAI_BASE_URL, which many people have set for other programs.
 */
export function withGeminiServer(model: ModelConfig, isNamed: boolean, variables: EnvVariables): ModelConfig {
  const { GOOGLE_GEMINI_BASE_URL: origin } = variables;
  const givesWay = !isNamed && !model.api_key && (origin || geminiKey(variables));
  if (!model.base_url || givesWay)
    return { api: 'gemini', ...model, base_url: origin ? geminiBaseUrl(origin) : undefined };
  // An address for Chat Completions, which then serves all but the agent.
  const [, folder] = /\/(v1|openai)\/*(\?|$)/.exec(model.base_url) ?? [];
  const hasChat = folder === 'openai' || (folder === 'v1' && !ownsGeminiVariables(model, variables));
  return hasChat ? model : { api: 'gemini', ...model };
}

/** Gemini CLI parts them with commas, and a value may hold one too. */
export function parseGeminiHeaders({ GEMINI_CLI_CUSTOM_HEADERS: list }: EnvVariables): Record<string, string> {
  return parseHeaderLines(list?.replace(/,(?=[^,:]+:)/g, '\n'));
}

export function geminiHeaders(variables: EnvVariables): Record<string, string> {
  return checkedHeaders(parseGeminiHeaders(variables), 'GEMINI_CLI_CUSTOM_HEADERS');
}
