import { KEY_HEADERS } from '../../support/services/headers.js';
import type { ModelSettings } from '../model.js';
import type { ModelEndpoint } from './endpoint.js';
import { type AttemptError, ServerError } from './errors.js';

type HeaderSet = Record<string, string>;

/**
 * How the key is sent. Servers of Anthropic's protocol read either `x-api-key` or a bearer token, and AWS refuses a
 * request that has both. So the candidates are tried in turn, and the first that the server accepts is kept.
 */
export class ApiKeyHeaders {
  #candidates: HeaderSet[];

  constructor({ apiKey, basicToken }: ModelEndpoint, { headers = {}, isBearerKey }: ModelSettings, keyHeader?: string) {
    const candidates: HeaderSet[] = [];
    if (apiKey && keyHeader && !isBearerKey) candidates.push({ [keyHeader]: apiKey });
    if (apiKey) candidates.push({ authorization: `Bearer ${apiKey}` });
    else if (basicToken) candidates.push({ authorization: `Basic ${basicToken}` });
    // The user's own header may stand in for the key, or be a proxy's that goes beside it.
    if (candidates.length === 0 || KEY_HEADERS.some((name) => name in headers)) candidates.unshift({});
    this.#candidates = candidates.filter((candidate) => !Object.keys(candidate).some((name) => name in headers));
  }

  /** Returns the error of the first candidate that the server let in, or of the very first if it let in none. */
  async tryEach(send: (headers: HeaderSet) => Promise<AttemptError | undefined>): Promise<AttemptError | undefined> {
    let first: AttemptError | undefined;
    for (const candidate of this.#candidates) {
      const error = await send(candidate);
      if (!error) this.#candidates = [candidate];
      if (!isAuthFailure(error)) return error;
      first ??= error;
      // This server has read the header, so it is the key that is wrong.
      if (
        error.causes.has('bad_key_in_vendor_header') &&
        Object.keys(candidate).some((name) => name !== 'authorization')
      )
        break;
    }
    return first;
  }
}

function isAuthFailure(error: AttemptError | undefined): error is ServerError {
  if (!(error instanceof ServerError)) return false;
  const { httpStatus, causes } = error;
  if (causes.has('content_filtered') || causes.has('out_of_money')) return false;
  return httpStatus === 401 || httpStatus === 403 || (httpStatus === 400 && causes.has('about_authorization'));
}
