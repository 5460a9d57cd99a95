import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';

const { entry, modules } = JSON.parse(readFileSync('bundle.json', 'utf8'));
const wrapped = modules.map(
  (name) => `${JSON.stringify(name)}(module, require) {\n${readFileSync(`src/${name}`, 'utf8')}},`,
);
const bundle = readFileSync('loader.txt', 'utf8')
  .replace('__ENTRY__', JSON.stringify(entry))
  .replace('__MODULES__', wrapped.join('\n'));

mkdirSync('out', { recursive: true });
writeFileSync('out/receipt.cjs', bundle);
console.log(`built out/receipt.cjs from ${modules.length} modules`);
