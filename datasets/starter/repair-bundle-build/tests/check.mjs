import { createHash } from 'node:crypto';
import { cpSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { output, read, same, sameText, scratch } from './support.mjs';

function runAlone(bundle, ...args) {
  const cwd = scratch();
  writeFileSync(join(cwd, 'receipt.cjs'), read(bundle));
  return output('node', ['receipt.cjs', ...args], { cwd });
}

const sources = ['main.cjs', 'money/price.cjs', 'layout/plain.cjs', 'layout/table.cjs'].map((name) => read(`src/${name}`));
same(
  createHash('sha256').update(sources.join('')).digest('hex'),
  'a6224412afd0d4f81bd839dad3399e8d59d28152dc318d8a93e445e540a3a418',
  'a file under src/ was changed',
);

sameText(runAlone('out/receipt.cjs', 'jam=425', 'bun=80'), 'jam: $4.25\nbun: $0.80\ntotal: $5.05\n', 'plain receipt');
sameText(runAlone('out/receipt.cjs', '--table', 'jam=425'), 'jam.......     $4.25\ntotal.....     $4.25\n', 'table receipt');

const copy = scratch();
cpSync('.', copy, { recursive: true });
rmSync(join(copy, 'out/receipt.cjs'));
writeFileSync(join(copy, 'src/money/price.cjs'), "module.exports = (cents) => '$&$$' + cents;\n");
output('node', ['build.mjs'], { cwd: copy });
sameText(
  runAlone(join(copy, 'out/receipt.cjs'), 'jam=425'),
  'jam: $&$$425\ntotal: $&$$425\n',
  'a rebuild after src/money/price.cjs changed should carry that source unaltered',
);
