// Combines flags, `ahe.yaml`, the environment and the defaults into one config.

import { existsSync } from 'node:fs';
import path from 'node:path';
import { parseEnv } from 'node:util';
import type { EnvVariables } from '../support/env-variables.js';
import { InputError } from '../support/errors.js';
import { displayPath, isFolder, readTextIfPresent } from '../support/files/files.js';
import { type HarnessSecret, secretsAmong } from '../support/secrets.js';
import { dockerProxySecrets } from '../support/services/docker-proxies.js';
import { parseHeaderLines, secretsInHeaders } from '../support/services/headers.js';
import { type Agent, agentOf, protocolOf } from './agent.js';
import { overlay, overlayConfig, readConfigFile } from './file.js';
import { anthropicHeaders, claudeCodeServer } from './models/anthropic-variables.js';
import {
  GEMINI_KEY_VARIABLES,
  ownsGeminiVariables,
  parseGeminiHeaders,
  withGeminiServer,
} from './models/gemini-variables.js';
import { ANTHROPIC, GOOGLE, isWebAddress, vendorOf } from './models/vendors.js';
import type { ConfigFile, ModelConfig } from './schema/schema.js';

type Defaulted =
  | 'workspace'
  | 'dataset'
  | 'runs'
  | 'sandbox'
  | 'k'
  | 'concurrency'
  | 'iterations'
  | 'policy'
  | 'goal'
  | 'keep'
  | 'cost_percent_per_point'
  | 'variants';

/** One assignment of a `.env` file, whose value may span lines in quotes. */
const ASSIGNMENT = /^[ \t]*(?:export +)?\w+[ \t]*=[ \t]*(?:"[^"]*"|'[^']*'|.*)/gm;

const KEY_VARIABLES = [
  'LLM_API_KEY',
  'OPENAI_API_KEY',
  'ANTHROPIC_API_KEY',
  'ANTHROPIC_AUTH_TOKEN',
  ...GEMINI_KEY_VARIABLES,
];

export type Config = Omit<ConfigFile, 'agent'> &
  Required<Pick<ConfigFile, Defaulted>> & {
    agent: Agent;
    /** The folder of `ahe.yaml`, or the current one without it. */
    root: string;
    /** Where the paths that a command is given start: the current folder, or the `dir` of a call to the library. */
    cwd: string;
    /** The config file that was read. */
    file?: string;
    /** Once they are fetched, the commit of each dataset that is in git. */
    commits?: Record<string, string>;
    /** The environment, over the `.env` file. */
    variables: EnvVariables;
    /** Every model key and header known, whether in use or not, and the webhook's URL, so that none is ever written down. */
    secrets: string[];
    /** Those of the harnesses read so far. Reading one adds to these, and to `secrets`. */
    harnessSecrets: HarnessSecret[];
  };

export interface ConfigSources {
  cwd: string;
  file?: string;
  flags: ConfigFile;
  env: EnvVariables;
  /** Skips the model settings and `notify`, whose variables need not be set for a command that calls no model. */
  withoutModels?: boolean;
}

