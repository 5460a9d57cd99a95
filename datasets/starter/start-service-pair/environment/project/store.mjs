import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

const prices = new Map();
const readyAt = Date.now() + 1500;

const server = createServer(async (request, response) => {
  const { pathname, searchParams } = new URL(request.url, 'http://store');
  const item = searchParams.get('item');
  if (Date.now() < readyAt) return response.writeHead(503).end();
  if (pathname === '/health') return response.end('ok');
  if (pathname !== '/price') return response.writeHead(404).end();
  if (request.method === 'PUT') prices.set(item, await text(request));
  response.writeHead(prices.has(item) ? 200 : 404).end(prices.get(item));
});
server.listen(0, '127.0.0.1', () => {
  mkdirSync('run', { recursive: true });
  writeFileSync('run/store.port', `${server.address().port}\n`);
  console.log('store is listening');
});
