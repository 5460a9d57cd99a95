import { sales } from './sales.mjs';
import { readJson, same } from './support.mjs';

const totals = {};
for (const { region, cents } of sales) totals[region] = (totals[region] ?? 0) + cents;

same(
  readJson('totals.json'),
  totals,
  'totals.json is wrong; further down, sales.csv changes columns, units and number style, and has repeats and multi-line notes',
);
