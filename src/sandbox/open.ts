import { InfrastructureError, messageOf } from '../support/errors.js';
import { bullets } from '../support/text/text.js';
import { Backend, type BackendOptions, type SandboxBackend } from './backend.js';
import type { DriverConnection, DriverOptions, Reporter, UserFolder } from './driver.js';
import type { KubernetesSettings } from './kubernetes/settings.js';
import { AUTO_BACKENDS, BACKENDS, type BackendName, IN_PLACE_CHOICES, type SandboxChoice } from './registry.js';
import type { Sandbox } from './sandbox.js';

/** Without `warn` or `notify`, those messages go to stderr. */
export type OpenOptions = Pick<DriverOptions, 'hiddenPaths' | 'kubernetes'> &
  Pick<BackendOptions, 'report' | 'projectDir'> &
  Partial<Reporter>;

/** `auto` takes the first backend that isolates and is available. */
export async function openBackend(choice: SandboxChoice, options: OpenOptions): Promise<SandboxBackend> {
  const { name, driver } = await connectChosen(choice, AUTO_BACKENDS, options);
  return new Backend(driver, { ...options, ...reporterOf(options), name, isolates: BACKENDS[name].isolates });
}

/** Starts a sandbox on one of the user's own folders. A `choice` that only trials can use counts as `auto`. */
export async function openInPlace(
  choice: SandboxChoice,
  userFolder: UserFolder,
): Promise<{ name: BackendName; sandbox: Sandbox }> {
  const { name, driver } = await connectChosen(
    IN_PLACE_CHOICES.includes(choice) ? choice : 'auto',
    AUTO_BACKENDS.filter((each) => BACKENDS[each].worksInPlace),
    { hiddenPaths: userFolder.hidden },
  );
  if (!driver.openInPlace) throw new Error(`The ${name} sandbox has worksInPlace, but its driver has no openInPlace.`);
  await driver.removeLeftovers?.();
  return { name, sandbox: await driver.openInPlace(userFolder) };
}

/** `detail` is the engine's version, or else why it is unavailable and what to do. */
export async function probeBackend(
  name: BackendName,
  kubernetes?: KubernetesSettings,
): Promise<{ available: boolean; detail: string }> {
  try {
    return { available: true, detail: (await connectTo(name, { hiddenPaths: [], kubernetes })).detail };
  } catch (error) {
    return { available: false, detail: messageOf(error) };
  }
}

async function connectChosen(choice: SandboxChoice, automatic: readonly BackendName[], options: OpenOptions) {
  const failures: string[] = [];
  for (const name of choice === 'auto' ? automatic : [choice]) {
    try {
      return { name, ...(await connectTo(name, options)) };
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

async function connectTo(name: BackendName, options: OpenOptions): Promise<DriverConnection> {
  const { connect } = await BACKENDS[name].load();
  return connect({ name, hiddenPaths: options.hiddenPaths, kubernetes: options.kubernetes, ...reporterOf(options) });
}

function reporterOf({ warn, notify }: Partial<Reporter>): Reporter {
  const toStderr = (message: string) => void process.stderr.write(`${message}\n`);
  return { warn: warn ?? (({ message }) => toStderr(`Warning: ${message}`)), notify: notify ?? toStderr };
}
