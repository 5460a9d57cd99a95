// Stands before a real registry. The first part of a repository's name can ask for trouble.
import http from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';

const SLOW_PIECES = 12;

const server = http.createServer((request, response) => {
  const { method, url, headers } = request;
  const [, trouble] = (method === 'GET' && /^\/v2\/(slow|stalled)\/.*\/blobs\//.exec(url)) || [];
  if (trouble === 'stalled') return;
  if (url.startsWith('/v2/limited/')) {
    response.writeHead(429, { 'content-type': 'application/json' });
    return response.end(JSON.stringify({ errors: [{ code: 'TOOMANYREQUESTS', message: 'slow down' }] }));
  }
  const target = { host: '127.0.0.1', port: process.argv[2], method, path: url, headers };
  const onward = http.request(target, async (answer) => {
    response.writeHead(answer.statusCode, answer.headers);
    if (!trouble || answer.headers['content-length'] < 10_000) return answer.pipe(response);
    const body = Buffer.concat(await answer.toArray());
    const piece = Math.ceil(body.length / SLOW_PIECES);
    for (let start = 0; start < body.length; start += piece) {
      response.write(body.subarray(start, start + piece));
      await sleep(400);
    }
    response.end();
  });
  request.pipe(onward.on('error', () => response.destroy()));
});
server.listen(0, '127.0.0.1', () => console.log(`listening on 127.0.0.1:${server.address().port}`));
