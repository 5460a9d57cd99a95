import assert from 'node:assert/strict';
import { git, read, same } from './support.mjs';

function committedJson(file) {
  const text = git('show', `main:${file}`);
  assert.doesNotThrow(() => JSON.parse(text), `the committed ${file} is not valid JSON`);
  return JSON.parse(text);
}

same(git('symbolic-ref', 'HEAD'), 'refs/heads/main', 'wrong branch checked out');
same(
  git('log', '-1', '--format=%P', 'main').split(' '),
  ['de4598fa1864baa3227f64c0d31e9fc5f9562117', 'c5f763dfc49512ca65b4b06e9b9dd0dc4cff5941'],
  'main should end in one merge of its old tip and data-tables; its parents are wrong',
);
same(
  git('ls-tree', '-r', '--name-only', 'main').split('\n'),
  ['README.md', 'TODO.md', 'factors.json', 'options.json'],
  'the merge holds the wrong files',
);
same(
  git('show', 'main:README.md'),
  'Converts any length in factors.json, to four decimal places by default.',
  'the resolution made by hand in README.md was lost',
);
same(committedJson('options.json'), { precision: 4, locale: 'en-GB' }, 'options.json should have the change from each side');
same(
  committedJson('factors.json'),
  { foot: 0.3048, yard: 0.9144, mile: 1609.344 },
  'factors.json should carry the fix that main made in factors.mjs',
);
same(git('show', 'main:TODO.md'), 'Add areas.', 'the unrelated edit to TODO.md was committed');
same(read('TODO.md'), 'Add areas.\nAdd volumes.\n', 'the uncommitted edit to TODO.md was lost');
same(read('scratch.txt'), '3 miles is about 4828 metres\n', 'scratch.txt changed');
same(git('diff', '--name-only', 'HEAD'), 'TODO.md', 'only TODO.md should differ from the merge commit');
