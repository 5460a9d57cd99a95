import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import path from 'node:path';
import type { EnvVariables } from '../../../support/env-variables.js';
import { makeFolder, removeFolder } from '../../temp-folders.js';
import { KEPT_LOG_CHARACTERS } from '../engine/events.js';

const COMMANDS = [['docker', 'compose'], ['docker-compose']];
const PROBE_TIMEOUT_MS = 30_000;
/** What finds the engine, and what the helpers that hold registry logins need. */
const FOR_THE_ENGINE =
  /^(DOCKER_(HOST|CONTEXT|TLS|TLS_VERIFY|CERT_PATH|AUTH_CONFIG|BUILDKIT)|HOME|SSH_AUTH_SOCK|XDG_RUNTIME_DIR|DBUS_SESSION_BUS_ADDRESS|GNUPGHOME|PASSWORD_STORE_DIR|AWS_PROFILE|CLOUDSDK_CONFIG)$/;

export interface ComposeOutput {
  ok: boolean;
  stdout: string;
  /** The end of stderr, and of a build's stdout. */
  log: string;
}

/** Docker Compose, as a program. */
export class ComposeCli {
  private constructor(
    private readonly command: string[],
    private readonly host: EnvVariables,
  ) {}

  /** Version 1 does not count: it cannot give a file back as JSON. */
  static async find(host: EnvVariables): Promise<ComposeCli | undefined> {
    for (const command of COMMANDS) {
      const cli = new ComposeCli(command, host);
      const probe = await cli.#run(['version', '--short'], {}, AbortSignal.timeout(PROBE_TIMEOUT_MS)).catch(() => {});
      if (probe?.ok && !probe.stdout.startsWith('1.')) return cli;
    }
    return undefined;
  }

  /**
   * Lays `file` over `base`, and prints the result in full. The variables go by file, since as part of the
   * program's environment they could steer it: think of PATH or DOCKER_CONFIG.
   */
  merge(base: object, file: string, envFiles: string[], variables: Record<string, string>, signal: AbortSignal) {
    return withFile(base, async (baseFile, folder) => {
      const variablesFile = path.join(folder, 'variables');
      await writeFile(variablesFile, dotenv(variables));
      const options = [
        ...['--project-name', 'ahe', '--project-directory', path.dirname(file), '--file', baseFile, '--file', file],
        ...[...envFiles, variablesFile].flatMap((name) => ['--env-file', name]),
      ];
      return this.#run([...options, 'config', '--format', 'json'], {}, signal);
    });
  }

  /** Runs a command against the engine. Every value in `model` is taken literally. */
  apply(project: string, model: object, args: string[], signal: AbortSignal): Promise<ComposeOutput> {
    const engine = Object.fromEntries(Object.entries(this.host).filter(([name]) => FOR_THE_ENGINE.test(name)));
    // To `findEndpoint`, certificates are reason enough for TLS.
    if (engine.DOCKER_HOST && engine.DOCKER_CERT_PATH) engine.DOCKER_TLS_VERIFY ||= '1';
    return withFile(model, (file) => this.#run(['--project-name', project, '--file', file, ...args], engine, signal));
  }

  /** When the signal aborts, this throws only after the program is dead, so that it can make nothing more. */
  async #run(args: string[], variables: EnvVariables, signal: AbortSignal): Promise<ComposeOutput> {
    signal.throwIfAborted();
    const { PATH, DOCKER_CONFIG = path.join(homedir(), '.docker') } = this.host;
    const [program = '', ...words] = [...this.command, '--ansi', 'never', ...args];
    const env = { PATH, DOCKER_CONFIG, ...variables };
    // `docker` runs Compose as a child, so the two get a process group.
    const child = spawn(program, words, { env, cwd: '/', detached: true, stdio: ['ignore', 'pipe', 'pipe'] });
    const kill = () => {
      try {
        if (child.pid) process.kill(-child.pid, 'SIGKILL');
      } catch {
        // It has just ended.
      }
    };
    let [stdout, log] = ['', ''];
    const note = (text: string) => (log = `${log}${text}`.slice(-KEPT_LOG_CHARACTERS));
    child.stderr.setEncoding('utf8').on('data', note);
    const keep = (text: string) => (stdout += text);
    child.stdout.setEncoding('utf8').on('data', args.includes('build') ? note : keep);
    signal.addEventListener('abort', kill);
    const [exitCode] = await once(child, 'close').finally(() => signal.removeEventListener('abort', kill));
    signal.throwIfAborted();
    return { ok: exitCode === 0, stdout, log };
  }
}

/** Compose ends with the reason why it failed. */
export function lastLine(log: string): string {
  return log.trim().split('\n').at(-1)?.trim() ?? '';
}

async function withFile<T>(model: object, use: (file: string, folder: string) => Promise<T>): Promise<T> {
  const folder = await makeFolder('docker');
  try {
    const file = path.join(folder, 'compose.json');
    await writeFile(file, JSON.stringify(model).split('$').join('$$'));
    return await use(file, folder);
  } finally {
    await removeFolder(folder);
  }
}

function dotenv(variables: Record<string, string>): string {
  return Object.entries(variables)
    .filter(([name]) => /^(?!COMPOSE_)[A-Za-z_]\w*$/.test(name))
    .map(([name, value]) => `${name}="${value.replace(/[\\"$]/g, '\\$&')}"\n`)
    .join('');
}
