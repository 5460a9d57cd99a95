import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { extname, join, resolve, sep } from 'node:path';

const root = resolve('public');
const types = { '.html': 'text/html', '.css': 'text/css', '.txt': 'text/plain' };

function answer({ method, url }) {
  if (method !== 'GET' && method !== 'HEAD') return { status: 405 };
  const [path] = url.split('?');
  try {
    const file = join(root, decodeURIComponent(path), path.endsWith('/') ? 'index.html' : '');
    if (!file.startsWith(root + sep)) return { status: 404 };
    if (statSync(file).isDirectory()) return { status: 301, headers: { location: `${path}/` } };
    const headers = { 'content-type': types[extname(file)] ?? 'application/octet-stream' };
    return { status: 200, headers, body: readFileSync(file) };
  } catch (error) {
    return { status: error instanceof URIError ? 400 : 404 };
  }
}

const server = createServer((request, response) => {
  const { status, headers, body = '' } = answer(request);
  response.writeHead(status, { ...headers, 'content-length': body.length }).end(body);
});
server.listen(0, '127.0.0.1', () => writeFileSync('server.port', `${server.address().port}\n`));
