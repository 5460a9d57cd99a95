import { git, read, same } from './support.mjs';

const PUBLISHED = '8b168ccf54458fa601e87494b8197cfccdae0df0';

same(git('rev-parse', 'published'), PUBLISHED, 'the tag moved');
same(git('symbolic-ref', 'HEAD'), 'refs/heads/main', 'wrong branch checked out');
same(git('for-each-ref', '--format=%(refname:short)', 'refs/heads/search'), 'search', 'the branch search does not exist');

// Each commit is given as its subject and the id of its tree.
const branches = {
  search: [
    'search: index titles 467b6bc806438dd38017063c6ada87f243ef92ee',
    'search: allow typing slips 4e88c8fe48a6dc75b94277e117fe501ab4f7a391',
  ],
  main: [
    'Stop tracking local settings 14af07fbb4a3625787de5d9f3504c0adb4e6cba3',
    'Add opening hours b26dc57da9cfe296f31b76e689c43d57475e8ced',
  ],
};
for (const [branch, commits] of Object.entries(branches)) {
  same(git('log', '--reverse', '--format=%s %T', `${PUBLISHED}..${branch}`).split('\n'), commits, `wrong commits on ${branch}`);
  same(git('rev-parse', `${branch}~2`), PUBLISHED, `${branch} does not start at published`);
}
same(git('log', '-1', '--format=%b', 'main'), 'search: is not affected by this.', 'a commit lost the body of its message');

same(git('status', '--porcelain'), 'MM site.conf\n?? notes.txt', 'the staged, unstaged or untracked files changed');
same(git('show', ':site.conf'), 'title=Town Library\npage_size=10', 'the staged version of site.conf changed');
same(read('site.conf'), 'title=Town Library\npage_size=25\n', 'the unstaged version of site.conf changed');
same(read('notes.txt'), 'Order more shelves.\n', 'notes.txt changed');
same(git('stash', 'list', '--format=%H'), 'd9092b3a4b7392b817956f19ce7863a681b313a6', 'the stash list changed');
same(read('local.conf'), 'database=branch-office-copy\n', 'the ignored file local.conf was overwritten');
