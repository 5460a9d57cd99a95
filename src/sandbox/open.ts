import { InfrastructureError, messageOf } from '../support/errors.js';
import { bullets } from '../support/text.js';
import { Backend, type Connection } from './backend.js';
import type { BackendName, SandboxBackend } from './sandbox.js';

const ISOLATED_BACKENDS = ['docker', 'bubblewrap'] as const;

export interface OpenOptions {
  /** Host paths that a bubblewrap sandbox must not see, even inside a system folder that it mounts. */
  hiddenPaths: string[];
  /** Told once of each task feature that the backend only approximates. Without it, warnings go to stderr. */
  warn?: (message: string) => void;
}

/** `auto` takes the first backend that isolates and is available. It never takes `process`. */
export async function openBackend(choice: BackendName | 'auto', options: OpenOptions): Promise<SandboxBackend> {
  const obstacles: string[] = [];
  for (const name of choice === 'auto' ? ISOLATED_BACKENDS : [choice]) {
    try {
      return new Backend((await connect(name, options)).driver, options.warn ?? warnOnStderr);
    } catch (error) {
      if (choice !== 'auto') throw new InfrastructureError(`The ${name} sandbox is unavailable: ${messageOf(error)}`);
      obstacles.push(`${name}: ${messageOf(error)}`);
    }
  }
  const lastResort = "process: pass --sandbox process to run the agent's commands as you, with no isolation.";
  throw new InfrastructureError(
    `No isolated sandbox is available. The choices:\n${bullets([...obstacles, lastResort])}`,
  );
}

/** `detail` is the engine's version, or else why it is unavailable and what to do. */
export async function probeBackend(name: BackendName): Promise<{ available: boolean; detail: string }> {
  try {
    return { available: true, detail: (await connect(name, { hiddenPaths: [] })).detail };
  } catch (error) {
    return { available: false, detail: messageOf(error) };
  }
}

function warnOnStderr(message: string): void {
  process.stderr.write(`Warning: ${message}\n`);
}

/** Loads only the backend asked for. A backend holds nothing until its first sandbox starts. */
async function connect(name: BackendName, options: OpenOptions): Promise<Connection> {
  switch (name) {
    case 'docker':
      return (await import('./docker/driver.js')).connectDocker();
    case 'bubblewrap':
      return (await import('./local/bubblewrap.js')).connectBubblewrap(options.hiddenPaths);
    case 'process':
      return (await import('./local/process.js')).connectProcess();
  }
}
