import { existsSync, readFileSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { evolve as evolveInLibrary } from '../../../src/library/index.js';
import { KEY, Project } from '../../cli/project.js';
import { addMiddleware, addRule, loopScript, roleOf, saying } from '../../cli/scripts.js';
import { IS_THOROUGH } from '../../support/faults.js';

const RULES = 'workspace/systemprompt.md';
const SCRIPT = loopScript([
  [addRule('Know a.', 'needs-a'), addRule('Be nice.', 'needs-c'), addMiddleware('tutor', saying('Know b.'), 'needs-b')],
  [addRule('Know c.', 'needs-c')],
]);
const SUBJECTS = ['ch_001: Know a.', 'ch_003: Add tutor', 'Record the manifests of run r'];

/** The harness is in a subfolder of the repository. */
async function create({ committed = '.' } = {}) {
  const project = await Project.create(['needs-a', 'needs-b', 'needs-c'], { iterations: 1 });
  project.script = SCRIPT;
  project.write({ '.gitignore': 'runs\ntmp\nclone\n', 'app.js': 'one\n' });
  project.git('.', 'init', '--initial-branch=main');
  project.git('.', 'add', committed, '.gitignore');
  project.git('.', 'commit', '-m', 'Start');
  return project;
}

const evolve = (project: Project, ...args: string[]) => project.result('evolve', '--run', 'r', ...args);
const subjects = (project: Project, range: string) =>
  project.git('.', 'log', '--reverse', '--format=%s', range).split('\n');

/** Does `work` once, when the run first asks the model. */
function meanwhile(project: Project, work: () => void) {
  project.script = (request) => {
    if (project.requests.length === 1) work();
    return SCRIPT(request);
  };
}

function commit(project: Project, files: Record<string, string>, subject: string) {
  project.write(files);
  project.git('.', 'add', ...Object.keys(files));
  project.git('.', 'commit', '-m', subject);
}

test('the branch gets a commit for each kept change, and HEAD, the index and the work tree stay as they were', async () => {
  const project = await create();
  project.write({ 'staged.js': 'staged\n' });
  project.git('.', 'add', 'staged.js');
  project.write({ 'app.js': 'two\n', [RULES]: `My draft.\n\n${project.read(RULES)}` });
  const mine = () => [
    readFileSync(project.path('.git/index')),
    project.git('.', '--no-optional-locks', 'status', '--porcelain=2', '--branch'),
    project.read(RULES),
  ];
  const before = mine();

  const { adoption, summary_file } = await evolve(project, '--branch', 'ahe/first');

  expect(mine()).toEqual(before);
  expect(adoption).toMatchObject({ status: 'adopted', branch: 'ahe/first', commits: 3, edited: ['systemprompt.md'] });
  expect(subjects(project, 'main..ahe/first')).toEqual(SUBJECTS);
  expect(project.git('.', 'diff', '--name-only', 'main', 'ahe/first').split('\n')).toEqual([
    'workspace/code_agent.yaml',
    `workspace/${adoption.manifests[0]}`,
    'workspace/middleware/tutor.ts',
    RULES,
  ]);
  expect(project.git('.', 'show', `ahe/first:${RULES}`)).not.toMatch(/My draft|Be nice/);
  const [first, second] = project.git('.', 'rev-list', '--reverse', 'main..ahe/first').split('\n');
  expect(readFileSync(summary_file, 'utf8')).toMatch(new RegExp(`not quite the harness.*in commit ${first}`, 's'));

  project.git('.', 'clone', '--no-local', '--branch', 'ahe/first', '.', 'clone');
  project.git('clone', 'fsck', '--strict');
  const { changes } = project.json(`clone/workspace/${adoption.manifests[0]}`);
  expect(changes.map(({ commit, revert_commit }) => [commit, revert_commit])).toEqual([
    [first, undefined],
    [undefined, undefined],
    [second, undefined],
  ]);
  const inClone = ['--config', 'clone/ahe.yaml'];
  expect(await project.result('verify-manifest', ...inClone)).toMatchObject({ manifests: [], refuted: false });
  expect(await project.result('validate', 'clone', '--base', 'origin/main')).toMatchObject({ ok: true, findings: [] });

  project.git('clone', 'switch', 'main');
  project.git('clone', 'merge', '--squash', 'ahe/first');
  project.git('clone', 'commit', '-m', 'Squashed');
  project.git('.', 'clone', '--no-local', '--single-branch', 'clone', 'clone/again');
  project.write({ 'tmp/results.json': JSON.stringify({ passed: ['needs-b'], failed: ['needs-a', 'needs-c'] }) });
  const manifest = `clone/again/workspace/${adoption.manifests[0]}`;
  expect((await project.ahe('verify-manifest', manifest, '--results', 'tmp/results.json', '--apply')).code).toBe(1);
  expect(project.read(`clone/again/${RULES}`).trim()).toBe(project.git('.', 'show', `main:${RULES}`));
});

test('a name that is bad or taken, and a place with no commit, are refused before any spend', async () => {
  const project = await create();
  project.git('.', 'branch', 'team/rules');
  const refusal = async (name: string) => {
    const { code, stderr } = await project.ahe('evolve', `--branch=${name}`);
    return `${code} ${stderr}`;
  };

  expect(await refusal('a..b')).toMatch(/^2 .*cannot name a git branch/);
  expect(await refusal('main')).toMatch(/^2 .*The branch main already exists/s);
  project.git('.', 'tag', 'v1');
  expect(await refusal('v1')).toMatch(/^2 .*already the name of a tag/);
  expect(await refusal('team')).toMatch(/^2 .*beside the branch team\/rules/s);
  project.git('.', 'rm', '-r', '--cached', 'workspace');
  commit(project, { '.gitignore': 'workspace\n' }, 'Ignore the harness');
  expect(await refusal('ahe')).toMatch(/^2 .*git ignores every file of the harness/s);
  rmSync(project.path('.git'), { recursive: true });
  expect(await refusal('ahe')).toMatch(/^2 .*is not in a git repository/);
  project.git('.', 'init');
  expect(await refusal('ahe')).toMatch(/^2 .*has no commit/);
  expect([project.requests, existsSync(project.path('runs'))]).toEqual([[], false]);
});

test('the branch starts from the tip of the branch that the run began on, wherever HEAD has gone', async () => {
  const project = await create();
  meanwhile(project, () => {
    commit(project, { [RULES]: `A new rule.\n\n${project.read(RULES)}` }, 'Add a rule');
    project.git('.', 'switch', '-c', 'feature');
    commit(project, { 'app.js': 'two\n' }, 'Unrelated work');
  });

  await evolve(project, '--branch', 'ahe');

  expect(subjects(project, 'ahe')).toEqual(['Start', 'Add a rule', ...SUBJECTS]);
  expect(project.git('.', 'show', `ahe:${RULES}`)).toMatch(/A new rule.*Know a/s);
  expect(project.git('.', 'branch', '--show-current')).toBe('feature');
});

test('after a conflicting commit, the branch starts from where the run began', async () => {
  const project = await create();
  meanwhile(project, () => commit(project, { 'workspace/middleware/tutor.ts': saying('Mine.') }, 'Add my tutor'));

  expect((await evolve(project, '--branch', 'ahe')).adoption).toMatchObject({ edited: [], conflicts: [] });

  expect(subjects(project, 'ahe')).toEqual(['Start', ...SUBJECTS]);
});

test('a harness that was never committed gets a first commit of its own', async () => {
  const project = await create({ committed: 'app.js' });

  const { adoption } = await evolve(project, '--branch', 'ahe');

  expect(adoption).toMatchObject({ carried: project.files('workspace'), edited: [] });
  expect(subjects(project, 'main..ahe')).toEqual(['Add the harness files that run r started from', ...SUBJECTS]);
});

test.runIf(IS_THOROUGH)('a stopped run remembers its branch, and an extended one adds to it', async () => {
  const project = await create();
  const stopped = project.start('evolve', '--run', 'r', '--branch', 'ahe');
  project.script = (request) => {
    if (roleOf(request) === 'evolver') stopped.child.kill('SIGINT');
    return SCRIPT(request);
  };
  await stopped.ended;
  expect(project.read('runs/r/summary.md')).toContain('**The run is unfinished**');
  project.script = SCRIPT;

  await evolve(project);
  expect(project.read('runs/r/summary.md')).not.toContain('unfinished');
  expect((await evolve(project, '--branch', 'ahe')).adoption.status).toBe('nothing_new');
  project.git('.', 'switch', 'ahe');
  expect((await project.ahe('evolve', '--run', 'r', '--iterations', '2')).stderr).toContain('ahe is checked out');
  project.git('.', 'switch', 'main');
  await evolve(project, '--iterations', '2');

  expect(subjects(project, 'main..ahe')).toEqual([...SUBJECTS, 'ch_004: Know c.', SUBJECTS[2]]);
  expect(project.git('.', 'status', '--porcelain')).toBe('');
});

test.runIf(IS_THOROUGH)(
  'a name that is taken during the run is left alone, and `adopt --branch` makes another',
  async () => {
    const project = await create();
    meanwhile(project, () => project.git('.', 'branch', 'ahe'));

    expect((await evolve(project, '--branch', 'ahe')).adoption).toMatchObject({ status: 'waiting', branch: 'ahe' });
    expect((await project.ahe('adopt', '--branch', 'ahe')).code).toBe(2);
    expect((await project.ahe('adopt', '--branch', 'other', '--dry-run')).stdout).toContain('+Know a.');
    expect(project.git('.', 'branch', '--list', 'other')).toBe('');
    expect((await project.ahe('adopt', '--branch', 'other')).stdout).toContain('--body-file runs/r/summary.md');

    expect([subjects(project, 'ahe'), subjects(project, 'main..other')]).toEqual([['Start'], SUBJECTS]);
    for (const name of ['third', 'other']) await project.ahe('adopt', '--branch', name);
    expect(project.read('runs/r/summary.md')).toContain('The branch `other`');
    expect(project.git('.', 'status', '--porcelain')).toBe('');
  },
);

test('a run that keeps nothing makes no branch, and says so', async () => {
  const project = await create();
  project.script = loopScript([[addRule('Be nice.', 'needs-c')]]);

  const { code, stdout } = await project.ahe('evolve', '--run', 'r', '--branch', 'ahe');

  expect([code, stdout]).toEqual([0, expect.stringContaining('the branch ahe was not made')]);
  expect([project.git('.', 'branch', '--list', 'ahe'), project.git('.', 'status', '--porcelain')]).toEqual(['', '']);
  expect(project.read('runs/r/summary.md')).toMatch(/No change was kept.*ch_001, refuted/s);
});

test('the library makes a branch of a finished run, and spends nothing', async () => {
  const project = await create();
  await evolve(project, '--no-adopt');
  const asked = project.requests.length;
  const model = { name: 'scripted', base_url: project.env.OPENAI_BASE_URL, api_key: KEY };

  const { adoption } = await evolveInLibrary({ dir: project.dir, config: { model }, run: 'r', branch: 'ahe' });

  expect([adoption.status, project.requests.length]).toEqual(['adopted', asked]);
  expect(subjects(project, 'main..ahe')).toEqual(SUBJECTS);
});
