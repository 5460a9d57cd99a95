import { mapStrings } from '../support/formats/lenient-json.js';
import { redact } from '../support/secrets.js';
import type { Model } from './model.js';
import { wrapModel } from './wrap.js';

/** The same model and fallbacks, which are sent none of these secrets, whoever wrote the request. */
export function maskModel(model: Model, secrets: readonly string[]): Model {
  if (secrets.length === 0) return model;
  const mask = <T>(value: T) => mapStrings(value, (text) => redact(text, secrets));
  const forward = model.forward?.bind(model);
  return {
    ...wrapModel(model, (inner) => (request, options) => inner.complete(mask(request), options)),
    forward: forward && ((request, ...rest) => forward({ ...request, body: mask(request.body) }, ...rest)),
  };
}
