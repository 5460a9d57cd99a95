// What a sandbox backend implements. Its file exports `connect`, which returns a `Driver`, and `registry.ts` names it.
// `Backend` adds the rest: shared builds, their time limit, and stopping whatever is still running at the end.
//
// A backend that runs on this machine can return a `LocalDriver`. Any other can make its `Sandbox` from a
// `ShellSandbox`, which needs only a way to start a shell.

import type { Warn, Warning } from '../support/warning.js';
import type { AgentBundle, InstalledBundle, Platform } from './agent-bundle.js';
import type { BuildControl } from './build.js';
import type { Environment } from './environment.js';
import type { KubernetesSettings } from './kubernetes/settings.js';
import type { Sandbox } from './sandbox.js';

/**
 * Checks that the backend can be used, and leaves nothing running. If it cannot, this throws an error whose message
 * completes "The sandbox is unavailable:" and ends with the fix.
 */
export type Connect = (options: DriverOptions) => Promise<DriverConnection>;

export interface Reporter {
  warn: Warn;
  /** Says why trials are waiting, as for a bundle to be installed. */
  notify(message: string): void;
}

export interface DriverOptions extends Reporter {
  /** The backend's name in the registry. */
  name: string;
  /** Host paths that a sandbox must not see, even inside a system folder that it mounts. */
  hiddenPaths: string[];
  kubernetes?: KubernetesSettings;
}

export interface DriverConnection {
  driver: Driver<unknown>;
  /** The engine and its version, for `ahe doctor`. */
  detail: string;
}

/** One way of making sandboxes. Only the first four methods are required. `Built` is a build's result, such as an image. */
export interface Driver<Built> {
  /** One sentence for each thing that the task asks for and this backend cannot do, with the way out. */
  refusals(environment: Environment): Promise<string[]>;
  /** Called once for each environment, however many trials use it. Throws `buildFailure` if the task is at fault. */
  build(environment: Environment, signal: AbortSignal, control: BuildControl): Promise<Built>;
  /** Puts an agent's programs where sandboxes can mount them. Called once for each bundle and platform. */
  installBundle(bundle: AgentBundle, signal: AbortSignal, platform?: Platform): Promise<InstalledBundle>;
  /** Starts one fresh sandbox. It leaves nothing behind when it fails. */
  launch(
    built: Built,
    environment: Environment,
    bundle: InstalledBundle | undefined,
    signal: AbortSignal,
  ): Promise<Sandbox>;

  /** A `caveat` for each thing that the task asks for and this backend only approximates. */
  caveats?(environment: Environment): Promise<Warning[]>;
  /** The processor that a build is for, on a backend that can emulate another than its own. */
  platformOf?(built: Built): Platform | undefined;
  /** The same for builds with the same files. By default, only those of one environment count as such. */
  imageIdOf?(built: Built): string;
  /** Starts a sandbox on one of the user's folders. Required if the backend's line in the registry has `worksInPlace`. */
  openInPlace?(userFolder: UserFolder): Promise<Sandbox>;
  /** Removes a build that no later run will use. */
  discard?(built: Built): Promise<void>;
  /** Removes what `ahe` processes that have died left behind, and describes each thing removed. */
  removeLeftovers?(): Promise<string[]>;
  /** Removes the bundles that are kept between runs and that no run is using, and describes each thing removed. */
  removeBundles?(): Promise<string[]>;
  /** Called once every sandbox has been stopped. */
  close?(): Promise<void>;
}

/** One of the user's folders, for a sandbox to work on in place. Only a backend that isolates enforces the limits. */
export interface UserFolder {
  /** With no link in it. Commands see the folder at this same path. */
  folder: string;
  isReadOnly: boolean;
  /** Paths that read as empty, if they lie in the folder. */
  hidden: string[];
  /** Paths that cannot be changed, if they lie in the folder. */
  readOnly: string[];
}

/** Says that a backend only approximates `feature`. The message names no task, as it is shown once for all of them. */
export function caveat(feature: string, message: string): Warning {
  return { code: 'sandbox_differs', subject: feature, message };
}
