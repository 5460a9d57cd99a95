import { createReadStream } from 'node:fs';
import { mkdir, mkdtemp, rm, stat, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path, { posix } from 'node:path';
import type { Artifact, CollectCommand } from '../../dataset/task/artifacts.js';
import type { TaskStep } from '../../dataset/task/step.js';
import { download } from '../../sandbox/download/download.js';
import { type Sandbox, SandboxError } from '../../sandbox/sandbox.js';
import { hasCode } from '../../support/errors.js';
import { usableBytesAt } from '../../support/files/disk.js';
import { walk } from '../../support/files/files.js';
import { redact, redactBytes } from '../../support/secrets.js';
import { oneLine, shellQuote } from '../../support/text/text.js';
import { describeFailedCommand } from './setup.js';
import { AS_ROOT, mergeIntoFolder } from './task-script.js';

const MAX_KEPT_MB = 100;
/** What a file takes on a disk, however small it is. */
const BLOCK_BYTES = 4096;
/** Over thousands of trials artifacts would fill any disk, so they give way long before the run's own files must. */
const RESERVES_LEFT_FREE = 4;
/** Whatever an agent puts here is an artifact, declared or not. */
const DEFAULT_ARTIFACT: Artifact = { source: '/logs/artifacts', destination: 'logs/artifacts' };

type Container = Pick<Sandbox, 'paths' | 'exec' | 'spawn'>;

interface Copy {
  artifact: Artifact;
  /** A host folder that holds the artifact's contents, or the one file. */
  dir: string;
  isFolder: boolean;
}

interface ArtifactsContext {
  /** The trial's folder for artifacts. Without it, they are taken only to be handed to a separate verifier. */
  keepIn?: string;
  secrets: readonly string[];
  log(line: string): void;
  signal: AbortSignal;
}

/**
 * Takes one trial's artifacts out of its sandbox. Unlike Harbor, it writes no manifest.json, keeps a step's files in
 * artifacts/<step>/, and leaves `main` running while it collects from sidecars.
 */
export class ArtifactCollector {
  #bytesLeft = MAX_KEPT_MB * 2 ** 20;
  #staging?: string;
  #copies: Copy[] = [];

  constructor(
    private readonly sandbox: Sandbox,
    private readonly context: ArtifactsContext,
  ) {}

  /** Runs the step's collect commands and takes its declared artifacts: the agent's container first, then each sidecar. */
  async collect(step: TaskStep): Promise<void> {
    await this.discard();
    const { artifacts, verifier } = step;
    for (const service of new Set([undefined, ...[...verifier.collect, ...artifacts].map((each) => each.service)])) {
      const isHere = (each: { service?: string }) => each.service === service;
      try {
        const container = service ? await this.#sidecar(service) : this.sandbox;
        for (const command of verifier.collect.filter(isHere)) await this.#run(container, command);
        for (const artifact of artifacts.filter(isHere)) await this.#download(container, artifact, step);
      } catch (error) {
        // A separate verifier would take the loss for the agent's failure.
        if (!(error instanceof SandboxError) || !service || verifier.separate) throw error;
        this.context.log(`nothing more was collected from ${service}: ${error.message}`);
      }
    }
  }

  async collectDefaultFolder(step: TaskStep): Promise<void> {
    const isDeclared = step.artifacts.some(({ source, service }) => source === DEFAULT_ARTIFACT.source && !service);
    if (!isDeclared) await this.#download(this.sandbox, DEFAULT_ARTIFACT, step);
  }

  /** Puts what was taken where it came from, in another sandbox. Outer paths go first, as a folder replaces what is there. */
  async copyInto(target: Sandbox): Promise<void> {
    const { signal } = this.context;
    const copies = this.#copies.map((copy) => ({ ...copy, place: locate(target, copy.artifact.source) }));
    for (const { dir, isFolder, place } of copies.sort((a, b) => a.place.length - b.place.length)) {
      // Emptied and not removed, since it may be a mount point.
      const empty = `mkdir -p ${shellQuote(place)} && cd ${shellQuote(place)} && chmod 777 . && rm -rf ./* ./.[!.]* ./..?*`;
      if (isFolder) await target.exec(empty, { ...AS_ROOT, signal });
      await mergeIntoFolder(target, dir, isFolder ? place : posix.dirname(place), signal);
    }
  }

  /** Removes the working copies. What was kept stays. */
  async discard(): Promise<void> {
    if (this.#staging) await rm(this.#staging, { recursive: true, force: true });
    this.#staging = undefined;
    this.#copies = [];
  }

  #sidecar(name: string): Promise<Container> {
    if (!this.sandbox.service) throw new SandboxError(`The sandbox has no sidecar named ${name}.`);
    return this.sandbox.service(name);
  }

  async #run(container: Container, { command, timeoutMs, user }: CollectCommand): Promise<void> {
    const { signal, secrets, log } = this.context;
    const result = await container.exec(command, { timeoutMs, user, signal });
    if (result.exitCode === 0) return;
    log(`the collect command \`${oneLine(redact(command, secrets), 100)}\` ${describeFailedCommand(result, secrets)}`);
  }

  async #download(container: Container, artifact: Artifact, { verifier, stepName = '' }: TaskStep): Promise<void> {
    const { keepIn, log, signal } = this.context;
    if (!keepIn && !verifier.separate) return;
    const { source, service, exclude, destination } = artifact;
    const note = (what: string) => log(`the artifact ${source}${service ? ` of ${service}` : ''} ${what}`);
    this.#staging ??= await mkdtemp(path.join(tmpdir(), 'ahe-artifacts-'));
    const dir = await mkdtemp(path.join(this.#staging, 'copy-'));
    const options = { exclude, maxBytes: verifier.separate ? undefined : this.#bytesLeft, signal };
    const { found, cutShort, isHostsFault, skipped } = await download(
      container,
      service ? source : locate(container, source),
      dir,
      options,
    );
    // A separate verifier would take a slow connection or a full disk for the agent's failure.
    if (isHostsFault && verifier.separate)
      throw new SandboxError(`The artifact ${source} was not copied: ${cutShort}.`);
    if (cutShort) note(`is not whole, because ${cutShort}`);
    else if (!found) note('is missing');
    if (skipped > 0) note(`lost ${skipped} of its entries, such as links that lead outside it`);
    if (!found) return;
    const copy = { artifact, dir, isFolder: found === 'folder' };
    this.#copies.push(copy);
    if (keepIn) await this.#keep(copy, path.join(keepIn, stepName, destination), note);
  }

  /** Only plain files are kept, with keys masked, so that nothing in a run's folder leads out of it. */
  async #keep({ dir, isFolder, artifact }: Copy, target: string, note: (what: string) => void): Promise<void> {
    const { secrets } = this.context;
    const isIntoFolder = isFolder || /^\.$|\/$/.test(artifact.destination);
    const losses = new Set<string>();
    for await (const entry of walk(dir)) {
      if (entry.isLink) continue;
      const from = path.join(dir, entry.path);
      const to = isIntoFolder ? path.join(target, redact(entry.path, secrets)) : target;
      const size = Math.max(BLOCK_BYTES, (await stat(from)).size);
      const loss = this.#whyNoRoomFor(size, target);
      if (loss) {
        losses.add(loss);
        continue;
      }
      try {
        await mkdir(path.dirname(to), { recursive: true });
        await writeFile(to, maskedContent(from, secrets), { flag: 'wx' });
        this.#bytesLeft -= size;
      } catch (error) {
        if (!hasCode(error, 'EEXIST', 'EISDIR', 'ENOTDIR', 'ENAMETOOLONG')) throw error;
        losses.add('its destination is taken, or too long');
      }
    }
    for (const loss of losses) note(`was not all kept: ${loss}`);
  }

  #whyNoRoomFor(size: number, target: string): string | undefined {
    if (size > this.#bytesLeft) return `a trial keeps at most ${MAX_KEPT_MB} MB`;
    return size > usableBytesAt(target, RESERVES_LEFT_FREE) ? "the run's disk is nearly full" : undefined;
  }
}

/** The file is opened only once it is read. */
async function* maskedContent(file: string, secrets: readonly string[]): AsyncGenerator<Buffer> {
  yield* redactBytes(createReadStream(file), secrets);
}

/** A sandbox with no root of its own has a folder that stands for one, and the host's paths must not be touched. */
function locate({ paths }: Container, source: string): string {
  return posix.join(posix.isAbsolute(source) ? posix.dirname(paths.logs) : paths.workdir, source);
}
