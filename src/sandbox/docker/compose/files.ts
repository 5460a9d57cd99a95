import path from 'node:path';
import pLimit from 'p-limit';
import { InputError } from '../../../support/errors.js';
import { oneLine } from '../../../support/text/text.js';
import type { Environment } from '../../environment.js';
import { buildKey } from '../../environment.js';
import { BuildError } from '../../sandbox.js';
import { SharedWork } from '../../shared-work.js';
import { ComposeCli } from './cli.js';
import type { ComposeModel } from './model.js';
import { readModel } from './read.js';

const READS_AT_ONCE = 4;
const NO_COMPOSE =
  'A compose file needs Docker Compose 2 or later: install it as `docker compose` or `docker-compose`.';

export interface ComposeFile {
  cli: ComposeCli;
  model: ComposeModel;
}

/** The compose files of a run's tasks, each read once. */
export class ComposeFiles {
  readonly #results = new SharedWork<ComposeFile | string>();
  readonly #limit = pLimit(READS_AT_ONCE);
  #cli?: Promise<ComposeCli | undefined>;

  constructor(private readonly host: Record<string, string | undefined>) {}

  async refusals(environment: Environment): Promise<string[]> {
    const result = await this.#cachedRead(environment);
    return typeof result === 'string' ? [result] : [];
  }

  async get(environment: Environment): Promise<ComposeFile> {
    const result = await this.#cachedRead(environment);
    if (typeof result === 'string') throw new BuildError(result);
    return result;
  }

  #cachedRead(environment: Environment): Promise<ComposeFile | string> {
    return this.#results.once(buildKey(environment), () => this.#limit(() => this.#read(environment)));
  }

  /** Gives the file, or the reason to refuse it. */
  async #read(environment: Environment): Promise<ComposeFile | string> {
    this.#cli ??= ComposeCli.find(this.host);
    const cli = await this.#cli;
    if (!cli) return NO_COMPOSE;
    const contextDir = path.resolve(environment.contextDir);
    const file = path.resolve(contextDir, environment.compose?.file ?? '');
    try {
      const { model, faults } = await readModel(cli, { ...environment, contextDir }, file);
      if (model) return { cli, model };
      return `${path.basename(file)} is refused: ${oneLine(faults.join('; '), 2_000)}. Fix it, or leave the task out.`;
    } catch (error) {
      if (error instanceof InputError) return error.message;
      throw error;
    }
  }
}
