import path from 'node:path';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { type ConfigFile, configSchema } from '../config/schema.js';

/** The flags that stand for keys of `ahe.yaml`, and those that most commands share. */
export interface SharedFlags extends Pick<ConfigFile, 'agent' | 'sandbox' | 'policy' | 'k' | 'concurrency'> {
  config?: string;
  workspace?: string;
  dataset?: string;
  runsDir?: string;
  model?: string;
  baseUrl?: string;
  task?: string[];
  excludeTask?: string[];
  profile?: string;
  run?: string;
  json?: boolean;
}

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

function filled(text: string): string {
  if (text.trim() === '') throw new InvalidArgumentError('It cannot be empty.');
  return text;
}

const text = (flags: string, help: string) => new Option(flags, help).argParser(filled);
export const repeatable = (flags: string, help: string) =>
  new Option(flags, `${help}; repeatable`).argParser((value, earlier: string[] = []) => [...earlier, filled(value)]);

const SHARED = {
  config: () => text('--config <file>', 'the config file (default: ahe.yaml, if there is one)'),
  workspace: () => text('-w, --workspace <dir>', 'the harness (default: workspace)'),
  dataset: () => text('--dataset <dir>', 'a folder of Harbor tasks (default: datasets/starter)'),
  task: () => repeatable('--task <glob>', 'use only these tasks'),
  excludeTask: () => repeatable('--exclude-task <glob>', 'leave these tasks out'),
  runsDir: () => text('--runs-dir <dir>', 'where runs are kept (default: runs)'),
  profile: () => text('--profile <name>', 'generic, hermes, openclaw, codex, claude-code, nexau, or a profile file'),
  run: () => text('--run <name>', 'the name of the run'),
  agent: () =>
    new Option('--agent <name>', "oracle runs each task's solution, and nop does nothing").choices(keys.agent.enum),
  model: () => text('--model <name>', 'the model'),
  baseUrl: () => text('--base-url <url>', 'an OpenAI-compatible server'),
  sandbox: () => new Option('--sandbox <name>', 'where trials run').choices(keys.sandbox.enum),
  policy: () => new Option('--policy <name>', 'how changes are judged').choices(keys.policy.enum),
  k: () => new Option('-k <n>', 'trials of each task (default: 2)').argParser(wholeNumber(keys.k)),
  concurrency: () =>
    new Option('--concurrency <n>', 'trials at once (default: 4)').argParser(wholeNumber(keys.concurrency)),
  json: () => new Option('--json', 'print the result as JSON'),
} satisfies Record<keyof SharedFlags, () => Option>;

export function withShared(command: Command, names: readonly (keyof SharedFlags)[]): Command {
  for (const name of names) command.addOption(SHARED[name]());
  return command;
}

export function configFromFlags(flags: SharedFlags): ConfigFile {
  const absolute = (given?: string) => given && path.resolve(given);
  const { agent, sandbox, policy, k, concurrency } = flags;
  return {
    workspace: absolute(flags.workspace),
    dataset: absolute(flags.dataset),
    runs: absolute(flags.runsDir),
    tasks: flags.task,
    exclude_tasks: flags.excludeTask,
    model: { name: flags.model, base_url: flags.baseUrl },
    ...{ agent, sandbox, policy, k, concurrency },
  };
}
