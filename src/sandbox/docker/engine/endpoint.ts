import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { homedir, userInfo } from 'node:os';
import path from 'node:path';
import type { DockerOptions } from 'dockerode';
import type { EnvVariables } from '../../../support/env-variables.js';
import { messageOf } from '../../../support/errors.js';
import { ifPresent, readTextIfPresent, sha256 } from '../../../support/files/files.js';

export interface DockerEndpoint {
  /** As it was written, which is how config.json's `proxies` names an engine. */
  address: string;
  /** The address and where it came from, for messages. */
  description: string;
  options: DockerOptions;
}

/** Finds the engine that the `docker` command would use: DOCKER_HOST, else the current context, else the default. */
export async function findEndpoint(variables: EnvVariables): Promise<DockerEndpoint> {
  const configDir = variables.DOCKER_CONFIG || path.join(homedir(), '.docker');
  if (variables.DOCKER_HOST) {
    const usesTls = variables.DOCKER_TLS_VERIFY || variables.DOCKER_TLS || variables.DOCKER_CERT_PATH;
    const certificates = usesTls ? variables.DOCKER_CERT_PATH || configDir : undefined;
    return endpointAt(variables.DOCKER_HOST, 'DOCKER_HOST', certificates, variables);
  }
  const context: string | undefined =
    variables.DOCKER_CONTEXT || (await readJson(path.join(configDir, 'config.json')))?.currentContext;
  if (!context || context === 'default') {
    return endpointAt('unix:///var/run/docker.sock', 'the default', undefined, variables);
  }
  const meta = await readJson(path.join(configDir, 'contexts', 'meta', sha256(context), 'meta.json'));
  const address: string | undefined = meta?.Endpoints?.docker?.Host;
  if (!address) throw new Error(`the Docker context "${context}" does not exist. Pick one from \`docker context ls\`.`);
  const certificates = path.join(configDir, 'contexts', 'tls', sha256(context), 'docker');
  return endpointAt(address, `context ${context}`, existsSync(certificates) ? certificates : undefined, variables);
}

async function endpointAt(
  address: string,
  origin: string,
  certificates: string | undefined,
  variables: EnvVariables,
): Promise<DockerEndpoint> {
  const description = `${address.replace(/:[^:/@]*@/, '@')} (${origin})`;
  const socketPath = /^(?:unix|npipe):\/\/(.+)/.exec(address)?.[1];
  // dockerode fills in from DOCKER_HOST whatever is left unsaid.
  if (socketPath) return { address, description, options: { socketPath, host: undefined, protocol: 'http' } };
  const url = URL.parse(address.includes('://') ? address : `tcp://${address}`);
  if (!url?.hostname || !['tcp:', 'http:', 'https:', 'ssh:'].includes(url.protocol)) {
    throw new Error(
      `${description} is not an engine's address. Write unix://PATH, tcp://HOST:PORT or ssh://USER@HOST.`,
    );
  }
  const host = url.hostname;
  if (url.protocol === 'ssh:') {
    const username = decodeURIComponent(url.username) || userInfo().username;
    const sshOptions = { agent: variables.SSH_AUTH_SOCK };
    return { address, description, options: { protocol: 'ssh', host, port: url.port || 22, username, sshOptions } };
  }
  if (!certificates && url.protocol !== 'https:') {
    return { address, description, options: { protocol: 'http', host, port: url.port || 2375 } };
  }
  const read = (name: string) => (certificates ? ifPresent(readFile(path.join(certificates, name))) : undefined);
  const [ca, cert, key] = await Promise.all(['ca.pem', 'cert.pem', 'key.pem'].map(read));
  return { address, description, options: { protocol: 'https', host, port: url.port || 2376, ca, cert, key } };
}

async function readJson(file: string) {
  const text = await readTextIfPresent(file);
  try {
    return text?.trim() ? JSON.parse(text) : undefined;
  } catch (error) {
    throw new Error(`${file} is not valid JSON (${messageOf(error)}). Fix it, or set DOCKER_HOST.`);
  }
}
