import { writeFileSync } from 'node:fs';

let seed = 977;
function random(below) {
  seed = (seed * 48271) % 2147483647;
  return seed % below;
}
const two = (value) => String(Math.floor(value)).padStart(2, '0');
const lines = [];
function log(worker, text) {
  const second = lines.length / 2;
  lines.push(`2025-03-04T${two(second / 3600)}:${two((second / 60) % 60)}:${two(second % 60)}Z worker=w${worker} ${text}\n`);
}

let lastJob = 0;
const newJob = () => `job-${++lastJob}`;

// Ordinary traffic uses the connections that no incident has reserved.
const busy = new Map();
const reserved = new Set();
function release(key) {
  const { worker, conn, job } = busy.get(key);
  log(worker, `release conn=${conn} job=${job} queries=${random(40)} result=ok`);
  busy.delete(key);
}
function traffic(count) {
  for (let i = 0; i < count; i++) {
    const [worker, conn] = [1 + random(6), 1 + random(16)];
    const key = `${worker}/${conn}`;
    if (busy.has(key)) release(key);
    else if (!reserved.has(key)) {
      busy.set(key, { worker, conn, job: newJob() });
      log(worker, `acquire conn=${conn} job=${busy.get(key).job} waited=${random(300)}ms`);
    }
  }
}
function hold(worker, conn) {
  const key = `${worker}/${conn}`;
  if (busy.has(key)) release(key);
  reserved.add(key);
  const job = newJob();
  log(worker, `acquire conn=${conn} job=${job} waited=${random(300)}ms`);
  traffic(8000);
  return job;
}

traffic(1500);
hold(1, 3);
hold(2, 3);
hold(4, 9);

log(6, `handoff conn=5 from=${hold(6, 5)} to=${newJob()}`);
const [giver, taker] = [hold(3, 12), newJob()];
log(3, `handoff conn=12 from=${giver} to=${taker}`);

for (const key of [...busy.keys(), ...reserved].filter((key) => key.startsWith('2/'))) {
  busy.delete(key);
  reserved.delete(key);
}
log(2, 'restart all connections of this worker closed');

hold(5, 7);
log(5, 'evict conn=7 closed by the server');
reserved.delete('5/7');

log(1, `release conn=14 job=${hold(1, 14)} queries=3 result=refused (open transaction, the job keeps the connection)`);
log(3, `release conn=12 job=${taker} queries=8 result=ok`);
hold(2, 11);
hold(5, 2);
log(5, 'evict conn=2 closed by the server');
hold(3, 1);

for (const key of [...busy.keys()]) release(key);
writeFileSync('pool.log', lines.join(''));
