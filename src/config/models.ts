import { InputError } from '../support/errors.js';
import type { Role } from '../support/events.js';
import type { Config } from './config.js';
import { overlay } from './file.js';
import type { ModelConfig } from './schema.js';

const OPENAI_URL = 'https://api.openai.com/v1';

/** The settings of the model that plays `role`, or the one thing that the user has yet to set. */
export function modelSettings(config: Config, role: Role) {
  const model = modelFor(config, role);
  const key = role !== 'agent' && config[role]?.model ? `${role}.model` : 'model';
  if (!model.name) {
    throw new InputError('No model is named. Pass --model NAME, or set LLM_MODEL, or set model.name in ahe.yaml.');
  }
  const baseUrl = model.base_url ?? OPENAI_URL;
  if (!/^https?:\/\//.test(baseUrl) || !URL.canParse(baseUrl)) {
    throw new InputError(
      `The base URL is not a web address. Write it like http://localhost:8000/v1 in ${key}.base_url, ` +
        '--base-url, LLM_BASE_URL or OPENAI_BASE_URL, whichever you set.',
    );
  }
  const isOpenAi = new URL(baseUrl).host === new URL(OPENAI_URL).host;
  const apiKey = model.api_key?.trim() || undefined;
  if (isOpenAi && !apiKey) {
    const fix = isSameServer(baseUrl, config.model?.base_url)
      ? `Set OPENAI_API_KEY (a .env file works) or ${key}.api_key, or name another server with --base-url.`
      : `Set ${key}.api_key, such as to \${OPENAI_API_KEY}: the main model's key stays with its own server.`;
    throw new InputError(`No API key is set for ${OPENAI_URL}. ${fix} \`ahe demo\` needs no key.`);
  }
  return {
    name: model.name,
    baseUrl,
    apiKey,
    api: model.api ?? (isOpenAi ? 'responses' : 'chat'),
    reasoningEffort: model.reasoning_effort,
    temperature: model.temperature,
    maxOutputTokens: model.max_output_tokens,
    contextTokens: model.context_tokens,
    price: priceFor(config, role),
    timeoutMs: (model.timeout_sec ?? 1200) * 1000,
    idleTimeoutMs: (model.idle_timeout_sec ?? 300) * 1000,
    retries: model.retries ?? 6,
  };
}

export function priceFor(config: Config, role: Role) {
  const { price } = modelFor(config, role);
  return (
    price && {
      input: price.input,
      output: price.output,
      cachedInput: price.cached_input,
      cacheWrite: price.cache_write,
    }
  );
}

function modelFor(config: Config, role: Role): ModelConfig {
  return inheriting(config, role === 'agent' ? undefined : config[role]?.model);
}

/** A model inherits the main one's settings, except those that belong to another server or another model. */
export function inheriting(config: Config, own: ModelConfig = {}): ModelConfig {
  const inherited = { ...config.model };
  if (own.base_url && !isSameServer(own.base_url, inherited.base_url)) {
    inherited.api_key = inherited.api = undefined;
  }
  if (own.name && own.name !== inherited.name) {
    inherited.price = inherited.context_tokens = inherited.max_output_tokens = undefined;
    inherited.reasoning_effort = inherited.temperature = undefined;
  }
  return overlay(inherited, own);
}

function isSameServer(url: string, other = OPENAI_URL): boolean {
  return url.replace(/\/+$/, '') === other.replace(/\/+$/, '');
}
