// When the main model fails, asks the `model.fallbacks` of ahe.yaml in order.
import type { Middleware, ModelFailure } from 'ahe/harness';

export const defaults = {
  status_codes: [408, 429, 500, 502, 503, 504, 529],
  error_types: ['unavailable'],
  failure_threshold: 3,
  probe_after_sec: 60,
};
type Params = typeof defaults;

/** The circuit breaker: the main model's failures in a row, and the time of the last. */
interface State {
  failures: number;
  failedAt: number;
}

const MAIN = 0;

export function checkParams({ status_codes, error_types, failure_threshold, probe_after_sec }: Params): void {
  if (!status_codes.every((code) => Number.isInteger(code) && code >= 400 && code < 600))
    throw new Error('status_codes must be numbers from 400 to 599');
  if (!error_types.every((type) => type === 'unavailable' || type === 'rejected'))
    throw new Error('error_types may hold only unavailable and rejected');
  if (failure_threshold < 1) throw new Error('failure_threshold must be 1 or more');
  if (probe_after_sec < 0) throw new Error('probe_after_sec must be 0 or more');
}

export default {
  async wrapModelCall(request, next, { state, params, model }) {
    const { failures = 0, failedAt = 0 } = state;
    const isOpen = failures >= params.failure_threshold && Date.now() - failedAt < params.probe_after_sec * 1000;
    const fallbacks = Array.from({ length: model.fallbacks }, (_, index) => index + 1);
    let mainFailure: unknown;
    // An open breaker leaves the main model as the last resort.
    for (const fallback of isOpen ? [...fallbacks, MAIN] : [MAIN, ...fallbacks]) {
      try {
        if (fallback !== MAIN) return await next(request, { fallback });
        const reply = await next(request);
        state.failures = 0;
        return reply;
      } catch (error) {
        if (fallback !== MAIN) continue;
        if (!isListed(error as ModelFailure, params)) throw error;
        Object.assign(state, { failures: failures + 1, failedAt: Date.now() });
        mainFailure = error;
      }
    }
    throw mainFailure;
  },
} satisfies Middleware<State, Params>;

function isListed({ code, status }: ModelFailure, params: Params): boolean {
  if (code === 'context_length') return false;
  return params.error_types.includes(code) || (status !== undefined && params.status_codes.includes(status));
}
