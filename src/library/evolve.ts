import path from 'node:path';
import { InputError } from '../support/errors.js';
import type { PolicyName } from '../verdict/registry.js';
import { evolve } from '../workflows/evolve/evolve.js';
import { readPolicy } from '../workflows/evolve/own-policy/own-policy.js';
import type { OwnPolicy } from '../workflows/evolve/own-policy/types.js';
import { type Plan, planEvolution } from '../workflows/evolve/plan/plan.js';
import type { RunSummary } from '../workflows/evolve/summary/summary.js';
import type { RunVerification } from '../workflows/verify-manifest/run-verification.js';
import { verifyStoredRun } from '../workflows/verify-manifest/verify-run.js';
import {
  booleanSchema,
  callWorkflow,
  checkOptions,
  optionsFormat,
  RUN_OPTIONS,
  type RunOptions,
  settingsOf,
  textSchema,
} from './call.js';

export interface EvolveOptions extends RunOptions {
  /** The default is true. */
  adopt?: boolean;
  /** Puts the kept changes on a new git branch of this name, and leaves the work tree alone. */
  branch?: string;
  skipCheck?: boolean;
  /** Leads for the Evolve Agent: the output of `analyze`, or text files or folders of them. */
  notes?: string | readonly string[];
  /** How changes are judged. It beats the config's `policy`. */
  policy?: OwnPolicy | PolicyName;
}

/** `readPolicy` checks it. */
const policy = {};
const notes = { ...textSchema, type: ['string', 'array'], items: textSchema };
const evolveFormat = optionsFormat({
  ...RUN_OPTIONS,
  notes,
  adopt: booleanSchema,
  branch: textSchema,
  skipCheck: booleanSchema,
  plan: booleanSchema,
  policy,
});

/** `ahe evolve`. With `plan`, it says what the budget buys and spends nothing. */
export function evolveApi(options: EvolveOptions & { plan: true }): Promise<Plan>;
export function evolveApi(options?: EvolveOptions & { plan?: false }): Promise<RunSummary>;
export function evolveApi(options: EvolveOptions & { plan?: boolean }): Promise<RunSummary | Plan>;
export async function evolveApi(options: EvolveOptions & { plan?: boolean } = {}): Promise<RunSummary | Plan> {
  checkOptions('evolve', evolveFormat, options);
  const { run: runName, adopt = true, branch, skipCheck, plan } = options;
  // A run remembers which of its limits came from ahe.yaml, so these are kept out of the config.
  const { iterations, budget, ...settings } = settingsOf(options);
  const { like = settings.policy, own } = options.policy === undefined ? {} : readPolicy(options.policy);
  if (plan && own) {
    throw new InputError(
      `evolve(): ahe cannot foresee what the policy "${own.name}" will ask for. Leave policy out to plan with a shipped one.`,
    );
  }
  const request = {
    runName,
    iterations,
    budget,
    branch,
    shouldAdopt: adopt,
    shouldCheck: !skipCheck,
    policy: own,
    notes: [options.notes ?? []].flat().map((each) => path.resolve(options.dir ?? '.', each)),
  };
  return callWorkflow<RunSummary | Plan>(options, (command) => (plan ? planEvolution : evolve)(command, request), {
    settings: { ...settings, policy: like },
  });
}

export interface VerifyRunOptions {
  /** The caller's own policy that judged the run. */
  policy?: EvolveOptions['policy'];
  /** The project whose `ahe.yaml` a `prune` run followed. The default is the folder that holds the runs' folder. */
  dir?: string;
}

const verifyFormat = optionsFormat({ policy, dir: textSchema });

/** Works out the verdicts of the `evolve` or `prune` run in `dir` again, from its stored trials. */
export async function verifyRunApi(dir: string, options: VerifyRunOptions = {}): Promise<RunVerification> {
  if (typeof dir !== 'string') throw new InputError("verifyRun(): its first argument must be the run's folder");
  verifyFormat.parse(options, 'verifyRun()');
  const folder = path.resolve(dir);
  const project = { dir: options.dir ?? path.resolve(dir, '../..') };
  return verifyStoredRun(path.dirname(folder), path.basename(folder), {
    policy: options.policy === undefined ? undefined : readPolicy(options.policy),
    withConfig: (verify) => callWorkflow(project, ({ config }) => verify(config), { isOffline: true }),
  });
}
