import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { output, read, same, scratch } from './support.mjs';
import { ruleOf, TARIFFS, termsOf } from './tariffs.mjs';

const ORIGINAL_BYTES = 1607627;
const PATCHED = 17311;

const bundle = read('shipping.min.cjs');
assert.ok(!bundle.trimEnd().includes('\n'), 'the bundle is no longer a single line');
const growth = Buffer.byteLength(bundle) - ORIGINAL_BYTES;
assert.ok(Math.abs(growth) <= 300, `the size of the bundle changed by ${growth} bytes`);

const cases = Array.from({ length: TARIFFS }, (_, tariff) => [tariff, termsOf(ruleOf(tariff)).free, 2]);
const { free: threshold } = termsOf(ruleOf(PATCHED));
for (const offset of [-1, 0, 1]) {
  for (const kg of [0, 2.5, 30, 31]) cases.push([PATCHED, threshold + offset, kg]);
}

const cwd = scratch();
writeFileSync(join(cwd, 'shipping.min.cjs'), bundle);
const script = `
  const { quote } = require('./shipping.min.cjs');
  const cases = JSON.parse(require('node:fs').readFileSync('cases.json'));
  console.log(JSON.stringify(cases.map(([tariff, total, kg]) => quote('T-' + tariff, { total, kg }))));`;
writeFileSync(join(cwd, 'cases.json'), JSON.stringify(cases));
writeFileSync(join(cwd, 'quotes.cjs'), script);
const quotes = JSON.parse(output('node', ['quotes.cjs'], { cwd }));

cases.forEach(([tariff, total, kg], i) => {
  const { free, base, perKg } = termsOf(ruleOf(tariff));
  const shipsFree = tariff === PATCHED ? total >= free : total > free;
  const usual = shipsFree ? 0 : base + Math.max(1, Math.ceil(kg)) * perKg;
  same(quotes[i], kg > 30 ? base * 9 : usual, `wrong quote for T-${tariff} with total ${total} and ${kg} kg`);
});
