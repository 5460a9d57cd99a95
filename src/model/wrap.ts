import type { Model } from './model.js';

/** The same model and fallbacks, each of which answers through what `wrap` makes of it. */
export function wrapModel(model: Model, wrap: (inner: Model) => Model['complete']): Model {
  return {
    name: model.name,
    api: model.api,
    contextTokens: model.contextTokens,
    reasoningEffort: model.reasoningEffort,
    fallbacks: model.fallbacks?.map((fallback) => wrapModel(fallback, wrap)),
    complete: wrap(model),
  };
}
