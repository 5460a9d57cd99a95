import { oneLine, shellQuote } from '../support/text/text.js';
import type { AgentBundle, InstalledBundle, Platform } from './agent-bundle.js';
import type { Environment } from './environment.js';
import { BuildError, type Sandbox, SandboxError } from './sandbox.js';
import { bareExecScript } from './shell/scripts.js';
import { ANSWER_TIMEOUT_MS } from './shell/shell.js';

const SLOW_INSTALL_MS = 3_000;
const BUNDLE_IS_GONE = 99;

/** The bundles of one backend. Each is installed once for a platform, however many trials wait for it. */
export class BundleCache {
  /** By the bundle's key, then by its processor. */
  readonly #current = new Map<string, Map<string | undefined, Promise<InstalledBundle>>>();
  readonly #unreleased: Promise<InstalledBundle>[] = [];

  constructor(
    private readonly install: (bundle: AgentBundle, platform?: Platform) => Promise<InstalledBundle>,
    private readonly notify: (message: string) => void,
  ) {}

  get(bundle: AgentBundle, platform?: Platform): Promise<InstalledBundle> {
    const versions = this.#current.get(bundle.key) ?? new Map<string | undefined, Promise<InstalledBundle>>();
    this.#current.set(bundle.key, versions);
    const known = versions.get(platform?.arch);
    if (known) return known;
    const slow = `Installing ${bundle.name} for the sandboxes. Trials wait for this once, and later runs reuse it.`;
    const timer = setTimeout(this.notify, SLOW_INSTALL_MS, slow);
    const installed = this.install(bundle, platform).finally(() => clearTimeout(timer));
    versions.set(platform?.arch, installed);
    this.#unreleased.push(installed);
    installed.catch(() => versions.delete(platform?.arch));
    return installed;
  }

  /** Refuses a sandbox in which its bundle's Node does not start, before anything is spent on a trial there. */
  async check(sandbox: Sandbox, { bundle, name, image }: Environment, signal: AbortSignal): Promise<void> {
    if (!bundle || !sandbox.paths.bundle) return;
    const node = shellQuote(sandbox.paths.bundle.node);
    const command = `[ -e ${node} ] || exit ${BUNDLE_IS_GONE}; ${bareExecScript(`${node} -e 0`)}`;
    const result = await sandbox.exec(command, { timeoutMs: ANSWER_TIMEOUT_MS, user: 'root', cwd: '/', signal });
    if (result.exitCode === 0) return;
    if (result.timedOut) throw new SandboxError(`Node did not start in time in the sandbox of ${name}.`);
    if (result.exitCode === BUNDLE_IS_GONE) {
      this.#current.delete(bundle.key);
      throw new SandboxError(`${bundle.name} was removed while ahe was using it. The next attempt installs it again.`);
    }
    const where = image ? `its image ${image}` : 'the image of its Dockerfile';
    const cause = oneLine(result.stderr, 300) || `exit code ${result.exitCode}`;
    throw new BuildError(
      `${name} cannot run ${bundle.name}: the Node that ahe brings does not start in ${where} (${cause}). ` +
        'Give the image a working /bin/sh and no /etc/ld.so.preload, raise memory_mb, or leave the task out.',
    );
  }

  async release(): Promise<void> {
    this.#current.clear();
    await Promise.allSettled(this.#unreleased.splice(0).map(async (installed) => (await installed).release()));
  }
}
