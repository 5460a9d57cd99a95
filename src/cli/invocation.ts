// What every command does around its workflow: read the config, show progress and print the result.

import type { Config } from '../config/config.js';
import type { CommandContext } from '../run/context.js';
import type { Emit } from '../support/events.js';
import { loadProject } from '../workflows/project/project.js';
import { type SharedFlags, settingsFromFlags } from './flags/settings.js';
import type { ProgressOptions } from './terminal/progress.js';
import type { Line, Terminal } from './terminal/terminal.js';

export interface Invocation {
  terminal: Terminal;
  /** Aborts on Ctrl-C. */
  signal: AbortSignal;
  /** Receives each event that the progress display shows. */
  observe?: Emit;
  /** Receives the command's result, as data and as text. */
  onResult?(result: unknown, lines: readonly Line[]): void;
}

/** Takes over the terminal and the process's signals, the first time that it is called. */
export type BeginInvocation = () => Promise<Invocation>;

export type CommandWork = (invocation: Invocation) => Promise<void>;

export function withObserver(invocation: Invocation, observe: Emit): Invocation {
  return {
    ...invocation,
    observe(event) {
      invocation.observe?.(event);
      observe(event);
    },
  };
}

/** Reads the config with these flags over it. From then on, the terminal masks the config's secrets. */
export async function configFor(
  flags: SharedFlags,
  { terminal }: Invocation,
  { isOffline = false } = {},
): Promise<Config> {
  const config = await loadProject({ dir: '.', file: flags.config, settings: settingsFromFlags(flags), isOffline });
  terminal.hideSecrets(config.secrets);
  return config;
}

/** For a command that calls no model. */
export function offlineConfigFor(flags: SharedFlags, invocation: Invocation): Promise<Config> {
  return configFor(flags, invocation, { isOffline: true });
}

export async function withProgress<T>(
  { terminal, observe }: Invocation,
  work: (emit: Emit) => Promise<T>,
  options?: ProgressOptions,
): Promise<T> {
  // It brings in the code that runs trials, which a short command such as `validate` does without.
  const { ProgressDisplay } = await import('./terminal/progress.js');
  const progress = new ProgressDisplay(terminal, options);
  try {
    return await work((event) => {
      observe?.(event);
      progress.show(event);
    });
  } finally {
    progress.close();
  }
}

/** Calls a workflow with the command's context, and shows its events as they come. */
export function runWorkflow<T>(
  config: Config,
  invocation: Invocation,
  work: (command: CommandContext) => Promise<T>,
): Promise<T> {
  return withProgress(invocation, (emit) => work({ config, emit, signal: invocation.signal }));
}

export function printResult<T>(
  flags: SharedFlags,
  { terminal, onResult }: Invocation,
  value: T,
  render: (value: T) => Line[],
): void {
  onResult?.(value, render(value));
  if (flags.json) terminal.json(value);
  else terminal.result(render(value));
}
