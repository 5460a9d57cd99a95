import { GEMINI_HOST, geminiBaseUrl } from '../support/services/gemini-url.js';
import { HttpModel } from './http-model.js';
import type { Api, Model, ModelSettings } from './model.js';
import { PROTOCOLS } from './protocols/registry.js';
import { ModelProxy } from './proxy/proxy.js';
import { ProviderStates } from './retry/provider-state.js';

/** Sends nothing until the first call. Throws `InputError` when a base URL or key is not well formed. */
export function connectModel(settings: ModelSettings, providers = new ProviderStates()): Model {
  const proxies: Partial<Record<Api, ModelProxy>> = {};
  const forward: Model['forward'] = (request, sink, options) => {
    const { api } = request;
    const baseUrl = baseUrlFor(api, settings);
    proxies[api] ??= new ModelProxy({ ...settings, baseUrl, api, isAgentsApi: true }, PROTOCOLS[api], providers);
    return proxies[api].forward(request, sink, options);
  };
  const fallbacks = settings.fallbacks?.map((fallback) => connectModel(fallback, providers));
  const overResponses =
    settings.isApiAssumed && settings.api === 'chat' && !settings.isAgentsApi
      ? () => new HttpModel({ ...settings, api: 'responses' }, PROTOCOLS.responses, providers, forward)
      : undefined;
  return new HttpModel(settings, PROTOCOLS[settings.api], providers, forward, fallbacks, overResponses);
}

/** Where the model's server has the protocol that an agent speaks. */
function baseUrlFor(wanted: Api, { api, baseUrl }: ModelSettings): string {
  // A proxy for several protocols, such as LiteLLM, has Gemini's beside the others and not among them.
  if (wanted === 'gemini' && api !== 'gemini') return baseUrl.replace(/^([^?]*)\/v1\/*(?=\?|$)/, '$1/v1beta');
  const url = new URL(geminiBaseUrl(baseUrl));
  if (wanted !== 'chat' || api !== 'gemini' || url.host !== GEMINI_HOST) return baseUrl;
  // Google serves Chat Completions one folder below its own API.
  url.pathname = '/v1beta/openai';
  return url.href;
}
