// How flags are declared and parsed. `--help` loads this, so it imports little.

import { type Command, InvalidArgumentError, Option } from 'commander';
import { CLI_NAMES } from '../config/agent-clis.js';
import { configSchema } from '../config/schema/schema.js';
import type { SharedFlags } from './options.js';

const keys = configSchema.properties;

export function wholeNumber({ minimum, maximum }: { minimum: number; maximum: number }) {
  return (text: string): number => {
    if (/^\d+$/.test(text) && Number(text) >= minimum && Number(text) <= maximum) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${minimum} to ${maximum}.`);
  };
}

export function decimal({ minimum, maximum }: { minimum: number; maximum: number }) {
  return (text: string): number => {
    if (/^\d*\.?\d+$/.test(text) && Number(text) >= minimum && Number(text) <= maximum) return Number(text);
    throw new InvalidArgumentError(`Give a number from ${minimum} to ${maximum}, with a dot for decimals.`);
  };
}

function amount(text: string): number {
  if (/^\d*\.?\d+$/.test(text) && Number(text) > 0) return Number(text);
  throw new InvalidArgumentError('Give a number above 0, with a dot for decimals and no unit.');
}

function conditions(text: string, earlier: Record<string, string[]> = {}): Record<string, string[]> {
  const [, key, value] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
  if (!key || !value) throw new InvalidArgumentError('Write it as KEY=VALUE, such as difficulty=hard.');
  return { ...earlier, [key]: [...(Object.hasOwn(earlier, key) ? (earlier[key] ?? []) : []), value] };
}

function shareOrFolder(text: string): number | string {
  return /^-?[\d.,]+%?$/.test(text) && /\d/.test(text) ? decimal(keys.holdout)(text) : filled(text);
}

export function filled(text: string): string {
  if (text.trim() === '') throw new InvalidArgumentError('It cannot be empty.');
  return text;
}

const text = (flags: string, help: string) => new Option(flags, help).argParser(filled);
export const repeatable = (flags: string, help: string) =>
  new Option(flags, `${help}; repeatable`).argParser((value, earlier: string[] = []) => [...earlier, filled(value)]);

const SHARED = {
  config: () => text('--config <file>', 'the config file (default: ahe.yaml, if there is one)'),
  workspace: () => text('-w, --workspace <dir>', 'the harness (default: workspace)'),
  dataset: () =>
    text(
      '--dataset <dir|url>',
      'Harbor tasks: a folder, a git URL#REF:FOLDER or terminal-bench@2.0 (default: datasets/starter)',
    ),
  task: () => repeatable('--task <glob>', 'use only these tasks'),
  excludeTask: () => repeatable('--exclude-task <glob>', 'leave these tasks out'),
  where: () => new Option('--where <key=glob>', 'use only tasks with this metadata; repeatable').argParser(conditions),
  runsDir: () => text('--runs-dir <dir>', 'where runs are kept (default: runs)'),
  profile: () =>
    text(
      '--profile <name>',
      `the layout: ${CLI_NAMES.join(', ')}, generic, hermes, openclaw, nexau, or a profile file`,
    ),
  run: () => text('--run <name>', 'the name of the run'),
  agent: () =>
    new Option('--agent <name>', "who attempts the tasks (default: ahe); oracle runs each task's solution").choices(
      keys.agent.properties.name.enum,
    ),
  agentCommand: () => text('--agent-command <command>', 'an agent of your own, as a shell command for the sandbox'),
  model: () => text('--model <name>', "as its server names it (default: ahe.yaml's, or LLM_MODEL)"),
  baseUrl: () => text('--base-url <url>', "an OpenAI-compatible server (default: ahe.yaml's, or OPENAI_BASE_URL)"),
  sandbox: () =>
    new Option('--sandbox <name>', 'where trials run; process has no isolation').choices(keys.sandbox.enum),
  image: () => text('--image <ref>', 'the image that dependencies are installed in (default: detected)'),
  setupCommand: () => text('--setup-command <command>', 'installs the dependencies (default: detected)'),
  testCommand: () =>
    text('--test-command <command>', 'runs the tests; JUnit XML or else its exit code decides (default: detected)'),
  registry: () => text('--registry <name>', 'where images are pushed for the kubernetes sandbox'),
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
    ).argParser(shareOrFolder),
  variants: () =>
    new Option('--variants <n>', 'rival Evolve Agents in each round (default: 1)').argParser(
      wholeNumber(keys.variants),
    ),
  budgetUsd: () =>
    new Option('--budget-usd <x>', "the most dollars that the run may spend; needs the model's price").argParser(
      amount,
    ),
  budgetTrials: () =>
    new Option('--budget-trials <n>', 'the most trials that it may pay for').argParser(
      wholeNumber({ minimum: 1, maximum: 1e9 }),
    ),
  budgetMinutes: () => new Option('--budget-minutes <x>', 'the most minutes that it may work').argParser(amount),
  k: () => new Option('-k <n>', 'trials of each task (default: 2)').argParser(wholeNumber(keys.k)),
  concurrency: () =>
    new Option('--concurrency <n>', 'trials at once (default: 4)').argParser(wholeNumber(keys.concurrency)),
  json: () => new Option('--json', 'print the result as JSON'),
} satisfies Record<keyof SharedFlags, () => Option>;

export const TASKS = ['dataset', 'task', 'excludeTask', 'where'] as const;
export const AGENT = ['agent', 'agentCommand'] as const;
export const MODEL = ['model', 'baseUrl'] as const;
export const PROJECT = ['config', 'runsDir', 'json'] as const;
const ROLLOUTS = ['sandbox', 'registry', 'k', 'concurrency'] as const;
const BUDGET = ['budgetUsd', 'budgetTrials', 'budgetMinutes'] as const;
export const TRIALS = ['run', 'workspace', ...AGENT, ...MODEL, ...TASKS, ...ROLLOUTS, ...BUDGET] as const;

const HEADINGS: Record<string, readonly (keyof SharedFlags)[]> = {
  'Agent:': [...AGENT, ...MODEL],
  'Tasks:': TASKS,
  'Trials:': ROLLOUTS,
  'Budget:': BUDGET,
};

export function withShared(command: Command, names: readonly (keyof SharedFlags)[]): Command {
  // A short list reads better without headings.
  const headings = names.includes('budgetTrials') ? Object.entries(HEADINGS) : [];
  for (const name of names) {
    const [heading = 'Options:'] = headings.find(([, members]) => members.includes(name)) ?? [];
    command.addOption(SHARED[name]().helpGroup(heading));
  }
  return command;
}
