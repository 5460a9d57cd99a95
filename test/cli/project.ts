import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { type ModelScript, type ScriptRequest, serveScript } from '../../src/demo/scripted-model.js';
import { assetPath } from '../../src/support/assets.js';

export const KEY = 'sk-test-4f1c9a7e52d0b368';
/** A command that lives for seconds gains nothing from V8's background threads, which take a quarter of its CPU. */
export const FRUGAL = ['--no-opt', '--liftoff-only', '--single-threaded-gc', '--min-semi-space-size=32'];
const REWARD = '"${AHE_LOGS:-/logs}/verifier/reward.txt"';

/** A task that passes when `answer.txt` holds "right". */
export function taskFiles(name: string, overrides: Record<string, string> = {}): Record<string, string> {
  const files = {
    'instruction.md': `Solve ${name}.`,
    'task.toml': '',
    'environment/Dockerfile': 'FROM node:22-bookworm\nWORKDIR /app\n',
    'solution/solve.sh': '#!/bin/bash\necho right > answer.txt\n',
    'tests/test.sh': `#!/bin/bash\nif grep -qx right answer.txt; then echo 1; else echo 0; fi > ${REWARD}\n`,
    ...overrides,
  };
  return Object.fromEntries(Object.entries(files).map(([file, text]) => [`tasks/${name}/${file}`, text]));
}

/** A user's project in a temporary folder, the built CLI to run in it, and a scripted model on loopback. */
export class Project {
  readonly dir = realpathSync(mkdtempSync(path.join(tmpdir(), 'ahe-project-')));
  readonly requests: ScriptRequest[] = [];
  script: ModelScript = () => ({ content: 'Done.' });
  env: Record<string, string | undefined> = {};
  /** The check of the tasks is half the sandboxes of a short `evolve`, so only the tests that want it pay for it. */
  checksTasks = false;
  cli = assetPath('dist/cli/main.js');

  static async create(tasks: string[], config: object = {}): Promise<Project> {
    const project = new Project();
    const server = await serveScript((request) => {
      project.requests.push(request);
      return project.script(request);
    });
    onTestFinished(() => {
      server.close();
      rmSync(project.dir, { recursive: true, force: true });
    });
    cpSync(assetPath('workspace'), project.path('workspace'), { recursive: true });
    mkdirSync(project.path('tmp'));
    project.write(Object.assign({}, ...tasks.map((name) => taskFiles(name))));
    project.configure(config);
    project.env = {
      PATH: process.env.PATH,
      HOME: project.dir,
      TMPDIR: project.path('tmp'),
      DOCKER_HOST: process.env.DOCKER_HOST ?? `unix://${project.path('no-engine.sock')}`,
      KUBECONFIG: process.env.KUBECONFIG ?? project.path('no-kubeconfig'),
      OPENAI_BASE_URL: server.baseUrl,
      OPENAI_API_KEY: KEY,
      LLM_MODEL: 'scripted',
    };
    return project;
  }

  configure(config: object): void {
    this.write({ 'ahe.yaml': stringify({ dataset: 'tasks', sandbox: 'process', policy: 'spec', k: 1, ...config }) });
  }

  path(file: string): string {
    return path.join(this.dir, file);
  }

  write(files: Record<string, string>): void {
    for (const [file, text] of Object.entries(files)) {
      mkdirSync(path.dirname(this.path(file)), { recursive: true });
      writeFileSync(this.path(file), text);
    }
  }

  read(file: string): string {
    return readFileSync(this.path(file), 'utf8');
  }

  json(file: string) {
    return JSON.parse(this.read(file));
  }

  files(folder: string): string[] {
    return readdirSync(this.path(folder), { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => path.relative(this.path(folder), path.join(entry.parentPath, entry.name)))
      .sort();
  }

  git(folder: string, ...args: string[]): string {
    const identity = ['-c', 'user.name=test', '-c', 'user.email=test@localhost'];
    const env = { PATH: process.env.PATH, HOME: this.dir };
    return execFileSync('git', [...identity, ...args], {
      cwd: this.path(folder),
      env,
      encoding: 'utf8',
      stdio: 'pipe',
    }).trim();
  }

  subjects(folder: string): string[] {
    return this.git(folder, 'log', '--reverse', '--format=%s').split('\n');
  }

  start(...args: string[]) {
    if (args[0] === 'evolve' && !this.checksTasks) args.push('--skip-check');
    const child = spawn(process.execPath, [...FRUGAL, this.cli, ...args], {
      cwd: this.dir,
      env: this.env,
    });
    const output = { stdout: '', stderr: '' };
    for (const stream of ['stdout', 'stderr'] as const) {
      child[stream].setEncoding('utf8').on('data', (text) => {
        output[stream] += text;
      });
    }
    onTestFinished(() => void child.kill('SIGKILL'));
    return { child, ended: once(child, 'close').then(([code]) => ({ code, ...output })) };
  }

  ahe(...args: string[]) {
    return this.start(...args).ended;
  }

  /** The JSON result of a command that has to succeed. */
  async result(...args: string[]) {
    const { code, stdout, stderr } = await this.ahe(...args, '--json');
    if (code !== 0) throw new Error(`ahe ${args.join(' ')} exited with ${code}:\n${stderr}`);
    return JSON.parse(stdout);
  }
}
