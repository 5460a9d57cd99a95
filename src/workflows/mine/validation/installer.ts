import { existsSync } from 'node:fs';
import path from 'node:path';
import type { SandboxBackend } from '../../../sandbox/backend.js';
import type { Environment } from '../../../sandbox/environment.js';
import { readInstall } from '../../../sandbox/install/install.js';
import { packageCacheOf, trustInstall } from '../../../sandbox/install/run-install.js';
import { BuildError, type Sandbox } from '../../../sandbox/sandbox.js';
import { InputError, messageOf } from '../../../support/errors.js';
import type { Emit } from '../../../support/events.js';
import { sha256 } from '../../../support/files/files.js';
import { scrub } from '../../../support/secrets.js';
import { clip } from '../../../support/text/text.js';
import type { FixTrees } from '../candidates/candidates.js';
import { Rejection } from '../rejection.js';
import { type Files, INSTALL_SEC, installFiles, withoutFix, writeFiles } from '../task-files.js';
import type { Toolchain } from '../toolchain/detection.js';
import { canFillCache, fillCache } from '../toolchain/host-cache.js';
import { dependencyFiles } from '../toolchain/toolchain.js';

const NETWORK_FAULT =
  /EAI_AGAIN|ENOTFOUND|ENETUNREACH|ECONNREFUSED|ETIMEDOUT|CERT_|SELF_SIGNED|Exit handler never called|network connection|name resolution|No matching distribution/i;
const DESCRIBE_IMAGE = `uname -m; python3 -c 'import sys; print("%d.%d" % sys.version_info[:2])'`;

export interface InstallerContext {
  backend: SandboxBackend;
  repository: string;
  /** For the files that environments are built from. */
  scratch: string;
  emit: Emit;
  signal: AbortSignal;
}

/** Starts sandboxes that have a commit's dependencies, and installs each set of them once. */
export class Installer {
  readonly #environments = new Map<string, Promise<Environment>>();
  #fillsCacheFirst = false;

  constructor(private readonly context: InstallerContext) {}

  async start(toolchain: Toolchain, trees: FixTrees, signal: AbortSignal): Promise<Sandbox> {
    return this.context.backend.start(await this.prepare(toolchain, trees), signal);
  }

  async prepare(toolchain: Toolchain, trees: FixTrees): Promise<Environment> {
    const files = await installFiles(toolchain, trees);
    const id = sha256(Object.values(files).map(sha256).join());
    const environment = this.#environments.get(id) ?? this.#install(id, files, toolchain, trees);
    this.#environments.set(id, environment);
    return environment;
  }

  async #install(id: string, files: Files, toolchain: Toolchain, trees: FixTrees): Promise<Environment> {
    const { backend, repository, emit, signal } = this.context;
    const environment = await this.#environmentOf(id, files);
    const [refusal] = await backend.refusals(environment);
    if (refusal) throw new InputError(`Mined tasks cannot run in the ${backend.name} sandbox. ${refusal}`);
    const install = await readInstall(environment.contextDir);
    if (!install) throw new Error("A mined task's Dockerfile has no line that is marked as its install.");
    await trustInstall(install, repository);

    const cache = packageCacheOf(install);
    const setupCommand = toolchain.setup_command;
    const build = (wanted: Environment) =>
      backend
        .prepare(wanted, signal, (work) => work())
        .then(
          () => wanted,
          (error) => (error instanceof BuildError ? error : Promise.reject(error)),
        );
    const canFill = canFillCache(setupCommand) && !existsSync(cache);
    let result = this.#fillsCacheFirst && canFill ? undefined : await build(environment);
    if (!result || (result instanceof BuildError && canFill && NETWORK_FAULT.test(result.message))) {
      if (!this.#fillsCacheFirst)
        emit({
          type: 'notice',
          message: 'The sandbox cannot reach the registry, so packages are downloaded on this machine.',
        });
      this.#fillsCacheFirst = true;
      const describeImage = () => this.#describe(toolchain.image);
      const request = {
        files: dependencyFiles(withoutFix(trees), setupCommand),
        repository,
        setupCommand,
        describeImage,
        signal,
      };
      await fillCache(cache, request).catch((error) => {
        signal.throwIfAborted();
        throw new Rejection(
          'install_failed',
          `Downloading packages on this machine failed: ${clip(scrub(messageOf(error)), 2000)}`,
        );
      });
      // The backend remembers a failed build by this hash.
      result = await build({ ...environment, contextHash: `${id} from the cache` });
    }
    if (result instanceof BuildError) throw new Rejection('install_failed', result.message);
    return result;
  }

  async #environmentOf(id: string, files: Files): Promise<Environment> {
    const contextDir = path.join(this.context.scratch, id);
    await writeFiles(contextDir, files);
    const limits = { network: 'no-network', buildTimeoutMs: INSTALL_SEC * 1000 } as const;
    return {
      name: `dependencies ${id.slice(0, 8)}`,
      contextDir,
      contextHash: id,
      env: {},
      users: [],
      scripts: [],
      ...limits,
    };
  }

  async #describe(image: string): Promise<{ python: string; machine: string }> {
    const { backend, signal } = this.context;
    const sandbox = await backend.start(
      await this.#environmentOf(sha256(image), { Dockerfile: `FROM ${image}\n` }),
      signal,
    );
    const { stdout } = await sandbox.exec(DESCRIBE_IMAGE, { timeoutMs: 60_000, signal }).finally(() => sandbox.stop());
    const [machine = '', python = ''] = stdout.split('\n');
    return { machine, python };
  }
}
