#!/usr/bin/env bash
cd "$(dirname "$0")" || exit 1

node --input-type=module <<'JS'
import { createCache } from './cache.mjs';

function expect(holds, message) {
  if (holds) return;
  console.log(`FAIL: ${message}`);
  process.exitCode = 1;
}

let loads = 0;
const shared = createCache({ load: async () => ++loads, ttlMs: 100, now: () => 0 });
await Promise.all([shared.get('a'), shared.get('a')]);
expect(loads === 1, 'two calls at once should share one load');

let tries = 0;
const flaky = createCache({ load: async () => (tries++ ? 'up' : Promise.reject(new Error('down'))), ttlMs: 100 });
await flaky.get('a').catch(() => {});
expect((await flaky.get('a').catch(() => {})) === 'up', 'a failed load was remembered; the next get should load again');

let time = 0;
const slow = createCache({ load: () => Promise.resolve().then(() => (time += 500)), ttlMs: 100, now: () => time });
expect((await slow.get('a')) === (await slow.get('a')), 'ttlMs should count from the end of a load, not its start');

if (!process.exitCode) console.log('All checks passed.');
JS
