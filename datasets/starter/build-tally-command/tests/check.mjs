import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { read, run, same, sameText, scratch } from './support.mjs';

read('tally.mjs');
const cwd = scratch();
writeFileSync(join(cwd, 'one'), 'b\r\n7\n\n__proto__\nb');
writeFileSync(join(cwd, '--top'), ' b\n7\n');

function expectRun(what, args, input, stdout, status = 0, stderr = '') {
  const result = run('node', [resolve('tally.mjs'), ...args], { cwd, input });
  const label = `${what} (tally.mjs ${args.join(' ')})`;
  same([result.status, result.stderr.trimEnd()], [status, stderr], `${label}: wrong exit status or standard error`);
  sameText(result.stdout, stdout, label);
}

expectRun('empty input', [], '\n\r\n', '');
expectRun('several inputs', ['one', '-', '--', '--top'], 'b\nz', '3  37.5% b\n2  25.0% 7\n1  12.5% __proto__\n1  12.5% z\n1  12.5%  b\n');
expectRun('ties at the cut', ['-', '--top', '1'], 'x\n2\nx\n2\ny\n', '2  40.0% x\n2  40.0% 2\n');
expectRun(
  'exact halves',
  [],
  'a\n'.repeat(1971) + 'b\n'.repeat(23) + 'c\n'.repeat(3) + 'd\n'.repeat(3),
  '1971  98.6% a\n  23   1.2% b\n   3   0.2% c\n   3   0.2% d\n',
);
for (const args of [['--top', '0'], ['--top', '1e1'], ['one', '--top'], ['-x']]) {
  expectRun('bad usage', args, 'a\n', '', 2, 'tally: bad usage');
}

const many = Array.from({ length: 30000 }, (_, i) => `línea número ${i} ✓✓✓✓`);
expectRun(
  'a large input and output through pipes, with an unreadable file',
  ['absent', '-'],
  many.join('\n'),
  many.map((line) => `1   0.0% ${line}\n`).join(''),
  1,
  'tally: cannot read absent',
);
