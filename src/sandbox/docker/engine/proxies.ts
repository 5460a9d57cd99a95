import { readDockerProxies } from '../../../support/services/docker-proxies.js';
import { findEndpoint } from './endpoint.js';

export type Proxies = Record<string, string>;

/** To a proxy, these would mean its own machine. The gateway and the servers that a task starts are here. */
const LOOPBACK = ['localhost', '127.0.0.1', '::1'];

/** The variables that the `docker` command would give to this engine's builds and containers. */
export async function findProxies(variables = process.env): Promise<Proxies> {
  const byEngine = await readDockerProxies(variables);
  if (byEngine.size === 0) return {};
  const { address } = await findEndpoint(variables);
  return withNoProxy(byEngine.get(address) ?? byEngine.get('default') ?? {}, LOOPBACK);
}

/** The same proxies, with `hosts` reached directly. */
export function withNoProxy(proxies: Proxies, hosts: string[]): Proxies {
  if (Object.keys(proxies).length === 0 || proxies.NO_PROXY === '*') return proxies;
  const direct = [...new Set([...(proxies.NO_PROXY?.split(',') ?? []), ...hosts])].join(',');
  return { ...proxies, NO_PROXY: direct, no_proxy: direct };
}
