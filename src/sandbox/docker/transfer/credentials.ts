import { execFile } from 'node:child_process';
import { homedir } from 'node:os';
import path from 'node:path';
import { hasCode } from '../../../support/errors.js';
import { readTextIfPresent } from '../../../support/files/files.js';
import { oneLine } from '../../../support/text/text.js';
import { DOCKER_HUB, registryAt } from './reference.js';

/** What `docker login` files Docker Hub's credentials under. */
const DOCKER_HUB_KEY = 'https://index.docker.io/v1/';
const HELPER_TIMEOUT_MS = 60_000;

/** In the form that the engine takes. */
export interface RegistryCredentials {
  serveraddress: string;
  username?: string;
  password?: string;
  identitytoken?: string;
  registrytoken?: string;
}

export interface RegistryLogin {
  credentials?: RegistryCredentials;
  /** A sentence on where the credentials came from, or why there are none. It holds no secret. */
  explanation: string;
}

interface DockerConfig {
  auths?: Record<string, (Partial<RegistryCredentials> & { auth?: string }) | null>;
  credsStore?: string;
  credHelpers?: Record<string, string>;
}

/**
 * Finds credentials where the `docker` command does. A broken helper or file gives none, since a public image
 * needs none. They are read afresh each time, as a cloud's tokens expire within a long run.
 */
export async function findLogin(registry: string, variables = process.env): Promise<RegistryLogin> {
  const file = path.join(variables.DOCKER_CONFIG || path.join(homedir(), '.docker'), 'config.json');
  const serveraddress = registry === DOCKER_HUB ? DOCKER_HUB_KEY : registry;
  try {
    const config: DockerConfig = JSON.parse((await readTextIfPresent(file))?.trim() || '{}');
    const helper = config.credHelpers?.[serveraddress] ?? config.credsStore;
    if (helper) return await askHelper(`docker-credential-${helper}`, serveraddress, variables);
    const auths = config.auths ?? {};
    const entry = auths[serveraddress] ?? Object.entries(auths).find(([key]) => registryAt(key) === registry)?.[1];
    const { auth = '', identitytoken, registrytoken, ...plain } = entry ?? {};
    const [, username = plain.username, password = plain.password] =
      /^([^:]*):(.*)$/s.exec(Buffer.from(auth, 'base64').toString()) ?? [];
    if (!(password || identitytoken || registrytoken)) return { explanation: `${file} has no login for it.` };
    const credentials = { serveraddress, username, password, identitytoken, registrytoken };
    return { credentials, explanation: `The login came from ${file}.` };
  } catch {
    // A parser's message quotes the file.
    return { explanation: `${file} cannot be read as Docker's settings, so no login was sent.` };
  }
}

function askHelper(program: string, serveraddress: string, env: NodeJS.ProcessEnv): Promise<RegistryLogin> {
  return new Promise((resolve) => {
    const child = execFile(program, ['get'], { env, timeout: HELPER_TIMEOUT_MS }, (error, stdout) => {
      const credentials = error ? undefined : readAnswer(stdout, serveraddress);
      // What a helper prints may be a secret, so none of it is passed on.
      const lack = hasCode(error, 'ENOENT')
        ? 'is not on PATH, so no login was sent'
        : /credentials not found/.test(stdout)
          ? 'has no login for it'
          : 'failed, so no login was sent';
      const account = credentials ? `The login came from ${program}.` : `${program} ${lack}.`;
      resolve({ credentials, explanation: oneLine(account) });
    });
    child.stdin?.on('error', () => {}).end(serveraddress);
  });
}

function readAnswer(answer: string, serveraddress: string): RegistryCredentials | undefined {
  try {
    const { Username, Secret } = JSON.parse(answer);
    if (!Secret) return undefined;
    return Username === '<token>'
      ? { serveraddress, identitytoken: Secret }
      : { serveraddress, username: Username, password: Secret };
  } catch {
    return undefined;
  }
}

export function secretsOf({ credentials }: RegistryLogin): (string | undefined)[] {
  return [credentials?.password, credentials?.identitytoken, credentials?.registrytoken];
}
