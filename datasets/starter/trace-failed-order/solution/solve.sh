#!/usr/bin/env bash
set -euo pipefail

node --input-type=module <<'JS'
import { readFileSync, writeFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';

const read = (name) => readFileSync(`records/${name}`);
const log = [gunzipSync(read('shop.log.2.gz')), read('shop.log.1'), read('shop.log')].join('');

const attempts = [];
let next = log.match(/ req=(\w+) checkout started order=ORD-48213\n/);
while (next) {
  attempts.push(next[1]);
  next = log.match(` req=(\\w+) retry scheduled retry_of=${next[1]}\n`);
}
const [, host, trace] = log.match(`host=(\\S+) ERROR req=${attempts.at(-1)} .*\n((?: .*\n)+)`);
const cause = [...trace.matchAll(/Caused by: (\w+)/g)].at(-1)[1];
writeFileSync('incident.json', JSON.stringify({ attempts, host, cause }));
JS
