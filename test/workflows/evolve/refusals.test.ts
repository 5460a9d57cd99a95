import { existsSync, readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { KEY, Project, taskFiles } from '../../cli/project.js';

interface Case {
  when: string;
  args?: string[];
  files?: Record<string, string>;
  env?: Record<string, string | undefined>;
  code?: number;
  says: RegExp;
}

const CASES: Case[] = [
  { when: 'no model is named', env: { LLM_MODEL: undefined }, says: /No model is named.*--model/ },
  {
    when: 'the config has an unknown key',
    files: { 'ahe.yaml': 'iteratons: 3' },
    says: /ahe\.yaml.*Did you mean iterations/,
  },
  { when: 'the config is not YAML', files: { 'ahe.yaml': 'k: [1' }, says: /ahe\.yaml:1:\d+: not valid YAML/ },
  { when: 'the config is a folder', args: ['--config', 'tasks'], says: /tasks.* is a folder/ },
  { when: 'a flag is out of range', args: ['-k', '0'], says: /whole number from 1/ },
  { when: 'a flag is unknown', args: ['--iteration', '3'], says: /Did you mean --iterations/ },
  { when: 'the run is named with a path', args: ['--run', '../x'], says: /cannot name a run/ },
  { when: 'the runs folder is a file', args: ['--runs-dir', 'ahe.yaml'], says: /Cannot use ahe\.yaml/ },
  { when: 'the runs folder is in the workspace', args: ['--runs-dir', 'workspace/runs'], says: /inside the workspace/ },
  { when: 'the workspace is missing', args: ['--workspace', 'nowhere'], says: /nowhere is not a folder/ },
  {
    when: 'the workspace does not load',
    files: { 'workspace/tools/shell.ts': 'export {' },
    says: /tools\/shell\.ts:1/,
  },
  {
    when: 'the workspace holds the key',
    files: { 'workspace/MEMORY.md': KEY },
    says: /MEMORY\.md holds your model key/,
  },
  { when: 'the dataset is missing', args: ['--dataset', 'nowhere'], says: /nowhere is not a folder/ },
  {
    when: 'a task does not parse',
    files: taskFiles('bad', { 'task.toml': '[' }),
    says: /bad\/task\.toml[\s\S]*--exclude-task/,
  },
  {
    when: 'a task writes no reward',
    files: taskFiles('bad', { 'tests/test.sh': 'true' }),
    says: /Add this line[\s\S]*reward\.txt/,
  },
  {
    when: "a task's solution fails",
    files: taskFiles('bad', { 'solution/solve.sh': 'true' }),
    says: /bad: its solution fails/,
  },
  {
    when: 'a task asks for the key',
    files: taskFiles('bad', { 'task.toml': '[verifier.env]\nJUDGE = "${OPENAI_API_KEY}"' }),
    says: /model key in the sandbox, as JUDGE/,
  },
  {
    when: 'the sandbox cannot honour a task',
    files: taskFiles('bad', { 'task.toml': '[environment]\nallow_internet = false' }),
    says: /bad: .*no-network/,
  },
  {
    when: 'Docker is down',
    args: ['--sandbox', 'docker'],
    env: { DOCKER_HOST: 'unix://./no-engine.sock' },
    code: 3,
    says: /docker sandbox is unavailable/,
  },
  {
    when: 'there is no sandbox at all',
    args: ['--sandbox', 'auto'],
    env: { DOCKER_HOST: 'unix://./no-engine.sock', PATH: 'nowhere' },
    code: 3,
    says: /No isolated sandbox[\s\S]*--sandbox process/,
  },
  {
    when: 'there is no key',
    // The workspace is missing too, so that even a broken check could not send anything to the default server.
    args: ['--workspace', 'nowhere'],
    env: { OPENAI_API_KEY: undefined, OPENAI_BASE_URL: undefined },
    says: /No API key.*OPENAI_API_KEY/,
  },
];

test.each(CASES)(
  'evolve spends nothing and says why when $when',
  async ({ args = [], files = {}, env, code = 2, says }) => {
    const project = await Project.create(['needs-a']);
    project.checksTasks = true;
    project.write(files);
    Object.assign(project.env, env);

    const result = await project.ahe('evolve', ...args);

    expect(result).toMatchObject({ code, stdout: '', stderr: expect.stringMatching(says) });
    expect(result.stderr.match(/^error: /gm)).toHaveLength(1);
    expect(result.stderr).not.toMatch(new RegExp(`^\\s+at |${KEY}`, 'm'));
    expect(project.requests).toEqual([]);
    const runs = existsSync(project.path('runs')) ? readdirSync(project.path('runs')) : [];
    expect(runs.filter((name) => name !== '.checks')).toEqual([]);
  },
);
