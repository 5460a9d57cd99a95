import { read, sameText } from './support.mjs';

const missing = [41, 45, 47, 48]
  .flatMap((batch) => Array.from({ length: 25 }, (_, i) => (batch - 1) * 25 + i))
  .filter((i) => i + 1 !== 1009)
  .map((i) => `P${7001 + i * 3},bin-${(i * 7) % 40},${(i * 13) % 90}\n`);

sameText(
  read('remaining.csv').replace(/\n?$/, '\n'),
  `part,bin,quantity\n${missing.join('')}`,
  'remaining.csv should hold the batches that the end of import.log leaves rolled back or unstarted, less rejected rows',
);
