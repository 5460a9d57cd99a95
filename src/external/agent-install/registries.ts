// A container cannot reach a registry on the host's loopback, and some reach nothing at all. The relay carries both.

import { createServer, request as httpRequest, type Server } from 'node:http';
import { connect } from 'node:net';
import { type Duplex, pipeline } from 'node:stream';
import { SETUP_TIMEOUT_MS } from '../../agent/setup-script.js';
import { urlsIn } from '../../sandbox/install/registry-settings.js';
import type { Sandbox } from '../../sandbox/sandbox.js';
import { openRelay, type Relay } from '../gateway/relay.js';

const PUBLIC_REGISTRIES = 'https://registry.npmjs.org https://pypi.org https://files.pythonhosted.org';
const LOOPBACK = ['localhost', '127.0.0.1'];
const HAS_NO_ROUTE = '[ "$(wc -l </proc/net/route)" -le 1 ]';

export interface RegistryAccess {
  /** For the install's shell to source. */
  script: string;
  close(): Promise<unknown>;
}

/** Lets a sandbox reach the public registries and the addresses in `settings`, and nothing else of the host's network. */
export async function openRegistryAccess(
  sandbox: Sandbox,
  settings: string,
  signal: AbortSignal,
): Promise<RegistryAccess> {
  const relays: Relay[] = [];
  const close = () => Promise.all(relays.map((relay) => relay.close()));
  // The local sandboxes are on the host's network.
  if (sandbox.paths.root) return { script: '', close };
  const urls = urlsIn(`${PUBLIC_REGISTRIES} ${settings}`);
  try {
    const local = urls.filter(({ hostname }) => LOOPBACK.includes(hostname));
    for (const [port, host] of new Map(local.map((url) => [portOf(url), url.hostname])))
      relays.push(await openRelay(sandbox, (connection) => join(connection, host, port), signal, port));
    const { exitCode } = await sandbox.exec(HAS_NO_ROUTE, { timeoutMs: SETUP_TIMEOUT_MS, user: 'root', signal });
    if (exitCode !== 0) return { script: '', close };
    const proxy = proxyTo(urls);
    const relay = await openRelay(sandbox, (connection) => proxy.emit('connection', connection), signal);
    relays.push(relay);
    const address = `http://127.0.0.1:${relay.port}`;
    return { script: `export http_proxy=${address} https_proxy=${address} no_proxy=${LOOPBACK.join(',')}\n`, close };
  } catch (error) {
    await close();
    throw error;
  }
}

function portOf({ port, protocol }: URL): number {
  return Number(port) || (protocol === 'https:' ? 443 : 80);
}

function join(connection: Duplex, host: string, port: number): void {
  pipeline(connection, connect({ host, port, allowHalfOpen: true }), connection, () => {});
}

function proxyTo(urls: URL[]): Server {
  const allowed = (address: string) => {
    const [wanted] = urlsIn(address);
    return urls.find((url) => url.hostname === wanted?.hostname && portOf(url) === portOf(wanted)) && wanted;
  };
  const refusal = 'The sandbox has no network and ahe reaches only registries for it';
  return createServer((request, response) => {
    const url = allowed(request.url ?? '');
    if (url?.protocol !== 'http:') return void response.writeHead(403, refusal).end();
    const onward = httpRequest(url, { method: request.method, headers: request.headers }, (reply) =>
      pipeline(reply, response.writeHead(reply.statusCode ?? 502, reply.headers), () => {}),
    );
    request.pipe(onward.on('error', () => response.destroy()));
  }).on('connect', (request, connection: Duplex) => {
    const url = allowed(`https://${request.url}`);
    if (!url) return void connection.end(`HTTP/1.1 403 ${refusal}\r\n\r\n`);
    connection.write('HTTP/1.1 200 OK\r\n\r\n');
    join(connection, url.hostname, portOf(url));
  });
}
