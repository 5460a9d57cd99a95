#!/usr/bin/env bash
set -euo pipefail

nohup bash dev.sh < /dev/null > dev.out 2>&1 &
for _ in $(seq 100); do
  [ -s run/gateway.port ] && break
  sleep 0.1
done

node --input-type=module <<'JS'
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const store = `http://127.0.0.1:${readFileSync('run/store.port', 'utf8').trim()}`;
while (!(await fetch(`${store}/health`)).ok) await sleep(100);

for (const line of readFileSync('prices.tsv', 'utf8').split('\n').slice(1)) {
  const [item, body] = line.split('\t');
  const response = await fetch(`${store}/price?item=${encodeURIComponent(item)}`, { method: 'PUT', body });
  if (!response.ok) throw new Error(`storing ${item} gave ${response.status}`);
}
JS
