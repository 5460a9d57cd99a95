// A world as a project on disk, and the built CLI run in it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, cpSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { serveScript } from '../../../dist/demo/scripted-model.js';
import { assetPath } from '../../../dist/support/assets.js';
import { writeTask } from '../../scale/project.js';
import { K } from '../campaign.js';
import { storedTrials } from './record.js';

export const CONCURRENCY = 64;
const RUN = 'field';
/** A few, since the final comparison would otherwise run every training task four times. */
const HELD_OUT = 2;
const FINAL_TRIALS = 2 * K * HELD_OUT;
/** These trials are short, so the agent's tokens are priced to make a trial cost about a dollar, and a round far less. */
const PRICES = { agent: { input: 600, output: 600 }, assistant: { input: 10, output: 10 } };
const SAMPLE_MS = 50;
const TICKS_A_SECOND = 100;

export class Project {
  dir = mkdtempSync(path.join(tmpdir(), 'ahe-field-'));
  runDir = path.join(this.dir, 'runs', RUN);
  /** Of the `ahe` process alone, without its sandboxes: {time, seconds since the last sample}. */
  cpu = [];
  #child;

  constructor(model, usd) {
    const { tasks, rounds, budget } = model.world;
    this.model = model;
    this.budget = usd ? { usd } : { trials: budget + FINAL_TRIALS };
    for (const task of tasks) writeTask(path.join(this.dir, 'tasks'), task);
    for (let index = 0; index < HELD_OUT; index += 1)
      writeTask(path.join(this.dir, 'held-out'), `task-${tasks.length + index}`);
    cpSync(assetPath('workspace'), path.join(this.dir, 'workspace'), { recursive: true });
    const assistant = { model: { price: PRICES.assistant } };
    const prices = usd && { model: { price: PRICES.agent }, debugger: assistant, evolver: assistant };
    const config = { dataset: 'tasks', holdout: 'held-out', sandbox: 'process', k: K, iterations: rounds, ...prices };
    writeFileSync(path.join(this.dir, 'ahe.yaml'), JSON.stringify(config));
  }

  /** Runs the same command until it ends by itself. Gives its summary, and the trials that each kill lost. */
  async evolve(points) {
    const { model } = this;
    const waiting = new Set(points);
    const kills = [];
    let due;
    let ended = 0;
    const killIfDue = (request) => {
      if (due) return;
      due = [...waiting].find(({ isDue }) => isDue(ended, request));
      if (due) this.#child.kill('SIGKILL');
    };
    const onProgress = (line) => {
      if (!/^ {2}\[\d+\/\d+\] task-/.test(line)) return;
      ended += 1;
      killIfDue();
    };
    const server = await serveScript((request) => {
      const answer = model.reply(request);
      killIfDue(request);
      return answer;
    });
    const [[unit, limit]] = Object.entries(this.budget);
    const flags = ['--model', 'scripted', '--base-url', server.baseUrl, '--concurrency', CONCURRENCY];
    try {
      for (let lostBefore = 0; ; due = undefined) {
        const { code, stdout, stderr } = await this.#ahe(['evolve', ...flags, `--budget-${unit}`, limit], {
          cpu: this.cpu,
          onProgress,
        });
        appendFileSync(path.join(this.dir, 'progress.txt'), stderr);
        if (code === 0) return { summary: JSON.parse(stdout), kills };
        if (!due) throw new Error(`ahe evolve, in ${this.dir}, exited with ${code}:\n${stderr.slice(-3000)}`);
        // Requests that were sent before the kill may still be unread.
        await new Promise((resolve) => setTimeout(resolve, 500));
        const lost = model.paid - storedTrials(this.runDir).length;
        kills.push({ name: due.name, lost: lost - lostBefore });
        lostBefore = lost;
        waiting.delete(due);
      }
    } finally {
      server.close();
    }
  }

  /** The verdicts, worked out again from the stored trials. */
  async verify() {
    const { stdout, stderr } = await this.#ahe(['verify-manifest']);
    const { manifests } = JSON.parse(stdout);
    if (!manifests) throw new Error(`ahe verify-manifest, in ${this.dir}, failed:\n${stderr.slice(-3000)}`);
    return manifests.flatMap(({ changes }) => changes);
  }

  async #ahe(args, { cpu = [], onProgress } = {}) {
    const child = spawn(process.execPath, [assetPath('dist/cli/main.js'), ...args, '--run', RUN, '--json'], {
      cwd: this.dir,
      env: { PATH: process.env.PATH, HOME: this.dir },
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    this.#child = child;
    let stderr = '';
    createInterface(child.stderr).on('line', (line) => {
      stderr += `${line}\n`;
      onProgress?.(line);
    });
    let before = 0;
    const timer = setInterval(() => {
      const now = cpuSecondsOf(child.pid) ?? before;
      cpu.push({ time: Date.now(), seconds: now - before });
      before = now;
    }, SAMPLE_MS);
    const [[code], stdout] = await Promise.all([once(child, 'close'), text(child.stdout)]);
    clearInterval(timer);
    return { code, stdout, stderr };
  }
}

/** From outside, since a killed process reports nothing. Only Linux tells. */
function cpuSecondsOf(pid) {
  try {
    const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ').slice(11);
    return (Number(user) + Number(system)) / TICKS_A_SECOND;
  } catch {
    return undefined;
  }
}
