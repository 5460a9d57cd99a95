// How flags are declared and parsed. `--help` loads this, so it imports little.

import { type Command, InvalidArgumentError, Option } from 'commander';
import { CLI_NAMES } from '../../config/agent-clis.js';
import { configSchema } from '../../config/schema/schema.js';
import type { SharedFlags } from './settings.js';

const keys = configSchema.properties;

export function wholeNumberParser({ minimum, maximum }: { minimum: number; maximum: number }) {
  return (text: string): number => {
    if (/^\d+$/.test(text) && Number(text) >= minimum && Number(text) <= maximum) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${minimum} to ${maximum}.`);
  };
}

export function decimalParser({ minimum, maximum }: { minimum: number; maximum: number }) {
  return (text: string): number => {
    if (/^\d*\.?\d+$/.test(text) && Number(text) >= minimum && Number(text) <= maximum) return Number(text);
    throw new InvalidArgumentError(`Give a number from ${minimum} to ${maximum}, with a dot for decimals.`);
  };
}

function parsePositiveNumber(text: string): number {
  if (/^\d*\.?\d+$/.test(text) && Number(text) > 0) return Number(text);
  throw new InvalidArgumentError('Give a number above 0, with a dot for decimals and no unit.');
}

function parseCondition(text: string, earlier: Record<string, string[]> = {}): Record<string, string[]> {
  const [, key, value] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
  if (!key || !value) throw new InvalidArgumentError('Write it as KEY=VALUE, such as difficulty=hard.');
  return { ...earlier, [key]: [...(Object.hasOwn(earlier, key) ? (earlier[key] ?? []) : []), value] };
}

function parseShareOrFolder(text: string): number | string {
  return /^-?[\d.,]+%?$/.test(text) && /\d/.test(text) ? decimalParser(keys.holdout)(text) : parseNonEmpty(text);
}

export function parseNonEmpty(text: string): string {
  if (text.trim() === '') throw new InvalidArgumentError('It cannot be empty.');
  return text;
}

const textOption = (flags: string, help: string) => new Option(flags, help).argParser(parseNonEmpty);
export const repeatableOption = (flags: string, help: string) =>
  new Option(flags, `${help}; repeatable`).argParser((value, earlier: string[] = []) => [
    ...earlier,
    parseNonEmpty(value),
  ]);

const SHARED_OPTIONS = {
  config: () => textOption('--config <file>', 'the config file (default: ahe.yaml, if there is one)'),
  workspace: () => textOption('-w, --workspace <dir>', 'the harness (default: workspace)'),
  dataset: () =>
    textOption(
      '--dataset <dir|url>',
      'Harbor tasks: a folder, a git URL#REF:FOLDER or terminal-bench@2.0 (default: datasets/starter)',
    ),
  task: () => repeatableOption('--task <glob>', 'use only these tasks'),
  excludeTask: () => repeatableOption('--exclude-task <glob>', 'leave these tasks out'),
  where: () =>
    new Option('--where <key=glob>', 'use only tasks with this metadata; repeatable').argParser(parseCondition),
  runsDir: () => textOption('--runs-dir <dir>', 'where runs are kept (default: runs)'),
  profile: () =>
    textOption(
      '--profile <name>',
      `the layout: ${CLI_NAMES.join(', ')}, generic, hermes, openclaw, nexau, or a profile file`,
    ),
  run: () => textOption('--run <name>', 'the name of the run'),
  agent: () =>
    new Option('--agent <name>', "who attempts the tasks (default: ahe); oracle runs each task's solution").choices(
      keys.agent.properties.name.enum,
    ),
  agentCommand: () =>
    textOption('--agent-command <command>', 'an agent of your own, as a shell command for the sandbox'),
  model: () => textOption('--model <name>', "as its server names it (default: ahe.yaml's, or LLM_MODEL)"),
  baseUrl: () =>
    textOption('--base-url <url>', "an OpenAI-compatible server (default: ahe.yaml's, or OPENAI_BASE_URL)"),
  sandbox: () =>
    new Option('--sandbox <name>', 'where trials run; process has no isolation').choices(keys.sandbox.enum),
  image: () => textOption('--image <ref>', 'the image that dependencies are installed in (default: detected)'),
  setupCommand: () => textOption('--setup-command <command>', 'installs the dependencies (default: detected)'),
  testCommand: () =>
    textOption(
      '--test-command <command>',
      'runs the tests; JUnit XML or else its exit code decides (default: detected)',
    ),
  registry: () => textOption('--registry <name>', 'where images are pushed for the kubernetes sandbox'),
  policy: () => new Option('--policy <name>', 'how changes are judged (default: measured)').choices(keys.policy.enum),
  goal: () => new Option('--goal <name>', 'what changes must improve (default: pass_rate)').choices(keys.goal.enum),
  keep: () =>
    new Option('--keep <confidence>', 'the least confidence that a kept change needs (default: likely)').choices(
      keys.keep.enum,
    ),
  holdout: () =>
    new Option(
      '--holdout <share|dir>',
      'tasks kept back for the final comparison (default: 0.25, from 20 tasks up)',
    ).argParser(parseShareOrFolder),
  variants: () =>
    new Option('--variants <n>', 'rival Evolve Agents in each round (default: 1)').argParser(
      wholeNumberParser(keys.variants),
    ),
  budgetUsd: () =>
    new Option('--budget-usd <x>', "the most dollars that the run may spend; needs the model's price").argParser(
      parsePositiveNumber,
    ),
  budgetTrials: () =>
    new Option('--budget-trials <n>', 'the most trials that it may pay for').argParser(
      wholeNumberParser({ minimum: 1, maximum: 1e9 }),
    ),
  budgetMinutes: () =>
    new Option('--budget-minutes <x>', 'the most minutes that it may work').argParser(parsePositiveNumber),
  k: () => new Option('-k <n>', 'trials of each task (default: 2)').argParser(wholeNumberParser(keys.k)),
  concurrency: () =>
    new Option('--concurrency <n>', 'trials at once (default: 4)').argParser(wholeNumberParser(keys.concurrency)),
  json: () => new Option('--json', 'print the result as JSON'),
} satisfies Record<keyof SharedFlags, () => Option>;

export const TASK_FLAGS = ['dataset', 'task', 'excludeTask', 'where'] as const;
export const AGENT_FLAGS = ['agent', 'agentCommand'] as const;
export const MODEL_FLAGS = ['model', 'baseUrl'] as const;
export const PROJECT_FLAGS = ['config', 'runsDir', 'json'] as const;
const TRIAL_FLAGS = ['sandbox', 'registry', 'k', 'concurrency'] as const;
const BUDGET_FLAGS = ['budgetUsd', 'budgetTrials', 'budgetMinutes'] as const;
export const RUN_FLAGS = [
  'run',
  'workspace',
  ...AGENT_FLAGS,
  ...MODEL_FLAGS,
  ...TASK_FLAGS,
  ...TRIAL_FLAGS,
  ...BUDGET_FLAGS,
] as const;

const HEADINGS: Record<string, readonly (keyof SharedFlags)[]> = {
  'Agent:': [...AGENT_FLAGS, ...MODEL_FLAGS],
  'Tasks:': TASK_FLAGS,
  'Trials:': TRIAL_FLAGS,
  'Budget:': BUDGET_FLAGS,
};

export function addSharedFlags(command: Command, names: readonly (keyof SharedFlags)[]): Command {
  // A short list reads better without headings.
  const headings = names.includes('budgetTrials') ? Object.entries(HEADINGS) : [];
  for (const name of names) {
    const [heading = 'Options:'] = headings.find(([, members]) => members.includes(name)) ?? [];
    command.addOption(SHARED_OPTIONS[name]().helpGroup(heading));
  }
  return command;
}
