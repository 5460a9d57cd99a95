#!/usr/bin/env bash
set -euo pipefail

node --input-type=module <<'JS'
import { readFileSync, writeFileSync } from 'node:fs';

const ledger = readFileSync('ledger.tsv', 'utf8');
const voided = new Set([...ledger.matchAll(/entry (\d+) was a mistake/g)].map((match) => match[1]));
const perBox = Object.fromEntries([...ledger.matchAll(/a box of (\w+) holds (\d+)/g)].map((match) => match.slice(1)));
const rows = ledger.split('\n').slice(1, -1).map((line) => line.split('\t'));
rows.sort((a, b) => Date.parse(a[1]) - Date.parse(b[1]));

const stock = {};
for (const [entry, , action, item, quantity, unit, note] of rows) {
  if (action === 'void' || voided.has(entry)) continue;
  const pieces = quantity * (unit === 'box' ? perBox[item] : 1);
  if (action === 'count') stock[item] = pieces;
  else if (action === 'rename') {
    stock[note.split(' ').at(-1)] = stock[item];
    delete stock[item];
  } else stock[item] = (stock[item] ?? 0) + (action === 'ship' ? -pieces : pieces);
}
writeFileSync('stock.json', JSON.stringify(stock));
JS
