import { rmSync, symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import type { Project } from '../cli/project.js';
import { saying } from '../cli/scripts.js';
import { append, change, commit, contents, draft, MANIFEST, manifest, RULES, repository } from './fixtures.js';

const REGISTRATION = 'workspace/code_agent.yaml';
const refuted = (more = {}) => manifest([change('c', ['bad'], more)]);

async function apply(project: Project) {
  const { code, stdout, stderr } = await project.ahe('verify-manifest', '-r', 'r.json', '--apply', '--json');
  expect(code, stderr).toBe(1);
  return JSON.parse(stdout).manifests.flatMap(({ changes }) => changes);
}

async function expectRefusal(project: Project, message: RegExp) {
  const before = contents(project);
  expect(await project.ahe('verify-manifest', '-r', 'r.json', '--apply')).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(message),
  });
  expect(contents(project)).toEqual(before);
}

test('an uncommitted edit is undone, staged or not, with unrelated work left alone and a patch to bring it back', async () => {
  const project = await repository();
  const seed = project.read(RULES);
  append(project, RULES, 'Bad rule.');
  project.git('.', 'add', RULES);
  append(project, REGISTRATION, '# Unrelated.');
  project.write({ [MANIFEST]: refuted() });

  const [{ discarded_patch }] = await apply(project);

  expect(project.read(RULES)).toBe(seed);
  expect(project.git('.', 'status', '--porcelain', '-uno')).toBe(`M ${REGISTRATION}`);
  expect(project.json(MANIFEST).verification.status).toBe('reverted');
  project.git('workspace', 'apply', discarded_patch);
  expect(project.read(RULES)).toBe(`${seed}Bad rule.\n`);
});

test.each(['its recorded commit', "its manifest's commit"])(
  'a committed edit is found by %s, and later work stays',
  async (how) => {
    const project = await repository();
    const seed = project.read(RULES);
    append(project, RULES, 'Bad rule.');
    append(project, REGISTRATION, '# Unrelated.');
    project.write({ [MANIFEST]: refuted(how === 'its recorded commit' ? { commit: commit(project) } : {}) });
    commit(project);
    append(project, RULES, 'Later rule.');
    commit(project);

    await apply(project);

    expect(project.read(RULES)).toBe(`${seed}Later rule.\n`);
    expect(project.read(REGISTRATION)).toContain('# Unrelated.');
  },
);

test.each([true, false])(
  'of two drafted changes that share files, only the refuted one goes (committed: %s)',
  async (isCommitted) => {
    const project = await repository();
    const seed = project.read(RULES);
    for (const name of ['bad', 'good']) {
      project.write({ [`workspace/middleware/${name}.ts`]: saying(name) });
      append(project, REGISTRATION, `${name === 'bad' ? 'middlewares:\n' : ''}  - import: middleware.${name}`);
      append(project, RULES, `The ${name} rule.`);
      await draft(project, name);
      if (isCommitted) commit(project);
    }

    await apply(project);

    expect(project.read(RULES)).toBe(`${seed}The good rule.\n`);
    expect(project.read(REGISTRATION)).toMatch(/middlewares:\n {2}- import: middleware\.good\n$/);
    expect(project.files('workspace/middleware')).toEqual(['good.ts']);
  },
);

test('a patch works with no git, on a file with CRLF, and brings back a deleted file', async () => {
  const project = await repository();
  project.write({ 'workspace/MEMORY.md': 'One.\r\nTwo.\r\n', 'workspace/SOUL.md': 'Soul.\n' });
  commit(project);
  project.write({ 'workspace/MEMORY.md': 'One.\r\nThree.\r\n' });
  rmSync(project.path('workspace/SOUL.md'));
  await draft(project, 'bad');
  rmSync(project.path('.git'), { recursive: true });

  await apply(project);

  expect(contents(project)).toMatchObject({ 'MEMORY.md': 'One.\r\nTwo.\r\n', 'SOUL.md': 'Soul.\n' });
});

test('a verdict recorded earlier can be applied with no results', async () => {
  const project = await repository();
  project.write({ 'workspace/MEMORY.md': 'New.', [MANIFEST]: refuted({ file_path: 'MEMORY.md', subtype: 'create' }) });
  await project.ahe('verify-manifest', '-r', 'r.json');
  expect(project.files('workspace')).toContain('MEMORY.md');

  await project.ahe('verify-manifest', '--apply');

  expect(project.files('workspace')).not.toContain('MEMORY.md');
});

test('a later change that does not load without the refuted one goes with it', async () => {
  const project = await repository();
  const seed = project.read(REGISTRATION);
  project.write({
    'workspace/middleware/lib.ts': saying('Hello.'),
    'workspace/middleware/user.ts': "export { default } from './lib.js';",
  });
  append(project, REGISTRATION, 'middlewares:\n  - import: middleware.user');
  append(project, RULES, 'Good rule.');
  const creating = (name: string) => ({ subtype: 'create', file_path: `middleware/${name}.ts` });
  const changes = [
    change('lib', ['bad'], creating('lib')),
    change('user', ['good'], { ...creating('user'), files: ['code_agent.yaml'] }),
    change('rule', ['good']),
  ];
  project.write({ [MANIFEST]: manifest(changes) });

  expect((await apply(project)).map(({ reverted }) => reverted)).toEqual([true, true, false]);
  expect(project.read(REGISTRATION)).toBe(seed);
});

test('a conflict changes nothing', async () => {
  const project = await repository();
  append(project, RULES, 'Bad rule.');
  await draft(project, 'bad');
  commit(project);
  project.write({ [RULES]: project.read(RULES).replace('Bad rule.', 'Bad rule, reworded.') });

  await expectRefusal(project, /conflicts with later edits to systemprompt\.md/);
});

test.each<[string, (project: Project) => unknown, RegExp]>([
  ['git shows no edit', (project) => project.write({ [MANIFEST]: refuted() }), /no such edit to systemprompt\.md/],
  [
    'the commit is unknown',
    (project) => project.write({ [MANIFEST]: refuted({ commit: '--output=x' }) }),
    /not in this repository/,
  ],
  [
    'a kept change shares the diff',
    (project) =>
      project.write({ [RULES]: 'Both.\n', [MANIFEST]: manifest([change('c', ['bad']), change('kept', ['good'])]) }),
    /cannot be told from those of kept/,
  ],
  [
    'an update is to a file that git has never seen',
    (project) =>
      project.write({ 'workspace/MEMORY.md': 'Years of notes.', [MANIFEST]: refuted({ file_path: 'MEMORY.md' }) }),
    /no such edit/,
  ],
  [
    'the file has both a committed and an uncommitted edit',
    (project) => {
      project.write({ [RULES]: 'Bad.\n', [MANIFEST]: refuted() });
      commit(project);
      append(project, RULES, 'Unrelated.');
    },
    /either could be the change/,
  ],
  [
    'the path leads through a link',
    (project) => {
      symlinkSync(project.dir, project.path('workspace/out'));
      const patch = '--- /dev/null\n+++ b/out/r.json\n@@ -0,0 +1 @@\n+x\n';
      project.write({ [MANIFEST]: refuted({ file_path: 'out/r.json', patch }) });
    },
    /symbolic link/,
  ],
])('an unclear target changes nothing: %s', async (_, arrange, message) => {
  const project = await repository();
  arrange(project);
  await expectRefusal(project, message);
});
