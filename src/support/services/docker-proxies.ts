import { homedir } from 'node:os';
import path from 'node:path';
import { unescape as decodeLeniently } from 'node:querystring';
import type { EnvVariables } from '../env-variables.js';
import { readTextIfPresent } from '../files/files.js';
import { isRecord } from '../formats/schema.js';
import { secretsAmong } from '../secrets.js';

const SCHEMES = ['http', 'https', 'ftp', 'all', 'no'];

/**
 * The `proxies` of the docker command's config.json, as variables, for each engine's address and for `default`.
 * Like that command, this goes on without a file that it cannot read.
 */
export async function readDockerProxies(variables: EnvVariables): Promise<Map<string, Record<string, string>>> {
  const file = path.join(variables.DOCKER_CONFIG || path.join(homedir(), '.docker'), 'config.json');
  const proxies: unknown = await readTextIfPresent(file)
    .then((text) => JSON.parse(text ?? '{}').proxies)
    .catch(() => undefined);
  return new Map(
    Object.entries(isRecord(proxies) ? proxies : {}).map(([engine, entry]) => [engine, variablesOf(entry)]),
  );
}

function variablesOf(entry: unknown): Record<string, string> {
  const variables: Record<string, string> = {};
  for (const [key, value] of Object.entries(isRecord(entry) ? entry : {})) {
    const scheme = SCHEMES.find((each) => `${each}proxy` === key.toLowerCase());
    if (!scheme || typeof value !== 'string' || !value) continue;
    variables[`${scheme}_proxy`] = variables[`${scheme.toUpperCase()}_PROXY`] = value;
  }
  return variables;
}

/** The logins in those proxies' URLs, in each form that a program may print. A sandbox has them, and no record may. */
export async function dockerProxySecrets(variables: EnvVariables): Promise<string[]> {
  const urls = [...(await readDockerProxies(variables)).values()].flatMap((each) => Object.values(each));
  const logins = urls.flatMap((url) => /^(?:\w+:\/\/)?(.+)@/.exec(url)?.[1] ?? []);
  const forms = logins.flatMap((login) => {
    const [plain, password] = [decodeLeniently(login), login.replace(/^[^:]*:/, '')];
    return [login, plain, Buffer.from(plain).toString('base64'), password, decodeLeniently(password)];
  });
  return secretsAmong(forms);
}
