import { appendFileSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

const journal = 'state/journal.jsonl';
if (process.argv.includes('--reset')) {
  rmSync('state/lock', { force: true });
  writeFileSync(journal, '');
}
if (existsSync('state/lock')) {
  console.error('state/lock exists: the queue is running or did not stop cleanly (--reset starts afresh)');
  process.exit(1);
}

const waiting = new Set();
for (const [index, line] of readFileSync(journal, 'utf8').split('\n').entries()) {
  if (!line) continue;
  try {
    const { op, job } = JSON.parse(line);
    if (op === 'add') waiting.add(job);
    else waiting.delete(job);
  } catch {
    console.error(`${journal} is damaged at line ${index + 1} (--reset starts afresh)`);
    process.exit(1);
  }
}

writeFileSync('state/lock', 'locked\n');
process.on('exit', () => {
  for (const file of ['state/lock', 'state/port']) rmSync(file, { force: true });
});
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit());
if (!process.argv.includes('--service')) process.stdin.on('end', () => process.exit()).resume();

const server = createServer(async (request, response) => {
  console.log(request.method, request.url);
  if (request.url !== '/jobs') return response.writeHead(404).end();
  if (request.method === 'POST') {
    const job = await text(request);
    appendFileSync(journal, `${JSON.stringify({ op: 'add', job })}\n`);
    waiting.add(job);
  }
  response.end(JSON.stringify([...waiting]));
});
server.listen(0, '127.0.0.1', () => {
  writeFileSync('state/port', `${server.address().port}\n`);
  console.log('queue is up');
});
