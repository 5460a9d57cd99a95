#!/usr/bin/env bash
set -euo pipefail

node --input-type=module <<'JS'
import { readFileSync, writeFileSync } from 'node:fs';

const groups = {};
for (const line of readFileSync('readings.jsonl', 'utf8').trim().split('\n')) {
  const record = JSON.parse(line);
  for (const { time, epoch_s, temp, status } of record.samples ?? [record]) {
    if (status !== 'ok' || temp === null || temp === '') continue;
    const instant = new Date(time ?? epoch_s * 1000).toISOString();
    const group = (groups[`${instant.slice(0, 10)},${record.sensor.toLowerCase()}`] ??= new Map());
    group.set(instant, record.unit === 'F' ? (temp - 32) / 1.8 : temp);
  }
}
const row = (key) => `${key},${groups[key].size},${Math.max(...groups[key].values()).toFixed(1)}\n`;
writeFileSync('daily.csv', `day,sensor,readings,max_c\n${Object.keys(groups).sort().map(row).join('')}`);
JS
