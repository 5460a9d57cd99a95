// How an external agent is started. The files beside this one are helpers for writing a `CliAdapter`.
import type { OpenTaskExtras } from '../../agent/task-extras.js';
import type { TaskMcpServer } from '../../dataset/task/environment.js';
import type { Snapshot } from '../../harness/snapshot.js';
import type { Model } from '../../model/model.js';
import type { Platform } from '../../sandbox/agent-bundle.js';
import type { BundlePaths } from '../../sandbox/sandbox.js';
import type { Warning } from '../../support/warning.js';

/** What an agent is told about its trial. Paths and addresses are as the sandbox sees them. */
export interface LaunchContext {
  model: Pick<Model, 'name' | 'api' | 'reasoningEffort' | 'contextTokens'>;
  instruction: string;
  /** The gateway's, with no path. */
  origin: string;
  token: string;
  workspace: string;
  workdir: string;
  /** Node, and the folder of the CLI's package. */
  bundle: BundlePaths;
  /** The task's folder, if that is a checkout of the project. The harness then goes there. */
  checkout?: string;
  task: TaskContext;
}

/** The task's own MCP servers and skills. */
export interface TaskContext extends Pick<OpenTaskExtras, 'commands' | 'skills' | 'skillsDir'> {
  /** As the task states them. */
  mcpServers: readonly TaskMcpServer[];
  /** The names of the sandbox's variables, which the servers may count on. */
  variables: string[];
}

/** How to start an agent. */
export interface AgentLaunch {
  /** What goes at `$AHE_WORKSPACE`. */
  files: Snapshot;
  /** What goes in the checkout, if there is one. */
  inCheckout?: Snapshot;
  /** Links to add there, each to a file or folder of the sandbox. */
  links?: ReadonlyMap<string, string>;
  /** Bash that ends by becoming the agent. The instruction is in the file `$AHE_INSTRUCTION_FILE`. */
  script: string;
  env: Record<string, string>;
  /** What its hooks and scripts get, less all that has to do with the model. */
  hookEnv?: Record<string, string>;
  /** What of the harness a trial has to go without, for the user. */
  warnings?: Warning[];
}

/** How to fetch and start a vendor's coding agent, as published on npm. Each file in clis/ exports one as `cli`. */
export interface CliAdapter {
  packageFor(version: string, platform: Platform): string;
  /** Further packages that it would otherwise download as it runs, each by its folder inside the CLI's package. */
  companionsFor?(platform: Platform): Record<string, string>;
  /** A glob for the executable, inside the package. */
  program: string;
  /** Whether that is a script for the bundle's Node, which `launch` then names itself. */
  runsOnNode?: boolean;
  /** What a sandbox must be for it to run, for messages. */
  needs: string;
  /** Parts of the package that no headless run needs. */
  unused?: RegExp;
  /** `program` is a shell word. Throws an `InputError` for a workspace file that cannot be read. */
  launch(program: string, files: Snapshot, context: LaunchContext): AgentLaunch;
}

/** For a CLI's own deadlines on a model call. The gateway holds a call open while it waits out the provider. */
export const CLI_TIMEOUT_MS = 24 * 3600 * 1000;
