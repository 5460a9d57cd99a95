import { homedir } from 'node:os';
import path from 'node:path';
import querystring from 'node:querystring';
import type { EnvVariables } from '../../support/env-variables.js';
import { readOutputIfPresent, readTextIfPresent } from '../../support/files/files.js';
import { secretsAmong } from '../../support/secrets.js';
import { shellQuote } from '../../support/text/text.js';

/** The keys of an .npmrc that say where packages come from. The others may name folders of the host. */
const NPM_KEY =
  /^(registry|@[^:]+:registry|\/\/.+:[\w-]+|_auth\w*|always-auth|strict-ssl|(https-)?proxy|noproxy|ca(file)?)$/;
const PASSED_ON =
  /^((https?|no)_proxy|npm_config_registry|yarn_npm_(registry_server|auth_token)|pip_((extra_)?index_url|trusted_host)|uv_(default_index|(extra_)?index_url)|go(proxy|private|nosumdb))$/i;
const CERTIFICATE_VARIABLES = [
  ...['NODE_EXTRA_CA_CERTS', 'SSL_CERT_FILE', 'PIP_CERT', 'REQUESTS_CA_BUNDLE'],
  'CURL_CA_BUNDLE',
];
const PIP_LINE = /^\s*((extra[-_])?index[-_]url|trusted[-_]host|proxy)\s*[=:].*(\n[ \t]+\S.*)*/gm;
const TOKEN = /(?:\b_(?:authToken|auth|password)["']?[= ]+["']?|\bAuthorization: *\w+ +)([\w.~+/=-]+)/gi;

export interface RegistrySettings {
  /** For a shell to source, with `$private` naming a folder that is not kept. */
  script: string;
  /** What a log must not show. */
  secrets: string[];
}

/** How this user reaches npm's and Python's registries from `repository`. */
export async function registrySettings(repository: string, env: EnvVariables): Promise<RegistrySettings> {
  const { cafile, ...npm } = await npmSettings(repository, env);
  const pip = await pipSettings(env);
  const passed = Object.entries({ YARN_NPM_AUTH_TOKEN: await yarnToken(repository, env), ...env }).filter(
    ([name, value]) => value && PASSED_ON.test(name),
  );
  const lines = passed.map(([name, value = '']) => `export ${name}=${shellQuote(value)}`);
  const addFile = (variable: string, content: string | undefined) =>
    content &&
    lines.push(`export ${variable}="$private/${variable}"`, `printf %s ${shellQuote(content)} >"$${variable}"`);

  const npmrc = Object.entries(npm).map(([key, value]) => `${key}=${value}\n`);
  addFile('NPM_CONFIG_USERCONFIG', npmrc.join(''));
  addFile('PIP_CONFIG_FILE', pip && `[global]\n${pip}\n`);
  const certificates = [['npm_config_cafile', cafile], ...CERTIFICATE_VARIABLES.map((name) => [name, env[name]])];
  for (const [name = '', file] of certificates) addFile(name, file && (await readOutputIfPresent(file)));

  const tokens = [...Object.entries(npm), ...passed].filter(([key]) => /_auth|_password/i.test(key));
  const script = `${lines.join('\n')}\n`;
  return { script, secrets: [...secretsAmong(tokens.map(([, value]) => value)), ...loginsIn(script)] };
}

export function urlsIn(text: string): URL[] {
  return (text.match(/https?:\/\/[^\s'"`;|<>()]+/g) ?? [])
    .filter((url) => URL.canParse(url))
    .map((url) => new URL(url));
}

/** The password in each URL, or the token that stands in place of its user, and each token given to npm or in a header. */
export function loginsIn(text: string): string[] {
  const logins = urlsIn(text).map(({ username, password }) => password || username);
  const tokens = [...text.matchAll(TOKEN)].map(([, token]) => token);
  return secretsAmong([...tokens, ...logins, ...logins.map((login) => querystring.unescape(login))]);
}

/** As in npm, the project's file beats the user's, which beats the machine's. */
async function npmSettings(repository: string, env: EnvVariables): Promise<Record<string, string>> {
  const files = [
    path.resolve(process.execPath, '../../etc/npmrc'),
    env.npm_config_userconfig ?? env.NPM_CONFIG_USERCONFIG ?? path.join(homedir(), '.npmrc'),
    path.join(repository, '.npmrc'),
  ];
  const texts = await Promise.all(files.map(readTextIfPresent));
  const text = withVariables(texts.join('\n'), env);
  const entries = [...text.matchAll(/^[ \t]*([^#;=\s]+)[ \t]*=[ \t]*(.*?)[ \t]*$/gm)];
  return Object.fromEntries(
    entries.flatMap(([, key = '', value]) => (NPM_KEY.test(key) && value ? [[key, value]] : [])),
  );
}

async function yarnToken(repository: string, env: EnvVariables): Promise<string | undefined> {
  const texts = await Promise.all(
    [repository, homedir()].map((dir) => readTextIfPresent(path.join(dir, '.yarnrc.yml'))),
  );
  return /^npmAuthToken: *["']?([^\s"']+)/m.exec(withVariables(texts.join('\n'), env))?.[1];
}

function withVariables(text: string, env: EnvVariables): string {
  return text.replace(/\$\{(\w+)(?:\?|:?-)?\}/g, (_, name: string) => env[name] ?? '');
}

async function pipSettings(env: EnvVariables): Promise<string> {
  const files = [
    '/etc/pip.conf',
    path.join(homedir(), '.pip', 'pip.conf'),
    path.join(env.XDG_CONFIG_HOME || path.join(homedir(), '.config'), 'pip', 'pip.conf'),
    ...(env.PIP_CONFIG_FILE ? [env.PIP_CONFIG_FILE] : []),
  ];
  const lines = (await Promise.all(files.map(readTextIfPresent))).flatMap((text) => text?.match(PIP_LINE) ?? []);
  // pip refuses a file that sets a key twice.
  return [
    ...new Map(lines.map((line) => [/[a-z_-]+/.exec(line)?.[0].replaceAll('_', '-'), line.trim()])).values(),
  ].join('\n');
}
