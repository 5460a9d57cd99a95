#!/usr/bin/env bash
set -euo pipefail

node --input-type=module <<'JS'
import { readFileSync, writeFileSync } from 'node:fs';

// Another tariff shares this rule, so the tariff gets a corrected copy.
const bundle = readFileSync('shipping.min.cjs', 'utf8');
const [entry, name] = bundle.match(/"T-17311":(\w+)/);
const [, body] = bundle.match(`function ${name}(\\(o\\)\\{.*?\\})`);
writeFileSync('shipping.min.cjs', bundle.replace(entry, `"T-17311":function${body.replace('total>', 'total>=')}`));
JS
