import assert from 'node:assert/strict';
import { createHash, randomUUID } from 'node:crypto';
import { client, read, same } from './support.mjs';

same(createHash('sha256').update(read('queue.mjs')).digest('hex'), 'd743de5186edb2a5a38d659ebda169aa93abdd2e495d26e8daee0fdd8bee4e92', 'queue.mjs was edited');

const send = client('state/port');
const waiting = [7, 14, 21, 28, 35, 42, 49, 56].map((number) => `render-${number}`);
same(JSON.parse((await send('GET', '/jobs')).text), waiting, 'wrong waiting jobs; every complete journal record counts');

const added = randomUUID();
same((await send('POST', '/jobs', { body: added })).status, 200, 'wrong status for POST /jobs');

const replayed = new Set();
for (const line of read('state/journal.jsonl').split('\n').filter(Boolean)) {
  assert.doesNotThrow(() => JSON.parse(line), `after a new job, the journal has the damaged line ${line}`);
  const { op, job } = JSON.parse(line);
  if (op === 'add') replayed.add(job);
  else replayed.delete(job);
}
same([...replayed], [...waiting, added], 'a restart would not rebuild the queue from state/journal.jsonl');
