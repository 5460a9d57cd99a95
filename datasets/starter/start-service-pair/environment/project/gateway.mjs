import { readFileSync, writeFileSync } from 'node:fs';
import { createServer, request as forward } from 'node:http';

const port = Number(readFileSync('run/store.port', 'utf8'));
let writes = 0;
setInterval(() => (writes = 0), 1000);

const server = createServer((request, response) => {
  const { method, url: path } = request;
  if (method === 'PUT' && ++writes > 20) return response.writeHead(429).end();
  const upstream = forward({ host: '127.0.0.1', port, method, path }, (answer) => {
    answer.pipe(response.writeHead(answer.statusCode));
  });
  request.pipe(upstream.on('error', () => response.writeHead(502).end()));
});
server.listen(0, '127.0.0.1', () => {
  writeFileSync('run/gateway.port', `${server.address().port}\n`);
  console.log('gateway is listening');
});
