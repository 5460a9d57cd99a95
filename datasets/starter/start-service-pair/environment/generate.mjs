import { writeFileSync } from 'node:fs';
import { prices } from './prices.mjs';

writeFileSync('prices.tsv', ['item\tprice', ...prices.map((row) => row.join('\t'))].join('\n'));
