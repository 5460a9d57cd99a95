import { mkdirSync, writeFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';

let seed = 4821;
function random(below) {
  seed = (seed * 48271) % 2147483647;
  return seed % below;
}
const requestId = () => `r${(0x10000000 + random(0x6fffffff)).toString(16)}`;
const codes = ['E_POOL_EMPTY', 'E_DNS_TIMEOUT', 'E_CERT_EXPIRED', 'E_DISK_FULL', 'E_LOCK_WAIT'];
const frames = (count) =>
  Array.from({ length: count }, () => `\n    at step${random(90)} (checkout.mjs:${1 + random(900)})`).join('');
const failure = (id, depth, ...causes) =>
  `ERROR req=${id} attempt failed\n  Error: E_CHECKOUT${frames(depth)}` +
  causes.map((code) => `\n  Caused by: ${code}${frames(depth)}`).join('');

const events = [];
while (events.length < 75000) {
  const id = requestId();
  const host = `host=web-${1 + random(12)}`;
  events.push(`${host} INFO req=${id} checkout started order=ORD-${100000 + random(800000)}`);
  if (random(25)) events.push(`${host} INFO req=${id} checkout done status=200 took=${random(900)}ms`);
  else {
    events.push(`${host} ${failure(id, 3, codes[random(5)])}`);
    events.push(`host=web-${1 + random(12)} INFO req=${requestId()} retry scheduled retry_of=${id}`);
  }
}

const [first, second, third, last] = ['r5c1e07a4', 'r2b9d44f0', 'r71aa03c8', 'r3f60be15'];
const backlog = Array.from({ length: 120000 }, (_, i) => `ORD-${10000 + i}`).join(',');
const planted = [
  [9000, 'host=web-2 INFO req=r6d02c9b1 checkout started order=ORD-482130'],
  [21000, `host=web-4 INFO req=${first} checkout started order=ORD-48213`],
  [21040, `host=web-4 ${failure(first, 4, 'E_LOCK_WAIT')}`],
  [24900, `host=web-9 INFO req=${second} retry scheduled retry_of=${first}`],
  [25100, `host=web-9 ${failure(second, 4, 'E_POOL_EMPTY')}`],
  [33000, `host=web-1 DEBUG backlog snapshot last_req=${second} orders=${backlog}`],
  [41000, `host=web-3 INFO req=${third} retry scheduled retry_of=${second}`],
  [41070, `host=web-3 ${failure(third, 4, 'E_DNS_TIMEOUT')}`],
  [58000, `host=web-11 INFO req=${last} retry scheduled retry_of=${third}`],
  [58200, `host=web-11 ${failure(last, 35, 'E_POOL_EMPTY', 'E_DNS_TIMEOUT', 'E_CERT_EXPIRED')}`],
  [66000, `host=web-1 DEBUG backlog snapshot last_req=${last} orders=${backlog}`],
];
for (const [position, event] of planted) events.splice(position, 0, event);

const two = (value) => String(Math.floor(value)).padStart(2, '0');
const lines = events.map((event, i) => `2025-03-04T${two(i / 3600)}:${two((i / 60) % 60)}:${two(i % 60)}Z ${event}\n`);
mkdirSync('records');
writeFileSync('records/shop.log.2.gz', gzipSync(lines.slice(0, 25000).join(''), { level: 1 }));
writeFileSync('records/shop.log.1', lines.slice(25000, 50000).join(''));
writeFileSync('records/shop.log', lines.slice(50000).join(''));
