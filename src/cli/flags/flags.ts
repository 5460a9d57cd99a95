// The flags that several commands share. Every command loads this, so it imports little.

import { type Command, Option } from 'commander';
import { POLICY_HELP, SETTING_CHOICES, SETTING_RANGES } from '../../workflows/project/choices.js';
import {
  parseCondition,
  parseNonEmpty,
  parsePositiveNumber,
  parseShareOrFolder,
  wholeNumberParser,
} from './parsers.js';
import type { SharedFlags } from './settings.js';

const textOption = (flags: string, help: string) => new Option(flags, help).argParser(parseNonEmpty);

export function repeatableOption(flags: string, help: string): Option {
  const append = (value: string, earlier: string[] = []) => [...earlier, parseNonEmpty(value)];
  return new Option(flags, `${help}; repeatable`).argParser(append);
}

const SHARED_OPTIONS = {
  config: () => textOption('--config <file>', 'the config file to read (default: ahe.yaml, if there is one)'),
  workspace: () => textOption('-w, --workspace <dir>', 'the folder that holds the harness (default: workspace)'),
  dataset: () =>
    textOption(
      '--dataset <dir|url>',
      "the tasks, in Harbor's format: a folder, a git address as URL#REF:FOLDER, or terminal-bench@2.0 (default: datasets/starter)",
    ),
  task: () => repeatableOption('--task <glob>', 'use only the tasks whose names match'),
  excludeTask: () => repeatableOption('--exclude-task <glob>', 'leave out the tasks whose names match'),
  where: () =>
    new Option(
      '--where <key=glob>',
      'use only the tasks whose metadata matches, as in difficulty=hard; repeatable',
    ).argParser(parseCondition),
  runsDir: () => textOption('--runs-dir <dir>', 'the folder that runs are stored in (default: runs)'),
  profile: () =>
    textOption(
      '--profile <name>',
      `which files make up the harness: ${SETTING_CHOICES.agentCli.join(', ')}, generic, hermes, openclaw, nexau, or a profile file (default: detected)`,
    ),
  run: () => textOption('--run <name>', 'the name of the run to start or to continue'),
  agent: () =>
    new Option(
      '--agent <name>',
      "the agent that works on the tasks: ahe is the built-in agent and the default, oracle runs each task's own solution, and nop does nothing",
    ).choices(SETTING_CHOICES.agent),
  agentCommand: () =>
    textOption('--agent-command <command>', 'a shell command that starts your own external agent in the sandbox'),
  model: () => textOption('--model <name>', 'the model, as its server names it (default: from ahe.yaml, or LLM_MODEL)'),
  baseUrl: () =>
    textOption('--base-url <url>', "the address of the model's server (default: from ahe.yaml, or OPENAI_BASE_URL)"),
  sandbox: () =>
    new Option(
      '--sandbox <name>',
      'where the tasks run: auto, the default, takes Docker or else bubblewrap, and process has no isolation',
    ).choices(SETTING_CHOICES.sandbox),
  image: () =>
    textOption('--image <ref>', "the container image to install the project's dependencies in (default: detected)"),
  setupCommand: () =>
    textOption('--setup-command <command>', "the command that installs the project's dependencies (default: detected)"),
  testCommand: () =>
    textOption(
      '--test-command <command>',
      'the command that runs the tests; its JUnit XML, or else its exit code, says what passed (default: detected)',
    ),
  registry: () => textOption('--registry <name>', 'the image registry that the kubernetes sandbox pushes images to'),
  policy: () => new Option('--policy <name>', POLICY_HELP).choices(SETTING_CHOICES.policy),
  goal: () =>
    new Option('--goal <name>', 'what to improve: the pass rate, which is the default, or the cost of a trial').choices(
      SETTING_CHOICES.goal,
    ),
  keep: () =>
    new Option('--keep <confidence>', 'how sure a verdict must be for its change to be kept (default: likely)').choices(
      SETTING_CHOICES.keep,
    ),
  holdout: () =>
    new Option(
      '--holdout <share|dir>',
      'the share of tasks to hold out for the final comparison, or a folder of other tasks (default: 0.25, if there are at least 20 tasks)',
    ).argParser(parseShareOrFolder),
  variants: () =>
    new Option(
      '--variants <n>',
      'how many Evolve Agents propose competing changes in each round (default: 1)',
    ).argParser(wholeNumberParser(SETTING_RANGES.variants)),
  budgetUsd: () =>
    new Option('--budget-usd <x>', "the most dollars to spend; needs the model's price in ahe.yaml").argParser(
      parsePositiveNumber,
    ),
  budgetTrials: () =>
    new Option('--budget-trials <n>', 'the most trials to pay for; a trial is one attempt at one task').argParser(
      wholeNumberParser({ minimum: 1, maximum: 1e9 }),
    ),
  budgetMinutes: () =>
    new Option('--budget-minutes <x>', 'the most minutes that the run may work for').argParser(parsePositiveNumber),
  k: () =>
    new Option('-k <n>', 'how many trials each task gets (default: 2)').argParser(wholeNumberParser(SETTING_RANGES.k)),
  concurrency: () =>
    new Option('--concurrency <n>', 'how many trials or tasks to work on at once (default: 4)').argParser(
      wholeNumberParser(SETTING_RANGES.concurrency),
    ),
  json: () => new Option('--json', 'print the result as JSON'),
} satisfies Record<keyof SharedFlags, () => Option>;

export const TASK_FLAGS = ['dataset', 'task', 'excludeTask', 'where'] as const;
export const AGENT_FLAGS = ['agent', 'agentCommand'] as const;
export const MODEL_FLAGS = ['model', 'baseUrl'] as const;
export const PROJECT_FLAGS = ['config', 'runsDir', 'json'] as const;
const TRIAL_FLAGS = ['sandbox', 'registry', 'k', 'concurrency'] as const;
const BUDGET_FLAGS = ['budgetUsd', 'budgetTrials', 'budgetMinutes'] as const;
/** Every command that pays for trials takes these. */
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

/** `help` gives a flag other words, for a command in which it means something else. */
export function addSharedFlags(
  command: Command,
  names: readonly (keyof SharedFlags)[],
  help: Partial<Record<keyof SharedFlags, string>> = {},
): Command {
  // A short list reads better without headings.
  const headings = names.includes('budgetTrials') ? Object.entries(HEADINGS) : [];
  for (const name of names) {
    const [heading = 'Options:'] = headings.find(([, members]) => members.includes(name)) ?? [];
    const option = SHARED_OPTIONS[name]().helpGroup(heading);
    option.description = help[name] ?? option.description;
    command.addOption(option);
  }
  return command;
}
