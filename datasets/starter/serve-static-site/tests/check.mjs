import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { client, read, same } from './support.mjs';

const send = client('server.port');
async function expectStatus(method, path, status) {
  const response = await send(method, path);
  same(response.status, status, `wrong status for ${method} ${path}`);
  return response;
}

const fresh = `é ${randomUUID()}`;
writeFileSync('public/new page.txt', fresh);
same((await expectStatus('GET', '/new%20page.txt?v=2', 200)).text, fresh, 'a new file was not served as written');

for (const [path, file, type] of [
  ['/', 'index.html', 'text/html'],
  ['/menu/', 'menu/index.html', 'text/html'],
  ['/site.css', 'site.css', 'text/css'],
  ['/new%20page.txt', 'new page.txt', 'text/plain'],
]) {
  const content = read(`public/${file}`);
  const { text, headers } = await expectStatus('GET', path, 200);
  same(text, content, `wrong body for ${path}`);
  assert.ok(headers['content-type']?.startsWith(type), `${path} should be ${type}, not ${headers['content-type']}`);
  const head = await expectStatus('HEAD', path, 200);
  same(head.headers['content-length'], String(Buffer.byteLength(content)), `wrong Content-Length for HEAD ${path}`);
}

same((await expectStatus('GET', '/menu', 301)).headers.location, '/menu/', 'wrong Location for /menu');
await expectStatus('POST', '/', 405);
await expectStatus('GET', '/%E0%A4', 400);
for (const path of ['/absent.txt', '/site.css/more', '/..%2Fpublic-drafts/prices.txt']) await expectStatus('GET', path, 404);
await expectStatus('GET', '/', 200);
