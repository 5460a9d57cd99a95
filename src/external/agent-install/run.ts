import { existsSync, readdirSync } from 'node:fs';
import { readFile, realpath, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { describeExecFailure, SETUP_TIMEOUT_MS } from '../../agent/setup-script.js';
import type { AgentBundle, BundleBuildContext } from '../../sandbox/agent-bundle.js';
import { type DownloadOptions, download } from '../../sandbox/download/download.js';
import { loginsIn, registrySettings } from '../../sandbox/install/registry-settings.js';
import { BuildError, type Sandbox, SandboxError, type SandboxExecResult } from '../../sandbox/sandbox.js';
import { runProgram } from '../../sandbox/temp-folders.js';
import { assetPath, readAsset } from '../../support/assets.js';
import { sha256, walk } from '../../support/files/files.js';
import { scrub } from '../../support/secrets.js';
import { dockerProxySecrets } from '../../support/services/docker-proxies.js';
import { endOfLog } from '../../support/text/build-log.js';
import { shellQuote } from '../../support/text/text.js';
import { openRegistryAccess } from './registries.js';
import { CHANGES, PROGRAMS } from './store.js';

const SCRIPTS = 'templates/agent-install';
const INSTALL_FOLDER = '/opt/ahe-agent';
const TIMEOUT_MINUTES = 30;
const MAX_KEPT = { maxBytes: 16 * 2 ** 30, maxEntries: 1_000_000, timeoutMs: TIMEOUT_MINUTES * 60_000 };
/** As a shell, npm and pip put it. */
const MISSING_FILE =
  /No such file|cannot open|can't cd|ENOENT|EUSAGE|does not exist|not installable|looks like a path/i;
const AS_ROOT = { user: 'root', cwd: '/' };

export class InstallTimeout extends BuildError {}

interface InstallJob {
  command: string;
  /** It has the installer's bundle. */
  sandbox: Sandbox;
  context: BundleBuildContext;
  description: string;
  /** The host folder to fill. */
  folder: string;
}

/** The scripts that carry out an install. */
export function installerBundle(): AgentBundle {
  const scripts = readdirSync(assetPath(SCRIPTS)).map((name) => readAsset(`${SCRIPTS}/${name}`));
  const key = `installer-${sha256(JSON.stringify(scripts))}`;
  return { name: 'Node', key, isPortable: true, fetch: async () => assetPath(SCRIPTS) };
}

export async function describeImage(sandbox: Sandbox, signal: AbortSignal): Promise<string> {
  const script = scriptCall(sandbox, 'describe.sh', sandbox.paths.bundle?.plainNode ?? '');
  const result = await sandbox.exec(script, { ...AS_ROOT, timeoutMs: SETUP_TIMEOUT_MS, signal });
  if (result.exitCode === 0) return result.stdout;
  throw new SandboxError(`Cannot look at the image for agent.install: ${describeExecFailure(result)}.`);
}

/** Gives the path at which the sandbox had the programs. */
export async function runAgentInstall(job: InstallJob): Promise<string> {
  const { command, sandbox, context, folder } = job;
  const { signal } = context;
  context.notify(
    `Running agent.install in the sandbox of ${context.task}. Trials wait for this once, and later runs reuse it.`,
  );
  const root = (sandbox.paths.root ?? '').replace(/\/$/, '');
  const programs = path.join(folder, PROGRAMS);
  // A sandbox whose root is a folder of the host has another for each trial.
  const installedAt = root ? programs : INSTALL_FOLDER;
  const work = `${root}/.ahe-install`;
  const settings = await registrySettings(context.projectDir, process.env);
  const secrets = [...settings.secrets, ...loginsIn(command), ...(await dockerProxySecrets(process.env))];
  const env = {
    AHE_INSTALL_DIR: installedAt,
    ahe_root: root,
    ahe_work: work,
    ahe_node: await uploadMissingTools(job, work),
  };
  const registries = await openRegistryAccess(sandbox, `${settings.script}\n${command}`, signal);
  const result = await sandbox
    .exec(`exec 2>&1; ${scriptCall(sandbox, 'install.sh', command)}`, {
      ...AS_ROOT,
      timeoutMs: TIMEOUT_MINUTES * 60_000,
      stdin: registries.script + settings.script,
      env,
      signal,
    })
    .finally(registries.close);
  if (result.exitCode !== 0) throw installFailure(job, result, secrets);
  // A virtual environment's python is a link to the image's.
  if (!root) await downloadResult(sandbox, installedAt, programs, { keepsAllLinks: true, signal });
  await downloadResult(sandbox, `${work}/out`, path.join(folder, CHANGES), { signal });
  await overwriteSecrets(secrets, folder);
  return installedAt;
}

function scriptCall({ paths }: Sandbox, script: string, argument: string): string {
  return `sh ${shellQuote(`${paths.bundle?.programs}/${script}`)} ${shellQuote(argument)}`;
}

/** Copies in this machine's npm and pip where the image lacks them. Gives the Node to use, if not the image's. */
async function uploadMissingTools({ sandbox, description }: InstallJob, work: string): Promise<string> {
  const lines = description.split('\n');
  const uploadFromHost = async (
    program: string,
    words: string[],
    place: string,
    folderOf: (output: string) => string,
  ) => {
    const folder = await runProgram(program, words, { cwd: '/' }).then(
      ({ stdout }) => realpath(folderOf(stdout.trim())).catch(() => ''),
      () => '',
    );
    if (existsSync(folder)) await sandbox.upload(folder, `${work}/${place}`);
  };
  if (!lines.includes('npm: image')) {
    // npm ends its help with its own place, as in "npm@10.8.2 /usr/lib/node_modules/npm".
    await uploadFromHost('npm', ['help'], 'npm', (help) => /^npm@\S+ (.+)$/m.exec(help)?.[1] ?? '\0');
  }
  if (lines.includes('pip: none'))
    await uploadFromHost('python3', ['-c', 'import pip; print(pip.__path__[0])'], 'pip/pip', String);
  const { node = '', plainNode = '' } = sandbox.paths.bundle ?? {};
  if (lines.includes('node: plain')) return plainNode;
  return lines.includes('node: loaded') ? node : '';
}

function installFailure(
  job: InstallJob,
  { stdout, stderr, exitCode, timedOut }: SandboxExecResult,
  secrets: string[],
): Error {
  const how = timedOut ? `took more than ${TIMEOUT_MINUTES} minutes` : `failed with exit code ${exitCode}`;
  const output = stdout + stderr;
  const log = endOfLog(scrub(output, secrets));
  const Failure = timedOut ? InstallTimeout : BuildError;
  return new Failure(`agent.install ${how} in the sandbox of ${job.context.task}. ${adviceOn(output)}`, log);
}

function adviceOn(output: string): string {
  if (/Read-only file system|EROFS/.test(output))
    return "This sandbox's system folders are read-only: put programs in $AHE_INSTALL_DIR/bin, or use --sandbox docker.";
  if (!MISSING_FILE.test(output)) return 'Fix the command in ahe.yaml.';
  return (
    'It sees none of your files, such as a package.json or requirements.txt. ' +
    'If it needs one, name the packages themselves in ahe.yaml, or give a URL, which may be on localhost.'
  );
}

async function downloadResult(
  sandbox: Sandbox,
  place: string,
  hostDir: string,
  options: DownloadOptions,
): Promise<void> {
  const { cutShort } = await download(sandbox, place, hostDir, { ...MAX_KEPT, ...options });
  if (cutShort) throw new SandboxError(`Cannot keep what agent.install installed, because ${cutShort}.`);
}

/** A lock file may hold a registry's login. Each file keeps its length, so an archive stays whole. */
async function overwriteSecrets(secrets: string[], folder: string): Promise<void> {
  // A password that is a plain word would be found all over the programs' code.
  const tokens = secrets.filter((secret) => !/^[a-z]{1,15}$/i.test(secret));
  if (tokens.length === 0) return;
  for await (const entry of walk(folder, () => false)) {
    if (entry.isLink) continue;
    const file = path.join(folder, entry.path);
    const content = await readFile(file);
    const held = tokens.filter((token) => content.includes(token));
    for (const token of held) {
      for (let at = content.indexOf(token); at >= 0; at = content.indexOf(token, at + 1))
        content.fill('x', at, at + Buffer.byteLength(token));
    }
    if (held.length > 0) await writeFile(file, content);
  }
}
