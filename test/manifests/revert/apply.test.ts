import { chmodSync, mkdirSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import type { Project } from '../../cli/project.js';
import { saying } from '../../cli/scripts.js';
import { append, change, commit, contents, draft, MANIFEST, manifest, RULES, repository } from '../fixtures.js';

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

test('work that is staged, and then edited again, stays as it was staged', async () => {
  const project = await repository();
  const seed = project.read(RULES);
  append(project, RULES, 'Bad rule.');
  await draft(project, 'bad');
  commit(project);
  project.write({ [RULES]: `Staged.\n${seed}Bad rule.\n` });
  project.git('.', 'add', RULES);
  project.write({ [RULES]: `Not staged.\n${seed}Bad rule.\n` });

  const { stdout } = await project.ahe('verify-manifest', '-r', 'r.json', '--apply');

  expect(project.read(RULES)).toBe(`Not staged.\n${seed}`);
  expect(project.git('.', 'show', `:${RULES}`)).toBe(`Staged.\n${seed}Bad rule.`);
  expect(stdout).toContain('What is staged of systemprompt.md was left alone');
});

test.each([true, false])('a deleted script can be run once it is back (committed: %s)', async (isCommitted) => {
  const project = await repository();
  const script = 'workspace/tools/x.sh';
  project.write({ [script]: 'true\n' });
  chmodSync(project.path(script), 0o755);
  commit(project);
  rmSync(project.path(script));
  await draft(project, 'bad');
  if (isCommitted) commit(project);

  await apply(project);

  expect(statSync(project.path(script)).mode & 0o100).toBe(0o100);
});

test("git's own patch is undone for a change that names a folder", async () => {
  const project = await repository();
  project.write({ 'workspace/memory/a.md': 'A.\n' });
  project.git('.', 'add', '--all');
  const patch = `${project.git('.', 'diff', '--cached')}\n`;
  project.write({ 'workspace/memory/b.md': 'B.\n', [MANIFEST]: refuted({ file_path: 'memory/', patch }) });

  await apply(project);

  expect(project.files('workspace/memory')).toEqual(['b.md']);
});

test('a rename is undone when the change names both ends', async () => {
  const project = await repository();
  project.write({ 'workspace/MEMORY.md': 'Notes.\n' });
  commit(project);
  project.git('workspace', 'mv', 'MEMORY.md', 'experiences.md');
  project.write({
    [MANIFEST]: refuted({ file_path: 'experiences.md', files: ['MEMORY.md'], commit: commit(project) }),
  });

  await apply(project);

  expect(project.read('workspace/MEMORY.md')).toBe('Notes.\n');
  expect(project.files('workspace')).not.toContain('experiences.md');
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
    'an update is to a folder that git has never seen',
    (project) =>
      project.write({ 'workspace/memory/a.md': 'Years of notes.', [MANIFEST]: refuted({ file_path: 'memory' }) }),
    /no such edit to memory/,
  ],
  [
    "an update's commit renames its file",
    (project) => {
      project.git('workspace', 'mv', 'systemprompt.md', 'AGENTS.md');
      project.write({ [MANIFEST]: refuted({ file_path: 'AGENTS.md', commit: commit(project) }) });
    },
    /brings in all of AGENTS\.md/,
  ],
  [
    'the clone is too shallow to show what a commit did',
    (project) => {
      append(project, REGISTRATION, '# Edited.');
      const fields = { subtype: 'create', file_path: 'MEMORY.md', files: ['code_agent.yaml'] };
      project.write({ 'workspace/MEMORY.md': 'New.', [MANIFEST]: refuted(fields) });
      project.write({ '.git/shallow': `${commit(project)}\n` });
    },
    /git fetch --unshallow/,
  ],
  [
    'a change that was verified earlier shares the commit',
    (project) => {
      const kept = manifest([change('kept', ['good'])], { verification: { status: 'verified' } });
      project.write({ [RULES]: 'Both.\n', [MANIFEST]: refuted(), 'workspace/manifests/kept.json': kept });
      commit(project);
    },
    /cannot be told from those of kept/,
  ],
  [
    "the uncommitted diff holds a kept change's patch",
    async (project) => {
      append(project, RULES, 'Good rule.');
      await draft(project, 'good');
      append(project, RULES, 'Bad rule.');
      project.write({ [MANIFEST]: refuted() });
    },
    /cannot be told from those of ch_001/,
  ],
  [
    'a folder has taken the place of the file',
    (project) => {
      rmSync(project.path(RULES));
      mkdirSync(project.path(RULES));
      project.write({ [MANIFEST]: refuted() });
    },
    /systemprompt\.md is no longer a file/,
  ],
  [
    'the deleted file was a link',
    async (project) => {
      symlinkSync('systemprompt.md', project.path('workspace/AGENTS.md'));
      commit(project);
      rmSync(project.path('workspace/AGENTS.md'));
      await draft(project, 'bad');
    },
    /AGENTS\.md was a symbolic link/,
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
  await arrange(project);
  await expectRefusal(project, message);
});
