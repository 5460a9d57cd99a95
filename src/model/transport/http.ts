import { Agent, type Dispatcher, EnvHttpProxyAgent, interceptors, request } from 'undici';
import type { ModelEndpoint } from './endpoint.js';

const MAX_REDIRECTS = 20;

export interface HttpReply {
  status: number;
  headers: Headers;
  body: AsyncIterable<Uint8Array>;
}

/** Posts a request, and resolves once the reply's headers have arrived, whatever its status. */
export type SendHttp = (
  url: URL,
  request: { body: Uint8Array; headers: Record<string, string>; signal: AbortSignal },
) => Promise<HttpReply>;

/** Follows redirects, and sends `secretHeaders` only to the endpoint's own origin. */
export function httpSender(endpoint: ModelEndpoint, secretHeaders: string[]): SendHttp {
  // The watchdog keeps the time. By default undici gives up after 300 s of silence.
  const noTimeouts = { headersTimeout: 0, bodyTimeout: 0 };
  const agent = endpoint.isLoopback ? new Agent(noTimeouts) : new EnvHttpProxyAgent(noTimeouts);
  const dispatcher = agent.compose(
    dropHeadersOnRedirect(new URL(endpoint.address).origin, secretHeaders),
    interceptors.redirect({ maxRedirections: MAX_REDIRECTS }),
  );
  return async (url, options) => {
    // `fetch` would copy the body twice, which with a long history is the slowest part of a step.
    const { statusCode, headers, body } = await request(url, { ...options, method: 'POST', dispatcher });
    const entries = Object.entries(headers).map(([name, value]): [string, string] => [name, String(value)]);
    return { status: statusCode, headers: new Headers(entries), body };
  };
}

/** After a redirect to another origin, undici drops only `authorization` and cookies. Its headers are then one flat list. */
function dropHeadersOnRedirect(origin: string, names: string[]): Dispatcher.DispatcherComposeInterceptor {
  return (dispatch) => (options, handler) => {
    const { headers } = options;
    if (!Array.isArray(headers) || new URL(options.origin ?? origin).origin === origin)
      return dispatch(options, handler);
    const kept = headers.filter((_, position) => !names.includes(String(headers[position - (position % 2)])));
    return dispatch({ ...options, headers: kept }, handler);
  };
}
