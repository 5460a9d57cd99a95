import { expect, it } from 'vitest';
import { scriptBehaviour } from '../../../src/analysis/actions/shell.js';

it.each([
  ['for f in a b; do cat $f; done > out.txt', 'edit', ['out.txt']],
  ['case $a in x) ls;; esac', 'look', []],
  ['echo $(python x.py)', 'run', []],
  ['echo "a; pytest" 2> errors.txt', 'look', []],
  ['cat > "my file.py" <<EOF\n`pytest`\nEOF', 'edit', ['my file.py']],
  [`cat > a.py <<'EOF'\n${'x = 1\n'.repeat(8000)}EOF\nsudo timeout 5 pytest`, 'test', ['a.py']],
  ['echo hi > C:\\tmp\\a.txt', 'edit', ['C:\\tmp\\a.txt']],
  ['exit()', 'run', []],
])('tells what script %# does', (script, effect, writes) => {
  expect(scriptBehaviour(script)).toMatchObject({ effect, writes });
});

it.each(['$(', '$((', '{ ', '((1+', '[[ ! '])('reads %s repeated thousands of times, and finds no edit', (piece) => {
  expect(scriptBehaviour(piece.repeat(3000)).writes).toEqual([]);
});

it('takes a script with hundreds of open substitutions for one unknown program, without parsing it', () => {
  const nested = (depth) => scriptBehaviour(`echo a > b; ${'$('.repeat(depth)}`);
  expect(nested(100).writes).toEqual(['b']);
  expect(nested(300)).toMatchObject({ effect: 'run', writes: [] });
});
