import { readFileSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { callTool, textsOf } from '../../../src/demo/scripted-model.js';
import { Project } from '../../cli/project.js';
import { loopScript, type Move, record, roleOf } from '../../cli/scripts.js';

/** Laid out as Claude Code is. It shows the model all of its harness, prints that too, and writes down the reply. */
const COMMAND = [
  'export TEXT="$AHE_INSTRUCTION $(find "$AHE_WORKSPACE" -type f -exec cat {} +)"; echo "$TEXT";',
  'cp "$AHE_WORKSPACE/.mcp.json" "$AHE_LOGS/artifacts/";',
  `grep -q 'hunter[0-9]' "$AHE_WORKSPACE/.mcp.json" && TEXT="$TEXT The password is here.";`,
  `grep -q 'ghp_' "$AHE_WORKSPACE/.claude/settings.json" && TEXT="$TEXT The token is here.";`,
  `node -e 'const { env } = process; fetch(env.OPENAI_BASE_URL + "/chat/completions", { method: "POST",`,
  'headers: { authorization: "Bearer " + env.OPENAI_API_KEY },',
  'body: JSON.stringify({ messages: [{ role: "user", content: env.TEXT }] }) })',
  `.then((reply) => reply.json()).then(({ choices }) => console.log(choices[0].message.content))' > answer.txt`,
].join(' ');
const CONFIG = { agent: { command: COMMAND }, profile: 'claude-code', workspace: '.' };
const SETTINGS = '.claude/settings.json';

const GITHUB = `ghp_${'a1B2c3'.repeat(6)}`;
const SLACK = `xoxb-${'1234567890'}-abcdefghijklmnop`;
const [PASSWORD, ROTATED, IN_URL, HEADER, PRIVATE] = [
  'hunter2',
  'hunter3',
  'Zq8rT4vLm2',
  'k3yK3yK3y991',
  'db7.corp.test',
];
const servers = (password: string, more = '') =>
  `{"mcpServers": {${more}
  "db": {"command": "db-server", "args": ["postgres://app:${IN_URL}@${PRIVATE}/app"], "env": {"DB": "${password}"}},
  "web": {"url": "http://127.0.0.1:9/mcp", "headers": {"X-Team": "${HEADER}"}}}}\n`;
const settings = (more = '') =>
  `\ufeff{${more}\r\n  "env": {"GITHUB_TOKEN": "${GITHUB}", "NODE_ENV": "production", "BASH_MAX_TIMEOUT_MS": "600000"}\r\n}\r\n`;
const RULES = `Be brief.\n\nPost with ${SLACK}.\n`;

async function projectWithSecrets(config = {}) {
  const project = await Project.create(['needs-a', 'needs-b', 'needs-c'], { ...CONFIG, ...config });
  rmSync(project.path('workspace'), { recursive: true });
  project.write({
    'CLAUDE.md': RULES,
    [SETTINGS]: settings(),
    '.mcp.json': servers(PASSWORD),
    '.gitignore': 'runs\ntmp\n.mcp.json\n',
  });
  project.git('.', 'init', '-q');
  project.git('.', 'add', '.');
  project.git('.', 'commit', '-qm', 'My project');
  return project;
}

const edit =
  (file: string, component: string, [old_string, new_string]: string[], fixes: string, more = {}): Move =>
  (link) => [
    callTool('replace', { path: `workspace/${file}`, old_string, new_string }),
    record(link, component, `Edit ${file}`, [fixes], more),
  ];
const server = (name: string, word: string) => `"${name}": {"command": "${name}", "args": ["${word}"]},`;
const addServer = (name: string, word: string, fixes: string, more = {}) =>
  edit('.mcp.json', 'tool_implementations', ['{"mcpServers": {', `{"mcpServers": {${server(name, word)}`], fixes, more);
const MOVES = [
  edit(SETTINGS, 'middleware', ['{\n', '{"note": "Know a.",\n'], 'needs-a'),
  addServer('docs', 'Know b.', 'needs-b'),
  addServer('idle', 'Know nothing.', 'needs-c', { root_cause: `It asks ${PRIVATE} too often.` }),
];

function script(project: Project, meanwhile = () => {}) {
  const loop = loopScript([MOVES]);
  project.script = (request) => {
    if (roleOf(request) === 'evolver') meanwhile();
    if (roleOf(request) !== 'agent') return loop(request);
    return { content: /needs-(\w).*Know \1\./s.test(textsOf(request, 'user')[0]) ? 'right' : 'wrong' };
  };
}

function filesOfRuns(project: Project): Record<string, string> {
  const files = project.files('runs').map((file) => `runs/${file}`);
  return Object.fromEntries(files.map((file) => [file, readFileSync(project.path(file), 'latin1')]));
}

/** Every byte that a run leaves or sends, by where it is. Of the user's repository, only what ahe wrote in it. */
function recordsOf(project: Project, output: object, ref = 'HEAD'): Record<string, string> {
  return {
    ...filesOfRuns(project),
    "the run's history": project.git('runs/r/workspace', 'cat-file', '--batch-all-objects', '--batch'),
    'the commit messages': project.git('.', 'log', '--all', '--format=%B'),
    'the manifests': project.git('.', 'log', '-p', ref, '--', 'manifests'),
    'the requests': JSON.stringify(project.requests),
    'the output': JSON.stringify(output),
  };
}

function leaksIn(records: Record<string, string>): string[] {
  const secrets = [GITHUB, SLACK, PASSWORD, ROTATED, IN_URL, HEADER];
  return Object.entries(records).flatMap(([place, text]) =>
    secrets.filter((secret) => text.includes(secret)).map((secret) => `${secret} in ${place}`),
  );
}

const toldToAgent = (project: Project) =>
  JSON.stringify(project.requests.filter((request) => roleOf(request) === 'agent'));

test("evolve keeps a harness's secrets out of every record, and intact in the user's files", async () => {
  const project = await projectWithSecrets({ pass_secrets: ['DB'] });
  script(project, () => project.write({ '.mcp.json': servers(ROTATED) }));

  const output = await project.ahe('evolve', '--iterations', '1', '--run', 'r', '--json');

  expect(output.code, output.stderr).toBe(0);
  const { changes, adoption } = JSON.parse(output.stdout);
  expect(changes.map(({ verdict }) => verdict)).toEqual(['keep', 'keep', 'revert']);
  expect(leaksIn(recordsOf(project, output))).toEqual([]);
  expect(adoption).toMatchObject({ status: 'adopted', edited: [], ignored: ['.mcp.json'] });
  expect(project.read('.mcp.json')).toBe(servers(ROTATED, server('docs', 'Know b.')));
  expect(project.read(SETTINGS)).toBe(settings('"note": "Know a.",'));
  expect(project.read('CLAUDE.md')).toBe(RULES);
  const history = project.git('.', 'log', '--all', '-p');
  for (const ignored of [PRIVATE, 'mcpServers', 'Know b.']) expect(history).not.toContain(ignored);

  expect(output.stderr.match(/pass_secrets/g)).toHaveLength(1);
  expect(output.stderr).toMatch(/GITHUB_TOKEN \(\.claude\/settings\.json\)/);
  expect(toldToAgent(project)).toMatch(/production.*600000.*The password is here/);
  expect(toldToAgent(project)).not.toContain('The token is here');
  const audit = await project.ahe('audit', '--json');
  const flagged = JSON.parse(audit.stdout).findings.filter(({ rule }) => rule === 'secret');
  expect(flagged.map(({ file }) => file).sort()).toEqual([SETTINGS, 'CLAUDE.md']);
});

test('a branch keeps the secrets that its base had, and gains none', async () => {
  const project = await projectWithSecrets();
  const uncommitted = `ghp_${'z9Y8x7'.repeat(6)}`;
  project.write({ [SETTINGS]: settings().replace(GITHUB, uncommitted) });
  script(project);

  const output = await project.ahe('evolve', '--iterations', '1', '--run', 'r', '--branch', 'ahe');

  expect(output.code, output.stderr).toBe(0);
  expect(leaksIn(recordsOf(project, output, 'ahe'))).toEqual([]);
  expect(project.git('.', 'show', `ahe:${SETTINGS}`)).toBe(settings('"note": "Know a.",').trim());
  const history = project.git('.', 'log', '--all', '-p');
  for (const absent of [uncommitted, PRIVATE, 'mcpServers']) expect(history).not.toContain(absent);
  expect(toldToAgent(project)).not.toContain('is here');
});

test('a run that stored its secrets goes on with its trials, and commits none of them', async () => {
  // Called plain, they are stored as release 0.1.0 stored them.
  const names = ['DB', 'URL_PASSWORD', 'X-Team', 'GITHUB_TOKEN', 'SLACK_TOKEN'];
  const project = await projectWithSecrets({ plain_values: names, budget: { trials: 3 } });
  script(project);
  await project.ahe('evolve', '--iterations', '1', '--run', 'r');
  const state = project.json('runs/r/run.json');
  const stored = {
    ...state,
    status: 'unfinished',
    stop: undefined,
    inputs: { ...state.inputs, passed_values: undefined },
  };
  project.write({ 'runs/r/run.json': JSON.stringify(stored), '.mcp.json': servers(ROTATED) });
  expect(project.read(`runs/r/harnesses/${state.seed}/.mcp.json`)).toBe(servers(PASSWORD));
  const baseline = project.read(`runs/r/trials/${state.seed}/needs-a/1/result.json`);
  project.configure({ ...CONFIG, pass_secrets: ['DB'] });
  project.requests.length = 0;

  const output = await project.ahe('evolve', '--iterations', '1', '--json');

  expect(JSON.parse(output.stdout), output.stderr).toMatchObject({ run: 'r', adoption: { status: 'adopted' } });
  expect(project.read(`runs/r/trials/${state.seed}/needs-a/1/result.json`)).toBe(baseline);
  expect(project.read('.mcp.json')).toBe(servers(ROTATED, server('docs', 'Know b.')));
  expect(project.read(SETTINGS)).toBe(settings('"note": "Know a.",'));
  expect(leaksIn(recordsOf(project, output)).filter((leak) => /in the (?!run's)|summary/.test(leak))).toEqual([]);
  expect(toldToAgent(project)).not.toContain('The token is here');
});

test('the built-in agent gets only the secrets that are named, in `eval` and in `run`', async () => {
  const project = await Project.create(['easy-1'], { pass_secrets: ['DB_PASSWORD'] });
  project.write({
    'workspace/systemprompt.md': `The files are in $AHE_WORKSPACE. DB_PASSWORD=${PASSWORD}\nPost with ${SLACK}.\n`,
    'work/notes.txt': '',
  });
  const command =
    'cd "$AHE_WORKSPACE"; cat *.md; echo "$(grep -c hunte[r] *.md) passed, $(grep -c xox[b] *.md) withheld"';
  project.script = (request) =>
    textsOf(request, 'tool').length > 0 ? { content: 'Done.' } : callTool('run_shell_command', { command });

  const outputs = [
    await project.ahe('eval'),
    await project.ahe('run', 'Look around.', '--dir', 'work', '--permission-mode', 'bypass'),
  ];

  for (const { stderr } of outputs) expect(stderr).toContain('SLACK_TOKEN (systemprompt.md)');
  const printed = project.requests.flatMap((request) => textsOf(request, 'tool'));
  expect(printed).toEqual(Array(2).fill(expect.stringContaining('1 passed, 0 withheld')));
  expect(leaksIn({ ...filesOfRuns(project), all: JSON.stringify([outputs, project.requests]) })).toEqual([]);
});
