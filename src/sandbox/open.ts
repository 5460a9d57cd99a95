import { InfrastructureError, messageOf } from '../support/errors.js';
import type { ImageProgress } from '../support/events.js';
import { bullets } from '../support/text.js';
import type { Warn, Warning } from '../support/warning.js';
import { Backend, type DriverConnection } from './backend.js';
import type { KubernetesSettings } from './kubernetes/settings.js';
import type { UserFolder } from './local/bubblewrap/user-folder.js';
import type { LocalConnection } from './local/local.js';
import type { BackendName, Sandbox, SandboxBackend } from './sandbox.js';

/** What `auto` chooses from. A cluster is shared and costs money, so it is used only when named. */
export const ISOLATED_BACKENDS = ['docker', 'bubblewrap'] as const;

export type LocalName = Exclude<BackendName, 'docker' | 'kubernetes'>;

export interface OpenOptions {
  /** Host paths that a bubblewrap sandbox must not see, even inside a system folder that it mounts. */
  hiddenPaths: string[];
  /** Told once of each task feature that the backend only approximates. Without it, warnings go to stderr. */
  warn?: Warn;
  /** Told when trials are waiting, as for a kit to be installed. Without it, that goes to stderr. */
  notify?: (message: string) => void;
  /** Told how pulls and long builds are going. */
  report?: (progress: ImageProgress) => void;
  kubernetes?: KubernetesSettings;
  /** The folder whose .npmrc an agent's install follows. By default, the current one. */
  projectDir?: string;
}

/** `auto` takes the first backend that isolates and is available. It never takes `process`. */
export async function openBackend(choice: BackendName | 'auto', options: OpenOptions): Promise<SandboxBackend> {
  const { driver } = await connectChosen(choice, ISOLATED_BACKENDS, (name) => connect(name, options));
  return new Backend(
    driver,
    options.warn ?? warnOnStderr,
    options.notify ?? noteOnStderr,
    options.report,
    options.projectDir,
  );
}

/** Starts a sandbox on one of the user's own folders. */
export async function openInPlace(
  choice: LocalName | 'auto',
  userFolder: UserFolder,
): Promise<{ name: BackendName; sandbox: Sandbox }> {
  const { driver } = await connectChosen(choice, ['bubblewrap'], (name) => connectLocal(name, userFolder.hidden));
  await driver.removeLeftovers();
  return { name: driver.name, sandbox: await driver.visit(userFolder) };
}

async function connectChosen<Name extends BackendName, Connected>(
  choice: Name | 'auto',
  isolated: readonly Name[],
  connectTo: (name: Name) => Promise<Connected>,
): Promise<Connected> {
  const failures: string[] = [];
  for (const name of choice === 'auto' ? isolated : [choice]) {
    try {
      return await connectTo(name);
    } catch (error) {
      if (choice !== 'auto') throw new InfrastructureError(`The ${name} sandbox is unavailable: ${messageOf(error)}`);
      failures.push(`${name}: ${messageOf(error)}`);
    }
  }
  const lastResort = "process: pass --sandbox process to run the agent's commands as you, with no isolation.";
  throw new InfrastructureError(
    `No isolated sandbox is available. The choices:\n${bullets([...failures, lastResort])}`,
  );
}

/** `detail` is the engine's version, or else why it is unavailable and what to do. */
export async function probeBackend(
  name: BackendName,
  kubernetes?: KubernetesSettings,
): Promise<{ available: boolean; detail: string }> {
  try {
    return { available: true, detail: (await connect(name, { hiddenPaths: [], kubernetes })).detail };
  } catch (error) {
    return { available: false, detail: messageOf(error) };
  }
}

function warnOnStderr({ message }: Warning): void {
  noteOnStderr(`Warning: ${message}`);
}

function noteOnStderr(message: string): void {
  process.stderr.write(`${message}\n`);
}

/** Loads only the backend asked for. A backend holds nothing until its first sandbox starts. */
async function connect(name: BackendName, options: OpenOptions): Promise<DriverConnection> {
  const { kubernetes = {}, warn = warnOnStderr, notify = noteOnStderr } = options;
  if (name === 'docker') return (await import('./docker/docker.js')).connectDocker({ warn, notify });
  if (name !== 'kubernetes') return connectLocal(name, options.hiddenPaths);
  return (await import('./kubernetes/kubernetes.js')).connectKubernetes(kubernetes, { warn, notify });
}

async function connectLocal(name: LocalName, hiddenPaths: string[]): Promise<LocalConnection> {
  if (name === 'bubblewrap') return (await import('./local/bubblewrap/bubblewrap.js')).connectBubblewrap(hiddenPaths);
  return (await import('./local/process/process.js')).connectProcess();
}
