import { git, read, same } from './support.mjs';

same(
  git('for-each-ref', '--format=%(refname:short) %(objectname)', 'refs/heads').split('\n'),
  ['export 894866a7e6a28ce30385ab19d95a3196dcca70c2', 'main 8c8d1fa7e72721deeeb7c19de93f17946c9f259d'],
  'export should be at the amended "Quote exported fields", main where it was, and no other branch should exist',
);
same(
  git('log', '--walk-reflogs', '--format=%H', 'refs/stash').split('\n').sort(),
  ['4324535b88135b7977d4c5c393496649e275e8b6', '21c836e7364c644c5f978c9f6091d01514fe5812'].sort(),
  'the stash list should hold "introduction" and the later "column widths", as their original commits',
);
same(git('symbolic-ref', 'HEAD'), 'refs/heads/main', 'wrong branch checked out');
same(read('table.conf'), 'width=12\n', 'the uncommitted edit to table.conf was lost');
same(read('notes.txt'), 'Check the totals row.\n', 'notes.txt changed');
same(git('status', '--porcelain'), ' M table.conf\n?? notes.txt', 'the working tree or the index changed');
