// Turns the config into the settings of each role's model, with its server, key and price.
import { InputError } from '../../support/errors.js';
import type { Role } from '../../support/events.js';
import { checkedHeaders, KEY_HEADERS } from '../../support/services/headers.js';
import { isClaude } from '../../support/services/model-name.js';
import type { Config } from '../config.js';
import { overlay } from '../file.js';
import type { ModelConfig } from '../schema/schema.js';
import { anthropicBaseUrl, anthropicHeaders } from './anthropic-variables.js';
import { geminiHeaders, geminiKey, ownsGeminiVariables } from './gemini-variables.js';
import { ANTHROPIC, baseUrlOf, GOOGLE, isWebAddress, OPENAI, vendorOf } from './vendors.js';

/** A model's settings with all that it inherits, and the key of `ahe.yaml` under which it is written. */
interface ModelEntry {
  key: string;
  model: ModelConfig;
}

/** The settings of the model that plays `role`, or the one thing that the user has yet to set. */
export function modelSettings(config: Config, role: Role) {
  const [first, ...fallbacks] = entriesFor(config, role);
  return {
    ...settingsOf(first, config),
    ...(fallbacks.length > 0 && { fallbacks: fallbacks.map((entry) => settingsOf(entry, config)) }),
  };
}

function settingsOf({ key, model }: ModelEntry, config: Config) {
  if (!model.name) {
    throw new InputError('No model is named. Pass --model NAME, or set LLM_MODEL, or set model.name in ahe.yaml.');
  }
  const baseUrl = baseUrlOf(model);
  if (!isWebAddress(baseUrl)) {
    throw new InputError(
      `The base URL is not a web address. Write it like http://localhost:8000/v1 in ${key}.base_url, ` +
        `--base-url, LLM_BASE_URL or ${model.api === 'gemini' ? 'GOOGLE_GEMINI' : 'OPENAI'}_BASE_URL, whichever you set.`,
    );
  }
  const vendor = vendorOf(model);
  const headers = {
    ...(ownsAnthropicVariables(model, config) && anthropicHeaders(config.variables)),
    ...(model.api === 'gemini' && ownsGeminiVariables(model, config.variables) && geminiHeaders(config.variables)),
    ...checkedHeaders(model.headers ?? {}, `${key}.headers`),
  };
  const apiKey = apiKeyOf({ key, model }, config, headers);
  return {
    name: model.name,
    baseUrl,
    apiKey,
    ...(apiKey && apiKey === config.variables.ANTHROPIC_AUTH_TOKEN?.trim() && { isBearerKey: true }),
    ...(Object.keys(headers).length > 0 && { headers }),
    api: model.api ?? vendor?.api ?? 'chat',
    ...(!model.api && !vendor && { isApiAssumed: true }),
    reasoningEffort: model.reasoning_effort,
    temperature: model.temperature,
    maxOutputTokens: model.max_output_tokens,
    contextTokens: model.context_tokens,
    images: model.images,
    ...(vendor === OPENAI && { sendsCacheKey: true }),
    price: priceOf(model),
    timeoutMs: (model.timeout_sec ?? 1200) * 1000,
    idleTimeoutMs: (model.idle_timeout_sec ?? 300) * 1000,
    retries: model.retries ?? 6,
    // Whoever turns retries off, or names fallbacks, wants a failed call to end.
    outageWaitMs: (model.outage_wait_sec ?? (model.retries === 0 || model.fallbacks?.length ? 0 : 3600)) * 1000,
  };
}

