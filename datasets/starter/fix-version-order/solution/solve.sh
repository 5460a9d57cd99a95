#!/usr/bin/env bash
set -euo pipefail

cat > compare.mjs <<'JS'
function parse(version) {
  const [, core, tag] = version.match(/^([\d.]+)(?:-([^+]+))?/);
  return { core: core.split('.'), tag: tag?.split('.') };
}

function comparePart(a, b) {
  const [aNumeric, bNumeric] = [a, b].map((part) => /^\d+$/.test(part));
  if (aNumeric && bNumeric) return Number(BigInt(a) - BigInt(b));
  if (aNumeric !== bNumeric) return aNumeric ? -1 : 1;
  return Number(a > b) - Number(a < b);
}

function compareParts(a, b) {
  for (let i = 0; i < Math.min(a.length, b.length); i++) {
    const order = comparePart(a[i], b[i]);
    if (order) return order;
  }
  return a.length - b.length;
}

export function compare(a, b) {
  const [left, right] = [parse(a), parse(b)];
  const order = compareParts(left.core, right.core);
  if (order) return order;
  return left.tag && right.tag ? compareParts(left.tag, right.tag) : Number(!left.tag) - Number(!right.tag);
}
JS
node publish.mjs
bash check.sh
