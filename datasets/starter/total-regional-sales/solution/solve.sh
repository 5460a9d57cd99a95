#!/usr/bin/env bash
set -euo pipefail

node --input-type=module <<'JS'
import { readFileSync, writeFileSync } from 'node:fs';

const rows = [[]];
for (const [, quoted, bare, end] of readFileSync('sales.csv', 'utf8').matchAll(/(?:"([^"]*)"|([^,\r\n]*))(,|\r?\n)/g)) {
  rows.at(-1).push((quoted ?? bare).trim());
  if (end !== ',') rows.push([]);
}

const seen = new Set();
const totals = {};
let header;
for (const row of rows.filter((fields) => fields.length)) {
  if (row.includes('region')) {
    header = row;
    continue;
  }
  const sale = Object.fromEntries(header.map((name, i) => [name, row[i]]));
  if (sale.id === 'TOTAL' || seen.has(sale.id)) continue;
  seen.add(sale.id);
  const cents = sale.amount_cents ?? sale.amount.replace('(', '-').replace(/[,.)]/g, '');
  const region = sale.region.toLowerCase();
  totals[region] = (totals[region] ?? 0) + Number(cents);
}
writeFileSync('totals.json', JSON.stringify(totals));
JS
