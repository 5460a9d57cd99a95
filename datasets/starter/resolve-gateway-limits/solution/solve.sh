#!/usr/bin/env bash
set -euo pipefail

node --input-type=module <<'JS'
import { readFileSync, writeFileSync } from 'node:fs';

const sections = {};
let current;
for (const line of readFileSync('gateway.conf', 'utf8').split('\n')) {
  const [, title, key, value] = line.match(/^\[(.+)\]|^(\w+) = (\S+)/) ?? [];
  if (title) current = sections[title] ??= {};
  else if (value === 'unset') delete current[key];
  else if (key) current[key] = value;
}

function lookUp(section, key) {
  if (!section) return sections.defaults[key];
  return section[key] ?? lookUp(sections[`profile ${section.profile ?? section.extends}`], key);
}
const limits = ['rate', 'burst', 'timeout_ms'].map((key) => [key, Number(lookUp(sections['route checkout'], key))]);
writeFileSync('limits.json', JSON.stringify(Object.fromEntries(limits)));
JS
