import { type EvalSummary, evaluate } from '../workflows/eval/eval.js';
import { type AblationReport, ablate } from '../workflows/experiments/ablate/ablate.js';
import { type CompareReport, compare, type IdenticalHarnesses } from '../workflows/experiments/compare/compare.js';
import { type ComparePlan, planComparison } from '../workflows/experiments/compare/plan.js';
import { type TransferReport, transfer } from '../workflows/experiments/transfer/transfer.js';
import {
  booleanSchema,
  callWorkflow,
  checkOptions,
  optionsFormat,
  RUN_OPTIONS,
  type RunOptions,
  textListSchema,
  textSchema,
} from './call.js';

export type EvalOptions = RunOptions;

const evalFormat = optionsFormat(RUN_OPTIONS);

/** `ahe eval`: scores the harness on the tasks, and changes nothing. */
export async function evaluateApi(options: EvalOptions = {}): Promise<EvalSummary> {
  checkOptions('evaluate', evalFormat, options);
  return callWorkflow(options, (command) => evaluate(command, options.run));
}

export interface CompareOptions extends RunOptions {
  /** The baseline: a folder, or a git ref of the workspace. */
  a: string;
  /** The challenger, given in the same way. */
  b: string;
  /** Buys new trials, in place of those that earlier runs stored. */
  fresh?: boolean;
}

type Planned = ComparePlan | IdenticalHarnesses;
const compareFormat = optionsFormat(
  { ...RUN_OPTIONS, a: textSchema, b: textSchema, fresh: booleanSchema, plan: booleanSchema },
  ['a', 'b'],
);

/** `ahe compare`. A challenger that is `worse` is a result, and not an error. With `plan`, it spends nothing. */
export function compareApi(options: CompareOptions & { plan: true }): Promise<Planned>;
export function compareApi(options: CompareOptions & { plan?: false }): Promise<CompareReport>;
export function compareApi(options: CompareOptions & { plan?: boolean }): Promise<CompareReport | Planned>;
export async function compareApi(options: CompareOptions & { plan?: boolean }): Promise<CompareReport | Planned> {
  checkOptions('compare', compareFormat, options ?? {});
  const { a, b, run: runName, fresh: isFresh, plan } = options;
  return callWorkflow<CompareReport | Planned>(options, (command) =>
    (plan ? planComparison : compare)(command, { a, b, runName, isFresh }),
  );
}

export interface AblateOptions extends RunOptions {
  /** A folder or a git ref. The default is the workspace. */
  harness?: string;
  /** What it grew from, given in the same way. The default is the seed of the workspace's first run. */
  seed?: string;
}

const AGAINST_SEED = { ...RUN_OPTIONS, harness: textSchema, seed: textSchema };
const ablateFormat = optionsFormat(AGAINST_SEED);

/** `ahe ablate`: measures each component of a harness, alone and left out. */
export async function ablateApi(options: AblateOptions = {}): Promise<AblationReport> {
  checkOptions('ablate', ablateFormat, options);
  const { harness, seed, run: runName } = options;
  return callWorkflow(options, (command) => ablate(command, { harness, seed, runName }));
}

export interface TransferOptions extends AblateOptions {
  /** Each is a name on the same server, or a key of the config's `models`. The default is the config's model. */
  models?: readonly string[];
  /** Each is a folder or a git URL. The default is the config's dataset. */
  datasets?: readonly string[];
}

const transferFormat = optionsFormat({ ...AGAINST_SEED, models: textListSchema, datasets: textListSchema });

/** `ahe transfer`: compares a frozen harness with its seed on other models and datasets. */
export async function transferApi(options: TransferOptions = {}): Promise<TransferReport> {
  checkOptions('transfer', transferFormat, options);
  const { harness, seed, models, datasets, run: runName } = options;
  return callWorkflow(options, (command) => transfer(command, { harness, seed, models, datasets, runName }));
}
