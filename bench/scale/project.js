import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { serveScript } from '../../dist/demo/scripted-model.js';
import { assetPath } from '../../dist/support/assets.js';
import { EXIT } from '../../dist/support/errors.js';
import { reply, roleOf, roundOf, taskName } from './script.js';

const CONCURRENCY = 4;
const HELD_OUT_ONE_IN = 10;
/** Its figures leave out the sandboxes' processes. */
const TELL_USAGE = path.join(import.meta.dirname, '../support/usage.cjs');

/** With no solution, so that its check takes one sandbox and not three. */
export function writeTask(dir, name) {
  const files = {
    'instruction.md': `Solve ${name}.`,
    'task.toml': '',
    'environment/Dockerfile': 'FROM node:22-bookworm\nWORKDIR /app\n',
    'tests/test.sh': '#!/bin/bash\ncat answer.txt | grep -cx right > "$AHE_LOGS/verifier/reward.txt"\n',
  };
  for (const [file, content] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(dir, name, file)), { recursive: true });
    writeFileSync(path.join(dir, name, file), content);
  }
}

/** A generated project with one run, and a scripted model on loopback. */
export class Project {
  dir = mkdtempSync(path.join(tmpdir(), 'ahe-scale-'));
  runDir = path.join(this.dir, 'runs', 'scale');
  /** While it says yes to a request, the run is interrupted instead of answered. */
  #stopsAt;

  static async create(setting) {
    const project = Object.assign(new Project(), { setting });
    const { dir } = project;
    const { tasks, rounds: iterations, policy } = setting;
    for (let index = 0; index < tasks + Math.ceil(tasks / HELD_OUT_ONE_IN); index += 1)
      writeTask(path.join(dir, index < tasks ? 'tasks' : 'held-out'), taskName(index, setting));
    cpSync(assetPath('workspace'), path.join(dir, 'workspace'), { recursive: true });
    const config = { dataset: 'tasks', holdout: 'held-out', sandbox: 'process', k: 1, concurrency: CONCURRENCY };
    writeFileSync(path.join(dir, 'ahe.yaml'), JSON.stringify({ ...config, iterations, policy }));
    project.server = await serveScript((request) =>
      project.#stopsAt?.(request) ? new Promise(() => {}) : reply(request, setting),
    );
    return project;
  }

  close() {
    this.server.close();
    if (this.setting.keep) console.error(`Kept ${this.dir}`);
    else rmSync(this.dir, { recursive: true });
  }

  /** Stops once half as many trials as there are tasks have begun in the last round. */
  evolveIntoLastRound() {
    const { rounds, tasks } = this.setting;
    let round = 0;
    let begun = 0;
    return this.#evolve((request) => {
      if (roleOf(request) === 'record_change') round = roundOf(request);
      if (round === rounds && roleOf(request) === 'agent' && request.messages.at(-1).role === 'user') begun += 1;
      return begun > tasks / 2;
    });
  }

  evolveToEnd() {
    return this.#evolve();
  }

  async timeResume() {
    return (await this.#evolve(() => true)).stoppedAfter;
  }

  async timeStatus() {
    const { stdout, seconds } = await this.#ahe(['status', '--json']);
    if (JSON.parse(stdout).state !== 'interrupted') throw new Error(`The run is not interrupted:\n${stdout}`);
    return seconds;
  }

  #evolve(stopsAt) {
    return this.#ahe(['evolve', '--run', 'scale', '--json'], stopsAt);
  }

  async #ahe(args, stopsAt) {
    const start = performance.now();
    const elapsed = () => (performance.now() - start) / 1000;
    const child = spawn(process.execPath, ['--require', TELL_USAGE, assetPath('dist/cli/main.js'), ...args], {
      cwd: this.dir,
      env: { PATH: process.env.PATH, HOME: this.dir, OPENAI_BASE_URL: this.server.baseUrl, LLM_MODEL: 'scripted' },
      stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
    });
    let stoppedAfter;
    this.#stopsAt = (request) => {
      if (stoppedAfter === undefined && stopsAt?.(request)) {
        stoppedAfter = elapsed();
        child.kill('SIGINT');
      }
      return stoppedAfter !== undefined;
    };
    const outputs = child.stdio.slice(1).map((stream) => text(stream));
    const [[code], stdout, stderr, usage] = await Promise.all([once(child, 'close'), ...outputs]);
    if (code !== (stopsAt ? EXIT.interrupted : EXIT.done))
      throw new Error(`ahe ${args.join(' ')} exited with ${code}:\n${stderr.slice(-3000)}`);
    const { maxRSS, userCPUTime, systemCPUTime } = JSON.parse(usage);
    const cpu = (userCPUTime + systemCPUTime) / 1e6;
    return { stdout, stoppedAfter, seconds: elapsed(), cpu, megabytes: (maxRSS * 1024) / 1e6 };
  }
}
