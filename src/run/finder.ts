import { existsSync } from 'node:fs';
import type { Config } from '../config/config.js';
import { InputError } from '../support/errors.js';
import { displayPath } from '../support/files/files.js';
import type { Warn, Warning } from '../support/warning.js';
import { listRuns, Run, runFolder } from './run.js';
import type { RunState } from './state.js';

/**
 * Finds the stored runs that one command may continue. Several checks need them before a run is opened, so the runs'
 * folder is listed at most once. A run's state is read again when its lock is taken.
 */
export class RunFinder {
  readonly #damaged: Warning[] = [];
  #listing?: Promise<Run[]>;

  /** `runName` is the value of `--run`. */
  constructor(
    private readonly config: Pick<Config, 'runs' | 'workspace' | 'secrets'>,
    readonly kind: RunState['kind'],
    readonly runName?: string,
  ) {}

  /** The runs of every kind and workspace, newest first. `onDamaged` hears of each that cannot be read. */
  async all(onDamaged?: Warn): Promise<readonly Run[]> {
    const { runs, secrets } = this.config;
    this.#listing ??= listRuns(runs, { secrets, onDamaged: (warning) => this.#damaged.push(warning) });
    const listed = await this.#listing;
    for (const warning of this.#damaged) onDamaged?.(warning);
    return listed;
  }

  /** The runs of this kind and workspace, newest first. */
  async own(onDamaged?: Warn): Promise<Run[]> {
    return (await this.all(onDamaged)).filter(
      ({ state, userWorkspace }) => state.kind === this.kind && userWorkspace === this.config.workspace,
    );
  }

  /** Throws if a run of another kind has the name. */
  async named(name = this.runName): Promise<Run | undefined> {
    const run = name === undefined ? undefined : await this.#read(name);
    if (!run || run.state.kind === this.kind) return run;
    throw new InputError(`${displayPath(run.dir)} was made by \`ahe ${run.state.kind}\`. Give this run another name.`);
  }

  /**
   * The run that the command must continue, whatever has become of the workspace. That is the one that `--run` names,
   * or with no name, one that was stopped while it wrote to the workspace.
   */
  async required(): Promise<Run | undefined> {
    if (this.runName !== undefined) return this.named();
    return (await this.continuable()).find((run) => existsSync(run.adoptionJournal()));
  }

  /** The runs that the command might continue, before its inputs are known. */
  async continuable(): Promise<Run[]> {
    if (this.runName !== undefined) return [(await this.#read(this.runName)) ?? []].flat();
    return (await this.own()).filter(({ state }) => state.status === 'unfinished');
  }

  #read(name: string): Promise<Run | undefined> {
    return Run.read(runFolder(this.config.runs, name), this.config.secrets);
  }
}
