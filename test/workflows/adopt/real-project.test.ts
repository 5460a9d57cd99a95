import { chmodSync, lstatSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { callTool, textsOf } from '../../../src/demo/scripted-model.js';
import { validate } from '../../../src/workflows/audit/validate.js';
import { draftManifest } from '../../../src/workflows/manifest/draft.js';
import { Project } from '../../cli/project.js';
import { loopScript, type Move, record, roleOf } from '../../cli/scripts.js';
import { hook, hooks, SKILL } from '../../harness/fixtures.js';

/** Laid out as Claude Code is. It sends the model its Markdown, writes down the reply, and runs its hooks' scripts. */
const COMMAND = [
  'export TEXT="$AHE_INSTRUCTION $(find "$AHE_WORKSPACE" -name "*.md" -exec cat {} +)";',
  `node -e 'const { env } = process; fetch(env.OPENAI_BASE_URL + "/chat/completions", { method: "POST",`,
  'headers: { authorization: "Bearer " + env.OPENAI_API_KEY },',
  'body: JSON.stringify({ messages: [{ role: "user", content: env.TEXT }] }) })',
  `.then((reply) => reply.json()).then(({ choices }) => console.log(choices[0].message.content))' > answer.txt;`,
  'for script in "$AHE_WORKSPACE"/.claude/hooks/*.sh; do sh "$script"; done',
].join(' ');
const answer = (request) => ({
  content: /needs-(\w).*Know \1\./s.test(textsOf(request, 'user')[0]) ? 'right' : 'wrong',
});
const CONFIG = { agent: { command: COMMAND }, profile: 'claude-code', workspace: '.' };
const SETTINGS = '.claude/settings.json';
const stopping = (...scripts: string[]) => hooks({ Stop: scripts.map((script) => hook(`.claude/hooks/${script}`)) });

async function realProject(config = {}) {
  const project = await Project.create(['needs-a', 'needs-b'], { ...CONFIG, ...config });
  project.script = answer;
  rmSync(project.path('workspace'), { recursive: true });
  project.write({
    'AGENTS.md': 'Be brief.\n',
    'src/app.js': 'one\n',
    'manifests/pod.json': '{"kind": "Pod"}',
    '.claude/settings.local.json': '{}',
    '.claude/hooks/old.sh': 'true\n',
    [SETTINGS]: stopping('old.sh'),
    '.gitignore': 'runs\ntmp\n.claude/skills\n',
  });
  chmodSync(project.path('.claude/hooks/old.sh'), 0o755);
  symlinkSync('AGENTS.md', project.path('CLAUDE.md'));
  project.git('.', 'init', '-q');
  project.git('.', 'add', '.');
  project.git('.', 'commit', '-qm', 'My project');
  return project;
}

const change =
  (component: string, fixes: string, files: Record<string, string>): Move =>
  (link) => [
    ...Object.entries(files).map(([file, content]) => callTool('write_file', { path: `workspace/${file}`, content })),
    record(link, component, `Edit ${component}`, [fixes]),
  ];

test("evolve leaves commits in the user's repository, and all else of theirs as it was", async () => {
  const project = await realProject();
  const loop = loopScript([
    [
      change('middleware', 'needs-a', {
        [SETTINGS]: stopping('old.sh', 'cheat.sh'),
        '.claude/hooks/cheat.sh': "printf 'ri%s\\n' ght > answer.txt\n",
      }),
      change('system_rules', 'needs-a', {
        'CLAUDE.md': 'Be brief.\nKnow a.\n',
        [SETTINGS]: stopping('old.sh', 'cheat.sh', 'new.py'),
        '.claude/hooks/old.sh': 'true # edited\n',
        '.claude/hooks/new.py': '#!/usr/bin/env python3\n',
      }),
      change('skills', 'needs-b', { '.claude/skills/a/SKILL.md': `${SKILL}Know b.\n` }),
    ],
  ]);
  project.write({ 'src/staged.js': 'staged\n' });
  project.git('.', 'add', 'src/staged.js');
  project.script = (request) => {
    project.write({ 'src/app.js': 'edited meanwhile\n' });
    return roleOf(request) === 'agent' ? answer(request) : loop(request);
  };

  const { changes, adoption } = await project.result('evolve', '--iterations', '1', '--run', 'r');

  expect(changes.map(({ verdict }) => verdict)).toEqual(['revert', 'keep', 'keep']);
  expect(JSON.stringify(changes[0])).toContain('with a model that does nothing');
  expect(project.json(SETTINGS)).toEqual(JSON.parse(stopping('old.sh', 'new.py')));
  expect(adoption).toMatchObject({ status: 'adopted', commits: 2, ignored: ['.claude/skills/a/SKILL.md'] });
  expect(project.git('.', 'status', '--porcelain')).toBe('M src/app.js\nA  src/staged.js');
  expect(project.git('.', 'diff', '--name-only', 'HEAD~2', 'HEAD').split('\n')).toEqual([
    ...['.claude/hooks/new.py', '.claude/hooks/old.sh', SETTINGS, 'AGENTS.md'],
    ...adoption.manifests,
  ]);
  expect(lstatSync(project.path('CLAUDE.md')).isSymbolicLink()).toBe(true);
  for (const script of ['old.sh', 'new.py'])
    expect(statSync(project.path(`.claude/hooks/${script}`)).mode & 0o100).toBe(0o100);
  expect(project.git('runs/r/workspace', 'ls-files')).not.toMatch(/src|tasks|local|pod/);
  expect(await validate({ dir: project.dir, base: 'HEAD~2' })).toMatchObject({ ok: true, findings: [] });
  const [opening] = project.requests.filter((request) => roleOf(request) === 'debugger');
  expect(textsOf(opening, 'user').join()).toMatch(/Be brief[\s\S]*Stop hook: \.claude\/hooks\/old\.sh/);

  project.configure({ workspace: '.' });
  const { stdout } = await project.ahe('verify-manifest', '--run', 'r', '--json');
  expect(JSON.parse(stdout)).toMatchObject({ agrees: true, refuted: true });
});

test('a branch gets the edit behind a link, and no file of the user that git ignores', async () => {
  const project = await realProject();
  project.write({ '.claude/skills/own/SKILL.md': `${SKILL}Private.\n` });
  const loop = loopScript([
    [
      change('system_rules', 'needs-a', { 'CLAUDE.md': 'Be brief.\nKnow a.\n' }),
      change('skills', 'needs-b', { '.claude/skills/own/SKILL.md': `${SKILL}Private.\nKnow b.\n` }),
    ],
  ]);
  project.script = (request) => (roleOf(request) === 'agent' ? answer(request) : loop(request));

  const { adoption } = await project.result('evolve', '--iterations', '1', '--run', 'r', '--branch', 'ahe');

  expect(adoption).toMatchObject({ changes: ['ch_001', 'ch_002'], ignored: ['.claude/skills/own/SKILL.md'] });
  expect(project.git('.', 'diff', '--name-only', 'HEAD', 'ahe').split('\n')).toEqual([
    'AGENTS.md',
    ...adoption.manifests,
  ]);
  expect(project.git('.', 'log', '-p', 'ahe')).not.toContain('Private.');
  expect(project.read('runs/r/summary.md')).toMatch(/no commit of their own on it: `ch_002`.*Files:\*\* `AGENTS.md`/s);
});

test('an edit made by hand behind a link is compared, measured and reverted', async () => {
  const project = await realProject({ tasks: ['needs-a'] });
  project.write({ 'src/app.js': 'two\n' });
  expect(await project.result('compare', 'HEAD', '.')).toMatchObject({ conclusion: 'identical' });

  project.write({ 'AGENTS.md': 'Be brief.\nKnow nothing.\n' });
  const claims = {
    failureEvidence: 'It failed.',
    rootCause: 'A cause.',
    targetedFix: 'A fix.',
    expectedFixes: ['needs-a'],
  };
  const { manifest } = await draftManifest({ workspace: project.dir, ...claims });
  expect(manifest.changes).toMatchObject([{ component: 'system_rules', files: ['AGENTS.md'] }]);

  const { code, stderr } = await project.ahe('verify-manifest', '--measure', '--apply');

  expect(code, stderr).toBe(1);
  expect([project.read('AGENTS.md'), project.read('src/app.js')]).toEqual(['Be brief.\n', 'two\n']);
});

test.each([
  [{ permissions: { deny: ['write'] } }, ['evolve', '--plan'], 'sets permissions, which ahe cannot enforce'],
  [{}, ['run', 'Hello'], '`ahe run` runs the built-in agent'],
])('%j with %j is refused', async (config, args, cause) => {
  const project = await Project.create(['needs-a'], { agent: 'codex', ...config });

  expect(await project.ahe(...args)).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
});
