import { mkdirSync, writeFileSync } from 'node:fs';

const record = (op, number) => `${JSON.stringify({ op, job: `render-${number}` })}\n`;
let journal = '';
for (let number = 1; number <= 60; number++) {
  // One write was cut short, and the next record landed on the same line.
  if (number === 56) journal += '{"op":"add","job":"rend';
  journal += record('add', number);
  if (number % 7) journal += record('done', number);
}
journal += '{"op":"done","job":"render-7';

mkdirSync('state');
writeFileSync('state/journal.jsonl', journal);
writeFileSync('state/lock', 'locked\n');
