import { expect, test } from 'vitest';
import { callTool, textsOf } from '../../../src/demo/scripted-model.js';
import { loopScript, record, roleOf } from '../../cli/scripts.js';
import { hasBackend } from '../../support/engines.js';
import { addScale, commit, NODE_PROJECT, repositoryWith } from './repository.js';

const RULE = 'Each function has a file of its own in src/.';
/** It sends the model its instruction and the checkout's rules, and runs the reply. */
const COMMAND = [
  'export TEXT="$AHE_INSTRUCTION $(cat CLAUDE.md)";',
  `node -e 'const { env } = process; fetch(env.OPENAI_BASE_URL + "/chat/completions", { method: "POST",`,
  'headers: { authorization: "Bearer " + env.OPENAI_API_KEY },',
  'body: JSON.stringify({ messages: [{ role: "user", content: env.TEXT }] }) })',
  `.then((reply) => reply.json()).then(({ choices }) => console.log(choices[0].message.content))' | sh`,
].join(' ');

test.runIf(hasBackend('docker'))(
  "from a repository's history to a branch, and to a gate that sees the rule go",
  async () => {
    const project = await repositoryWith({ ...NODE_PROJECT, 'CLAUDE.md': 'Be brief.\n' });
    project.git('.', 'config', 'user.name', 'test');
    project.git('.', 'config', 'user.email', 'test@localhost');
    const commits = [2, 3, 4].map((factor) => addScale(project, `by${factor}`, factor));
    const loop = loopScript([
      [
        (link) => [
          callTool('write_file', { path: 'workspace/CLAUDE.md', content: `Be brief.\n${RULE}\n` }),
          record(link, 'system_rules', 'Say where functions go', training),
        ],
      ],
    ]);
    project.script = (request) => {
      if (roleOf(request) !== 'agent') return loop(request);
      const [asked] = textsOf(request, 'user');
      const [name, factor] = /by(\d)/.exec(asked);
      if (asked.startsWith('# The commit message')) return { content: `<instruction>Add ${name}.</instruction>` };
      const file = asked.includes(RULE) ? `src/${name}.js` : 'wrong.js';
      return { content: `echo wrong >/dev/null; echo 'exports.${name} = (n) => ${factor} * n;' > ${file}` };
    };

    await project.result('init');
    const { tasks } = await project.result('tasks', 'mine', '--count', '3');
    const training = tasks.slice(1).map(({ name }) => name);
    const agent = ['--agent-command', COMMAND, '-k', '1'];
    project.write({ 'ahe.yaml': `${project.read('ahe.yaml')}profile: claude-code\npolicy: spec\n` });
    const head = project.git('.', 'rev-parse', 'HEAD');
    const flags = ['--iterations', '1', '--holdout', '0.3', '--run', 'first', '--branch', 'ahe'];
    const { changes } = await project.result('evolve', ...agent, ...flags);

    expect(tasks.map(({ commit }) => commit)).toEqual(commits.toReversed());
    expect(changes).toMatchObject([{ verdict: 'keep' }]);
    expect(project.git('.', 'show', 'ahe:CLAUDE.md')).toContain(RULE);
    expect([project.git('.', 'rev-parse', 'HEAD'), project.read('CLAUDE.md')]).toEqual([head, 'Be brief.\n']);
    expect(project.read('runs/first/summary.md')).toMatch(/held-out[\s\S]*Say where functions go/);
    const shown = project.requests.filter((request) => roleOf(request) !== 'agent');
    expect(JSON.stringify(shown)).not.toContain('by4');

    project.git('.', 'merge', '-q', 'ahe');
    addScale(project, 'by5', 5);
    const [newest] = (await project.result('tasks', 'mine', '--count', '3')).tasks;
    project.git('.', 'switch', '-qc', 'shorter');
    commit(project, 'Drop a rule', { 'CLAUDE.md': 'Be brief.\n' });
    const { stdout } = await project.ahe('compare', 'main', '.', ...agent, '--task', newest.name, '-k', '5', '--json');
    expect(JSON.parse(stdout).differences).toMatchObject([{ task: newest.name }]);
  },
);
