import { existsSync } from 'node:fs';
import path from 'node:path';
import { parseEnv } from 'node:util';
import { readTextIfPresent } from '../support/files.js';
import { secretsAmong } from '../support/secrets.js';
import { overlay, readConfigFile, type Variables } from './file.js';
import type { ConfigFile } from './schema.js';

type Defaulted = 'workspace' | 'dataset' | 'runs' | 'agent' | 'sandbox' | 'k' | 'concurrency' | 'iterations' | 'policy';

export type Config = ConfigFile &
  Required<Pick<ConfigFile, Defaulted>> & {
    /** The folder of `ahe.yaml`, or the current one without it. */
    root: string;
    /** The config file that was read. */
    file?: string;
    /** The environment, over the `.env` file. */
    variables: Variables;
    /** Every model key known, whether in use or not, so that none is ever written down. */
    secrets: string[];
  };

export interface ConfigSources {
  cwd: string;
  file?: string;
  flags: ConfigFile;
  env: Variables;
}

/** Flags beat `ahe.yaml`, which beats the environment, which beats the defaults. */
export async function loadConfig({ cwd, file: namedFile, flags, env }: ConfigSources): Promise<Config> {
  const location = path.resolve(cwd, namedFile ?? 'ahe.yaml');
  const file = namedFile || existsSync(location) ? location : undefined;
  const root = path.dirname(location);
  const variables: Variables = { ...(await readDotEnv(cwd)), ...(await readDotEnv(root)), ...env };
  const fromEnvironment: ConfigFile = {
    model: {
      name: variables.LLM_MODEL || undefined,
      base_url: variables.LLM_BASE_URL || variables.OPENAI_BASE_URL || undefined,
      api_key: variables.LLM_API_KEY || variables.OPENAI_API_KEY || undefined,
    },
  };
  const chosen = [fromEnvironment, file ? await readConfigFile(file, variables) : {}, flags].reduce(overlay, {});
  const keys = [chosen.model, chosen.debugger?.model, chosen.evolver?.model].map((model) => model?.api_key?.trim());
  return {
    workspace: path.join(root, 'workspace'),
    dataset: path.join(root, 'datasets', 'starter'),
    runs: path.join(root, 'runs'),
    agent: 'ahe',
    sandbox: 'auto',
    k: 2,
    concurrency: 4,
    iterations: 10,
    policy: 'spec',
    ...chosen,
    root,
    file,
    variables,
    secrets: secretsAmong([...keys, variables.LLM_API_KEY, variables.OPENAI_API_KEY]),
  };
}

async function readDotEnv(folder: string): Promise<Variables> {
  const file = path.join(folder, '.env');
  // A Python virtual environment often has this name.
  if (existsSync(`${file}/`)) return {};
  return parseEnv((await readTextIfPresent(file)) ?? '') as Variables;
}
