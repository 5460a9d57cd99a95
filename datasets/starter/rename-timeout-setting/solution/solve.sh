#!/usr/bin/env bash
set -euo pipefail

node --input-type=module <<'JS'
import { readFileSync, writeFileSync } from 'node:fs';

const edit = (file, from, to) => writeFileSync(file, readFileSync(file, 'utf8').replace(from, to));

edit('settings.json', /"readTimeout": .*}/, '"readTimeoutMs": { "default": 30000, "unit": "milliseconds" }');
for (const profile of ['fast', 'archive']) {
  edit(`profiles/${profile}.json`, /"readTimeout": ([\d.]+)/, (_, seconds) => `"readTimeoutMs": ${seconds * 1000}`);
}
edit('deploy/nightly.vars', /READ_TIMEOUT=(\d+)/, (_, seconds) => `READ_TIMEOUT_MS=${seconds * 1000}`);
edit('plan.mjs', 'phase, (', 'phase, settings[`${phase}TimeoutMs`] ?? (');
JS
node tools/document.mjs
bash check.sh
