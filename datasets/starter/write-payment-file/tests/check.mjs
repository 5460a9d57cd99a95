import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { output, read, run, same, sameText, scratch } from './support.mjs';

const folder = scratch();
const [input, result] = [join(folder, 'in.json'), join(folder, 'out.pay')];
const file = (...records) => records.map((text) => `${text}${' '.repeat(48 - Buffer.byteLength(text))}\n`).join('');
const nines = '9'.repeat(48);
function batch(...rows) {
  const payments = rows.map(([account, amount, payee]) => ({ account, amount, payee }));
  writeFileSync(input, JSON.stringify({ date: '2031-12-01', sender: 'Example Trading Company Ltd', payments }));
  return ['bankfile.mjs', input, result];
}
const header = 'H011231Example Trading Comp';

sameText(
  read('batch.pay'),
  file(
    'H070325Example Wholesale',
    'P00010044102291C000000012050Paper Supplies',
    'P00020077001932D000000001999Café Fund',
    'T000200000000012050000000000019990121104223',
    nines,
  ),
  'batch.pay',
);

output('node', batch(
  ['9999999999', '1.1', 'Nineteen bytes longé'],
  ['5', '-0.00', 'Skipped'],
  ['99999-99998', '-0.29', '東京都中央区銀座'],
  ['12', '9999999999', 'Seventeen bytes a😀'],
));
const full = file(
  header,
  'P00019999999999C000000000110Nineteen bytes long',
  'P00029999999998D000000000029東京都中央区',
  'P00030000000012C999999999900Seventeen bytes a',
  'T000301000000000010000000000000290000000009',
);
sameText(read(result), full, 'a batch with multi-byte names, a zero payment and exactly five records');

same(run('node', batch(['1', '5', 'Fits'], ['2', '-10000000000.00', 'Too large'])).status, 1, 'wrong exit code for an amount that does not fit');
sameText(read(result), full, 'a refused batch should leave the output file alone');

output('node', batch());
sameText(read(result), file(header, `T${'0'.repeat(42)}`, nines, nines, nines), 'an empty batch');
