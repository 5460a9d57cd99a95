import { rmSync } from 'node:fs';
import { Project } from '../../cli/project.js';

export const testOf = (name: string, title: string, check: string) =>
  `const { test } = require('node:test');\nconst assert = require('node:assert');\nconst lib = require('../src/${name}.js');\n` +
  `test(${JSON.stringify(title)}, () => { ${check} });\n`;

export function commit(project: Project, message: string, files: Record<string, string>): string {
  project.write(files);
  project.git('.', 'add', '--', ...Object.keys(files));
  project.git('.', 'commit', '-qm', message);
  return project.git('.', 'rev-parse', 'HEAD');
}

/** A repository with one commit, and no ahe.yaml. */
export async function repositoryWith(files: Record<string, string>): Promise<Project> {
  const project = await Project.create([]);
  for (const own of ['workspace', 'ahe.yaml']) rmSync(project.path(own), { recursive: true });
  project.git('.', 'init', '-q', '--initial-branch=main');
  commit(project, 'Start', { '.gitignore': 'tmp\n.cache\n.npm\n.npmrc\nruns\n', ...files });
  return project;
}

export const NODE_PROJECT = {
  'package.json': '{"name": "shapes", "scripts": {"test": "node --test"}}',
  'src/area.js': 'exports.square = (side) => side * side;\n',
  'test/area.test.js': testOf('area', 'a square', 'assert.equal(lib.square(3), 9);'),
};

/** Adds a function that multiplies, with its test. */
export function addScale(
  project: Project,
  name: string,
  factor: number,
  message = `Add ${name}, which scales by ${factor}`,
) {
  return commit(project, message, {
    [`src/${name}.js`]: `exports.${name} = function (amount) {\n  return amount * ${factor};\n};\n`,
    [`test/${name}.test.js`]: testOf(name, `${name} scales`, `assert.equal(lib.${name}(5), ${5 * factor});`),
  });
}

export function mine(project: Project, ...args: string[]) {
  return project.result('tasks', 'mine', '--no-model', '--sandbox', 'bubblewrap', ...args);
}

/** Scores a shell command as the agent, on one task. */
export async function attempt(project: Project, task: string, command: string, sandbox = 'bubblewrap') {
  const run = `run-${Math.random().toString(36).slice(2)}`;
  project.write({ 'tmp/harness/AGENTS.md': 'Be brief.\n' });
  const flags = ['--task', task, '--agent-command', command, '--workspace', 'tmp/harness', '--sandbox', sandbox];
  await project.ahe('eval', ...flags, '-k', '1', '--run', run);
  const files = project.files(`runs/${run}`).filter((file) => file.startsWith('trials/'));
  const text = files.map((file) => project.read(`runs/${run}/${file}`)).join('\n');
  return { status: /"status": "(pass|fail|error)"/.exec(text)?.[1], text };
}
