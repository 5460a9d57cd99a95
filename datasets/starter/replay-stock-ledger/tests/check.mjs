import { readJson, same } from './support.mjs';

same(
  readJson('stock.json'),
  { BOLT: 8686, CLIP: 7998, DOWEL: 8022, HOOK: 7522, NAIL: 7521, TACK: 6451 },
  'stock.json is wrong; further down, the ledger has boxes, voided entries, stocktakes, a renamed item and entries filed late',
);
