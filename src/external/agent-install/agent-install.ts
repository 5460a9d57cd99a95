// `agent.install` runs in a sandbox of a task's image. What it installs is kept on the host, and becomes a bundle.

import { createReadStream, existsSync } from 'node:fs';
import path from 'node:path';
import { describeExecFailure, SETUP_TIMEOUT_MS } from '../../agent/setup-script.js';
import type { AgentBundle, BundleBuildContext } from '../../sandbox/agent-bundle.js';
import { loginsIn } from '../../sandbox/install/registry-settings.js';
import type { InstalledAgent } from '../../sandbox/sandbox.js';
import { type Sandbox, SandboxError } from '../../sandbox/sandbox.js';
import { sha256 } from '../../support/files/files.js';
import { scrub } from '../../support/secrets.js';
import { oneLine, shellQuote } from '../../support/text/text.js';
import { describeImage, InstallTimeout, installerBundle, runAgentInstall } from './run.js';
import { editsImage, findInstall, imageChangesOf, programsOf, type StoredInstall, storeInstall } from './store.js';

const NAME = 'agent.install';

export function agentInstallBundle(command: string): AgentBundle {
  return {
    name: NAME,
    key: `install-${sha256(command)}`,
    buildInImage: (context) => findOrRunInstall(command, context).then(bundleOf),
  };
}

/** For a run's record. A new token does not make it another agent. */
export function describeInstall(command: string): string {
  return scrub(command, loginsIn(command));
}

/** An install that only added files serves every image with the same system, Node and Python. */
async function findOrRunInstall(command: string, context: BundleBuildContext): Promise<StoredInstall> {
  const installer = installerBundle();
  const sandbox = await context.start(installer);
  try {
    const description = await describeImage(sandbox, context.signal);
    const forAlike = sha256(JSON.stringify([command, context.backend, process.versions.modules, description]));
    const forImage = sha256(forAlike + context.image);
    const findOrInstall = async () =>
      (await findInstall(forImage)) ??
      (await findInstall(forAlike)) ??
      storeInstall(
        (folder) => runAgentInstall({ command, sandbox, context, description, folder }),
        (stored) => (editsImage(stored) ? forImage : forAlike),
      );
    let isFirst = false;
    const first = await context.once(forAlike, () => {
      isFirst = true;
      return findOrInstall().catch((error: Error) => error);
    });
    // This image may have what the first one lacked, but an install that hangs would hold up each in turn.
    if (first instanceof Error && (isFirst || first instanceof InstallTimeout)) throw first;
    return await findOrInstall();
  } finally {
    await sandbox.stop();
  }
}

function bundleOf(stored: StoredInstall): AgentBundle {
  return {
    // The name is also the value of a Docker label.
    name: "the agent's kit",
    key: `install-${stored.name}`,
    isPortable: true,
    fetch: async () => programsOf(stored),
    setUp: (sandbox, signal) => setUp(stored, sandbox, signal),
  };
}

/** Programs hold the path that they were installed at, so a link leads from there to the bundle. */
async function setUp(stored: StoredInstall, sandbox: Sandbox, signal: AbortSignal): Promise<InstalledAgent> {
  const { installedAt } = stored;
  if (existsSync(imageChangesOf(stored))) await unpack(imageChangesOf(stored), sandbox, signal);
  const [link, programs] = [installedAt, sandbox.paths.bundle?.programs ?? ''].map(shellQuote);
  const linking = `mkdir -p ${shellQuote(path.posix.dirname(installedAt))} && rm -rf ${link} && ln -s ${programs} ${link}`;
  const script = `{ [ ${link} -ef ${programs} ] || { ${linking}; }; } && printf %s "$PATH"`;
  const result = await sandbox.exec(script, { timeoutMs: SETUP_TIMEOUT_MS, user: 'root', cwd: '/', signal });
  if (result.exitCode !== 0) throw setUpFailure(describeExecFailure(result));
  const ifKept = (name: string) =>
    existsSync(path.join(programsOf(stored), name)) ? `${installedAt}/${name}` : undefined;
  return {
    env: { AHE_INSTALL_DIR: installedAt, PATH: `${installedAt}/.ahe/first:${result.stdout}:${installedAt}/.ahe/last` },
    nodeModules: ifKept('node_modules'),
    home: ifKept('home'),
  };
}

async function unpack(archive: string, sandbox: Sandbox, signal: AbortSignal): Promise<void> {
  const tar = await sandbox.spawn('tar -xpf -', { user: 'root', cwd: sandbox.paths.root ?? '/', onOutput() {} });
  const source = createReadStream(archive, { signal });
  try {
    source.on('error', () => void tar.close()).pipe(tar.stdin);
    if ((await tar.exitCode) !== 0) throw setUpFailure(oneLine(tar.stderr(), 300) || 'tar failed');
  } finally {
    source.destroy();
  }
}

function setUpFailure(cause: string): SandboxError {
  return new SandboxError(`Cannot put what ${NAME} installed into the sandbox: ${cause}.`);
}
