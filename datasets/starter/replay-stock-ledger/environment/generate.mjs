import { writeFileSync } from 'node:fs';

let seed = 808;
function random(below) {
  seed = (seed * 48271) % 2147483647;
  return seed % below;
}
const items = ['BOLT', 'CLIP', 'HOOK', 'NAIL', 'PEG', 'TACK'];

const entries = Array.from({ length: 3000 }, (_, i) => {
  const item = items[random(6)];
  const receives = i < 60 || random(2);
  return {
    action: receives ? 'receive' : 'ship',
    item: item === 'PEG' && i > 2200 ? 'DOWEL' : item,
    quantity: receives ? 20 + random(40) : 1 + random(20),
  };
});
const late = [1490, 1495];
Object.assign(entries, {
  700: { action: 'receive', item: 'BOLT', quantity: 4, unit: 'box', note: 'a box of BOLT holds 50 pieces' },
  910: { action: 'receive', item: 'CLIP', quantity: 3, unit: 'box', note: 'a box of CLIP holds 144 pieces' },
  1200: { action: 'receive', item: 'NAIL', quantity: 900 },
  1260: { action: 'void', note: 'entry 1201 was a mistake and never happened' },
  1490: { action: 'receive', item: 'HOOK', quantity: 55 },
  1495: { action: 'ship', item: 'TACK', quantity: 17 },
  1500: { action: 'count', item: 'HOOK', quantity: 3100, note: 'stocktake: this is the true stock at this time' },
  1800: { action: 'ship', item: 'BOLT', quantity: 2, unit: 'box' },
  1950: { action: 'receive', item: 'TACK', quantity: 300 },
  2000: { action: 'count', item: 'TACK', quantity: 4200, note: 'stocktake: this is the true stock at this time' },
  2100: { action: 'void', note: 'entry 1951 was a mistake and never happened' },
  2200: { action: 'rename', item: 'PEG', note: 'this item is now coded DOWEL' },
  2500: { action: 'receive', item: 'CLIP', quantity: 2, unit: 'box' },
});

const lines = entries.map(({ action, item = '', quantity = '', unit = quantity ? 'piece' : '', note = '' }, i) => {
  const time = new Date(Date.UTC(2025, 0, 1) + i * 3_600_000).toISOString().replace('.000', '');
  return `${[i + 1, time, action, item, quantity, unit, note].join('\t')}\n`;
});
// Two entries were filed long after they happened.
const filed = lines.filter((_, i) => !late.includes(i));
filed.splice(2700, 0, ...late.map((i) => lines[i]));
writeFileSync('ledger.tsv', `entry\ttime\taction\titem\tquantity\tunit\tnote\n${filed.join('')}`);
