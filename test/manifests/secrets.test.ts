import { expect, test } from 'vitest';
import { draftManifest } from '../../src/workflows/manifest/draft.js';
import { verifyManifests } from '../../src/workflows/verify-manifest/verify.js';
import type { Project } from '../cli/project.js';
import { change, commit, contents, MANIFEST, manifest, repository } from './fixtures.js';

const FILE = 'workspace/code_agent.yaml';
const server = (name: string, password: string, args = '') =>
  `  - name: ${name}\n    command: ${name}\n${args}    env:\n      DB: ${password}\n`;
const QUIET = '    args: [--quiet]\n';
const CLAIMS = { failureEvidence: 'It failed.', rootCause: 'A cause.', targetedFix: 'A fix.', expectedFixes: ['bad'] };

async function withServer() {
  const project = await repository();
  const seed = project.read(FILE);
  const registration = (...servers: string[]) => ({ [FILE]: `${seed}mcp_servers:\n${servers.join('')}` });
  project.write(registration(server('db', 'swordfish')));
  commit(project);
  return { project, registration, workspace: project.path('workspace') };
}

const revert = (project: Project) =>
  verifyManifests({ workspace: project.path('workspace'), results: project.path('r.json'), apply: true });

test('a draft and a discarded patch have no secret, and a revert keeps one that was rotated', async () => {
  const { project, registration, workspace } = await withServer();
  project.write(registration(server('db', 'swordfish', QUIET)));
  await draftManifest({ workspace, ...CLAIMS });
  project.write(registration(server('db', 'marlin', QUIET)));

  await revert(project);

  expect(project.read(FILE)).toBe(registration(server('db', 'marlin'))[FILE]);
  const written = Object.values(contents(project, 'workspace/manifests'));
  expect(written).toEqual(Array(2).fill(expect.stringContaining('ahe-placeholder-DB-')));
  expect(written.join()).not.toMatch(/swordfish|marlin/);
});

test('a revert brings back a secret from the history, and does not delete the only copy of one', async () => {
  const { project, registration, workspace } = await withServer();
  project.write(registration(server('other', 'marlin')));
  await draftManifest({ workspace, ...CLAIMS });

  await expect(revert(project)).rejects.toThrow('would delete DB from code_agent.yaml');

  commit(project);
  await revert(project);
  expect(project.read(FILE)).toBe(registration(server('db', 'swordfish'))[FILE]);
});

test('a discarded patch has nothing from a file that git ignores', async () => {
  const project = await repository();
  const patch = '--- a/memory/own.md\n+++ b/memory/own.md\n@@ -1,1 +1,2 @@\n Private.\n+Bad.\n';
  project.write({
    '.gitignore': 'own.md\n',
    'workspace/memory/own.md': 'Private.\nBad.\n',
    [MANIFEST]: manifest([change('c', ['bad'], { file_path: 'memory/own.md', patch })]),
  });

  await revert(project);

  expect(project.read('workspace/memory/own.md')).toBe('Private.\n');
  expect(project.files('workspace/manifests')).toEqual(['m.json']);
});
