import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { hasCode, InputError, messageOf } from '../../support/errors.js';
import type { Warn } from '../../support/warning.js';
import { contentSecurityPolicy, type ReportSite } from './site.js';

const ADDRESS = '127.0.0.1';
/** With any port, since a forwarded one need not be ours. A page whose own name is made to point here sends that name. */
const OWN_HOST = /^(localhost|127\.0\.0\.1|\[::1\])(:\d{1,5})?$/i;

export interface SiteServer {
  url: string;
  close(): Promise<void>;
}

interface Reply {
  status: number;
  type: string;
  body: string | Buffer;
}

/** Serves what `site` gives, and never a file by its path. Port 0 is any free one. */
export async function serveSite(site: ReportSite, port: number, warn: Warn): Promise<SiteServer> {
  const headers = {
    allow: 'GET, HEAD',
    'cache-control': 'no-store',
    'content-security-policy': contentSecurityPolicy(),
    'cross-origin-resource-policy': 'same-origin',
    'referrer-policy': 'no-referrer',
    'x-content-type-options': 'nosniff',
  };
  const server = createServer(async (request, response) => {
    const { status, type, body } = await answer(request, site).catch((error) => {
      warn({ code: 'page_failed', subject: request.url, message: messageOf(error) });
      // The cause may quote a file, so only the terminal gets it.
      return refusal(500, 'This could not be read. The terminal that runs ahe view says why.');
    });
    response.writeHead(status, { ...headers, 'content-type': type, 'content-length': Buffer.byteLength(body) });
    response.end(body);
  });
  await once(server.listen(port, ADDRESS), 'listening').catch((error) => {
    if (!hasCode(error, 'EADDRINUSE', 'EACCES')) throw error;
    const cause = hasCode(error, 'EACCES') ? 'is not open to this user' : 'is in use, perhaps by another ahe view';
    throw new InputError(`Port ${port} ${cause}. Give another with --port, or leave --port out for any free one.`);
  });
  return {
    url: `http://${ADDRESS}:${(server.address() as AddressInfo).port}/`,
    async close() {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}

async function answer({ headers, method, url = '' }: IncomingMessage, site: ReportSite): Promise<Reply> {
  if (!OWN_HOST.test(headers.host ?? '')) return refusal(403, 'Open this page as 127.0.0.1 or localhost.');
  if (method !== 'GET' && method !== 'HEAD') return refusal(405, 'These pages can only be read.');
  const pathname = plainPath(url);
  if (pathname === undefined) return refusal(400, 'That is not a path within the report.');
  const content = await site.get(pathname);
  return content ? { status: 200, ...content } : refusal(404, 'The report has no such page.');
}

/** Not by `URL`, which would resolve a `..` that ought to be refused. */
function plainPath(target: string): string | undefined {
  try {
    const pathname = decodeURIComponent(target.replace(/\?.*/s, ''));
    return pathname.startsWith('/') && !/\/\/|\/\.\.?(\/|$)|[\\\p{Cc}]/u.test(pathname) ? pathname : undefined;
  } catch {
    return undefined;
  }
}

function refusal(status: number, message: string): Reply {
  return { status, type: 'text/plain; charset=utf-8', body: `${message}\n` };
}