/** OPENAI_API_KEY is not read here: it belongs to the main model's server, which need not be OpenAI's. */
function apiKeyOf({ key, model }: ModelEntry, config: Config, headers: Record<string, string>): string | undefined {
  const vendor = vendorOf(model);
  const { ANTHROPIC_API_KEY, ANTHROPIC_AUTH_TOKEN } = config.variables;
  const apiKey =
    model.api_key?.trim() ||
    (vendor === ANTHROPIC && ANTHROPIC_API_KEY?.trim()) ||
    (ownsAnthropicVariables(model, config) && ANTHROPIC_AUTH_TOKEN?.trim()) ||
    (ownsGeminiVariables(model, config.variables) && geminiKey(config.variables));
  if (apiKey || !vendor || KEY_HEADERS.some((name) => headers[name])) return apiKey || undefined;
  if (vendor === GOOGLE && !ownsGeminiVariables(model, config.variables)) {
    throw new InputError(
      `No API key is set for ${vendor.url}. Set ${key}.api_key: GEMINI_API_KEY stays with GOOGLE_GEMINI_BASE_URL's server.`,
    );
  }
  const fix =
    vendor !== OPENAI || isSameServer(model, config.model)
      ? `Set ${vendor.keyVariable} (a .env file works) or ${key}.api_key, or name another server with --base-url.`
      : `Set ${key}.api_key, such as to \${OPENAI_API_KEY}: the main model's key stays with its own server.`;
  throw new InputError(`No API key is set for ${vendor.url}. ${fix} \`ahe demo\` needs no key.`);
}

function ownsAnthropicVariables(model: ModelConfig, { variables }: Config): boolean {
  return isSameServer(model, { base_url: anthropicBaseUrl(variables) });
}

export function priceFor(config: Config, role: Role) {
  return priceOf(entriesFor(config, role)[0].model);
}

/** The key in `ahe.yaml` of the first model that may play `role` and has no price. */
export function unpricedModel(config: Config, role: Role): string | undefined {
  return entriesFor(config, role).find(({ model }) => !model.price)?.key;
}

/** Whether what is new in each prompt is billed as a write to the cache, for an estimate made before any call. */
export function paysForCacheWrites(config: Config, role: Role): boolean {
  const { name = '', api, price } = entriesFor(config, role)[0].model;
  return price?.cache_write !== undefined || api === 'anthropic' || isClaude(name);
}

function priceOf({ price }: ModelConfig) {
  const tiers = price?.tiers?.map((tier) => ({ aboveTokens: tier.above_tokens, ...ratesOf(tier) }));
  return price && { ...ratesOf(price), ...(tiers && { tiers }) };
}

function ratesOf(rates: Omit<NonNullable<ModelConfig['price']>, 'tiers'>) {
  return {
    input: rates.input,
    output: rates.output,
    cachedInput: rates.cached_input,
    cacheWrite: rates.cache_write,
    cacheWriteHour: rates.cache_write_1h,
  };
}

/** The role's model, then its fallbacks. */
function entriesFor(config: Config, role: Role): [ModelEntry, ...ModelEntry[]] {
  const own = role === 'agent' ? undefined : config[role]?.model;
  const model = withInheritedSettings(config, own);
  const listedUnder = own?.fallbacks ? `${role}.model` : 'model';
  const fallbacks = (model.fallbacks ?? []).map((fallback, index) => ({
    key: `${listedUnder}.fallbacks[${index}]`,
    model: withInheritedSettings({ model }, fallback),
  }));
  return [{ key: own ? `${role}.model` : 'model', model }, ...fallbacks];
}

/** A model inherits the main one's settings, except those that belong to another server or another model. */
export function withInheritedSettings({ model: main }: Pick<Config, 'model'>, own: ModelConfig = {}): ModelConfig {
  const inherited = { ...main };
  if (!isSameServer(overlay(inherited, own), main)) {
    inherited.api_key = inherited.headers = inherited.api = inherited.fallbacks = undefined;
  }
  if (own.name && own.name !== inherited.name) {
    inherited.price = inherited.context_tokens = inherited.max_output_tokens = undefined;
    inherited.reasoning_effort = inherited.temperature = inherited.images = inherited.fallbacks = undefined;
  }
  return overlay(inherited, own);
}

function isSameServer(one: ModelConfig, other: ModelConfig | undefined): boolean {
  return baseUrlOf(one).replace(/\/+$/, '') === baseUrlOf(other).replace(/\/+$/, '');
}
