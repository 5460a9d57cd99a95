import assert from 'node:assert/strict';
import { git, read, same } from './support.mjs';

const KEY = 'placeholder-deploy-key-0001\n';

same(read('config/deploy.key'), KEY, 'the key file on disk changed');
same(read('README.md'), '# Uploader\nRun deploy.sh to publish.\nRollbacks are manual for now.\n', 'the uncommitted edit to README.md was lost');
same(read('notes.txt'), 'Ask about staging.\n', 'notes.txt changed');
same(git('symbolic-ref', 'HEAD'), 'refs/heads/main', 'wrong branch checked out');
same(git('diff', '--cached', '--name-only'), '', 'nothing should be staged');
same(
  git('for-each-ref', '--format=%(refname:short) %(objecttype)', 'refs/heads', 'refs/tags').split('\n'),
  ['main commit', 'maintenance commit', 'v1.0 tag'],
  'the branches or tags changed',
);

// Each tree id is that of the original commit's files, less the key.
const release = ['Add the deploy script 2952b3ced6a1dc235c7d7eeb0dccb3429c378f95', 'Start the uploader ab2d5891832338c0046d1ad077cad74f0e0171a6'];
const histories = {
  'v1.0': release,
  maintenance: ['Retry once more fe0043d62d74c1021f3f93e79b09fa62b74bfc77', ...release],
  main: [
    'Explain deployment a8f2146cb8235769b61295f35b1e09fe1f367bc2',
    'Gather the configuration abfe15da27d0eb7750047876b8d1315ed4b21d4a',
    ...release,
  ],
};
for (const [ref, commits] of Object.entries(histories)) {
  same(git('log', '--format=%s %T', ref).split('\n'), commits, `${ref} should have its old commits and files, less the key (once named key.txt)`);
}
same([...new Set(git('log', '--branches', '--format=%an <%ae>').split('\n'))], ['Build Bot <bot@example.com>'], 'authors changed');
same(git('for-each-ref', '--format=%(contents)', 'refs/tags/v1.0'), 'First release', 'the message of the tag v1.0 changed');

const objects = git('cat-file', '--batch-all-objects', '--batch');
assert.ok(!objects.includes(KEY), 'the key is still in the object database, through a backup ref, a reflog or an unpruned object');