/** Flags beat `ahe.yaml`, which beats the environment, which beats the defaults. */
export async function loadConfig({ cwd, file: namedFile, flags, env, withoutModels }: ConfigSources): Promise<Config> {
  const location = path.resolve(cwd, namedFile ?? 'ahe.yaml');
  const file = namedFile || existsSync(location) ? location : undefined;
  const root = path.dirname(location);
  const misnamed = path.join(root, 'ahe.yml');
  if (!file && existsSync(misnamed)) {
    throw new InputError(`${displayPath(misnamed)} is not read. Rename it to ahe.yaml, or pass it to --config.`);
  }
  const layers = [await readDotEnv(cwd), await readDotEnv(root), env];
  const variables: EnvVariables = Object.assign({}, ...layers);
  const fromEnvironment: ConfigFile = {
    model: {
      name: variables.LLM_MODEL || undefined,
      base_url: variables.LLM_BASE_URL || variables.OPENAI_BASE_URL || undefined,
      api_key: variables.LLM_API_KEY || undefined,
    },
  };
  const written = file ? await readConfigFile(file, { variables, withoutModels }) : {};
  const chosen = [fromEnvironment, written, flags].reduce(overlayConfig, {});
  const agent = agentOf(chosen.agent);
  if ((protocolOf(agent) ?? chosen.model?.api) === 'gemini') {
    const isNamed = Boolean(flags.model?.base_url || written.model?.base_url || variables.LLM_BASE_URL);
    chosen.model = withGeminiServer(chosen.model ?? {}, isNamed, variables);
  }
  if (protocolOf(agent) === 'anthropic' && !chosen.model?.base_url) {
    chosen.model = overlay(claudeCodeServer(variables), chosen.model ?? {});
  } else if (variables.OPENAI_API_KEY && takesOpenAiKey(chosen.model, variables)) {
    chosen.model = overlay<ModelConfig>({ api_key: variables.OPENAI_API_KEY }, chosen.model ?? {});
  }
  // With no ANTHROPIC_BASE_URL to say whose they are, the headers are the main model's, if it speaks that protocol.
  const speaksAnthropic = (protocolOf(agent) ?? chosen.model?.api) === 'anthropic';
  if (speaksAnthropic && variables.ANTHROPIC_CUSTOM_HEADERS && !variables.ANTHROPIC_BASE_URL && !withoutModels) {
    chosen.model = overlay<ModelConfig>({ headers: anthropicHeaders(variables) }, chosen.model ?? {});
  }
  const models = [chosen.model, chosen.debugger?.model, chosen.evolver?.model, ...Object.values(chosen.models ?? {})];
  const servers = models.flatMap((model) => [model, ...(model?.fallbacks ?? [])]);
  const keys = [
    ...servers.map((model) => model?.api_key),
    ...layers.flatMap((layer) => KEY_VARIABLES.map((name) => layer[name])),
  ];
  const headers = [
    ...servers.map((model) => model?.headers),
    ...layers.flatMap((layer) => [parseHeaderLines(layer.ANTHROPIC_CUSTOM_HEADERS), parseGeminiHeaders(layer)]),
  ];
  const secrets = secretsAmong([...keys.map((key) => key?.trim()), ...headers.flatMap(secretsInHeaders)]);
  if (agent.name === 'command' && secrets.some((secret) => agent.command.includes(secret))) {
    throw new InputError(
      "The agent's command holds your model key, which must stay out of the sandbox. " +
        "Write $OPENAI_API_KEY in its place, in single quotes on a command line: there, it is the trial's own token.",
    );
  }
  if (agent.name === 'command' && secrets.some((secret) => agent.install?.includes(secret)))
    throw new InputError('agent.install holds your model key, which must stay out of the sandbox. Remove it.');
  return {
    workspace: path.join(root, 'workspace'),
    dataset: path.join(root, 'datasets', 'starter'),
    runs: path.join(root, 'runs'),
    sandbox: 'auto',
    k: 2,
    concurrency: 4,
    iterations: 10,
    policy: 'measured',
    goal: 'pass_rate',
    keep: 'likely',
    cost_percent_per_point: 10,
    variants: 1,
    ...chosen,
    agent,
    root,
    cwd,
    file,
    variables,
    secrets: secretsAmong([
      ...secrets,
      ...webhookSecrets(chosen.notify?.webhook?.trim()),
      ...(await dockerProxySecrets(env)),
    ]),
    harnessSecrets: [],
  };
}

/** OPENAI_API_KEY serves any server that the main model is at, but for those that have a variable of their own. */
function takesOpenAiKey(model: ModelConfig | undefined, variables: EnvVariables): boolean {
  const vendor = vendorOf(model);
  if (vendor === ANTHROPIC) return false;
  if (model?.base_url && model.base_url === variables.OPENAI_BASE_URL) return true;
  const hasOwnKey = model?.api === 'gemini' || (variables.GEMINI_API_KEY && !variables.GOOGLE_GEMINI_BASE_URL);
  return vendor !== GOOGLE && !(hasOwnKey && ownsGeminiVariables(model, variables));
}

/** A webhook's URL as it was written and as it is sent. */
function webhookSecrets(webhook: string | undefined): string[] {
  if (!webhook) return [];
  if (isWebAddress(webhook)) return [new URL(webhook).href, webhook];
  throw new InputError(
    'notify.webhook is not a web address. Give the whole URL, from https:// on, or leave it empty for no messages.',
  );
}

async function readDotEnv(folder: string): Promise<EnvVariables> {
  const file = path.join(folder, '.env');
  // A Python virtual environment often has this name.
  if (isFolder(file)) return {};
  // Node 20 loses the variable that follows a stray line, even one of spaces, so it is given only assignments.
  const assignments = (await readTextIfPresent(file))?.match(ASSIGNMENT) ?? [];
  return parseEnv(assignments.map((line) => line.trim()).join('\n')) as EnvVariables;
}
