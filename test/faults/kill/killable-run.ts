import { readdirSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { Project } from '../../cli/project.js';
import { addMiddleware, addRule, loopScript, roleOf, saying } from '../../cli/scripts.js';
import { costless } from '../../support/faults.js';
import type { Point } from './points.js';
import { type Kill, nameOf } from './points.js';

const [USELESS, USEFUL] = [addRule('Be nice.', 'needs-a'), addMiddleware('tutor', saying('Know a.'), 'needs-a')];
/** What an atomic write that is killed leaves beside its file. Nothing reads it. */
const DRAFT = /\.\d+(\.partial)?$/;

const timeless = (text: string) =>
  costless(text)
    .replace(/\d{8}-\d{6}|\d{4}-\d\d-\d\dT[\d:.]+Z/g, 'TIME')
    .replace(/\b[\da-f]{32,}\b/g, 'HASH');

/** A project whose run reverts one change and keeps another, which it commits to the user's repository. */
export class KillableRun {
  readonly #kills: Kill[] = [];
  /** Each trial's result, as it was when a kill first found it. */
  readonly #finished = new Map<string, string>();

  private constructor(
    readonly project: Project,
    private readonly concurrency: number,
  ) {}

  static async create({ concurrency = 1, ...config } = {}): Promise<KillableRun> {
    const project = await Project.create(['needs-a'], {
      policy: 'measured',
      k: 2,
      iterations: 1,
      budget: { trials: 14 },
      concurrency,
      ...config,
    });
    project.script = (request) => {
      const variant = /variant (\w)\b/.exec(JSON.stringify(request))?.[1];
      return loopScript([{ a: [USELESS], b: [USEFUL] }[variant] ?? [USELESS, USEFUL]])(request);
    };
    project.git('workspace', 'init');
    project.git('workspace', 'add', '.');
    project.git('workspace', 'commit', '-m', 'Start');
    return new KillableRun(project, concurrency);
  }

  /** The writes of the last command. */
  get points(): Point[] {
    return this.#jsonLines('points.log');
  }

  get runDir(): string {
    const runs = readdirSync(this.project.path('runs')).filter((name) =>
      this.project.files(`runs/${name}`).includes('run.json'),
    );
    expect(runs).toHaveLength(1);
    return `runs/${runs[0]}`;
  }

  async kill(kill: Kill, ...args: string[]): Promise<void> {
    this.#arm(kill);
    const { child, ended } = this.project.start(...args);
    const { stderr } = await ended;
    expect(child.signalCode, `It did not live to be killed at ${nameOf(kill)}:\n${stderr}`).toBe('SIGKILL');
    this.#kills.push(kill);
    const files = this.project.files('runs');
    for (const file of files.filter((each) => each.endsWith('/result.json')))
      if (!this.#finished.has(file)) this.#finished.set(file, this.project.read(`runs/${file}`));
    // A run with no record yet starts anew. Within the same second its name would end in -2, unlike the calm run's.
    if (!files.some((file) => file.endsWith('/run.json'))) await sleep(1000);
  }

  /** Runs a command to its end, and checks that no trial was run again and no spending forgotten. */
  async finish(...args: string[]) {
    const { project } = this;
    this.#arm({});
    const summary = await project.result(...args);
    for (const [file, result] of this.#finished) expect(project.read(`runs/${file}`), file).toBe(result);
    const charges = this.#jsonLines(`${this.runDir}/events.jsonl`).filter(({ type }) => type === 'usage');
    // A call is logged before it is made, so one that a kill prevents is charged too.
    expect(charges.length).toBeGreaterThanOrEqual(project.requests.length);
    expect(charges.length).toBeLessThanOrEqual(project.requests.length + this.interruptions);
    const tokens = charges.reduce((sum, { usage }) => sum + usage.input_tokens, 0);
    expect((summary.usage.total ?? summary.usage).input_tokens).toBe(tokens);
    return summary;
  }

  adopt() {
    this.#arm({});
    return this.project.result('adopt');
  }

  /** The most trials and calls that the kills can have cut short. */
  get interruptions(): number {
    return this.#kills.length * this.concurrency;
  }

  /** What was asked of the model: trials begun, and calls of the other two agents. */
  get purchases(): number {
    const isPurchase = (request) =>
      roleOf(request) !== 'agent' || request.messages.every(({ role }) => role !== 'tool');
    return this.project.requests.filter(isPurchase).length;
  }

  /** All that has to be the same however often the run was killed. */
  outcome({ changes, stop, trials, comparison, seed, final }) {
    const { project, runDir } = this;
    return {
      summary: costless(
        JSON.stringify(
          { changes, stop, trials, comparison, seed, final },
          (key, value) => (/^(usage|cost)$/.test(key) ? undefined : value),
          2,
        ),
      ),
      workspace: this.repository('workspace'),
      ownWorkspace: this.repository(`${runDir}/workspace`),
      history: costless(project.read(`${runDir}/history.md`)),
      runFiles: project
        .files(runDir)
        .filter((file) => !DRAFT.test(file) && !file.includes('.git/'))
        .map(timeless),
      sandboxes: project.files('tmp'),
    };
  }

  repository(dir: string) {
    const { project } = this;
    const files = project.files(dir);
    return {
      files: files
        .filter((file) => !file.startsWith('.git/'))
        .map((file) => timeless(`${file}\n${project.read(`${dir}/${file}`)}`)),
      commits: timeless(project.git(dir, 'log', '--format=%B%D', '--name-status')),
      refs: project.git(dir, 'for-each-ref', '--format=%(refname) %(subject)').replace(/\d{8}-\d{6}/, 'TIME'),
      status: project.git(dir, 'status', '--porcelain'),
      locks: files.filter((file) => file.endsWith('.lock')),
    };
  }

  #arm(kill: Kill): void {
    this.project.env.NODE_OPTIONS = `--require ${JSON.stringify(path.join(import.meta.dirname, 'switch.cjs'))}`;
    this.project.env.KILL_SWITCH = JSON.stringify({ log: this.project.path('points.log'), ...kill });
  }

  /** Without those that a kill tore. */
  #jsonLines(file: string) {
    return this.project
      .read(file)
      .split('\n')
      .flatMap((line) => {
        try {
          return JSON.parse(line);
        } catch {
          return [];
        }
      });
  }
}
