// Brings a run's kept changes to the user's workspace, around their own edits, links and secrets.

import { existsSync } from 'node:fs';
import { chmod, readdir, readFile, rm, stat } from 'node:fs/promises';
import path from 'node:path';
import type { FromSchema } from 'json-schema-to-ts';
import { hasCode } from '../../support/errors.js';
import { requireDiskSpace } from '../../support/files/disk.js';
import { FORMAT_VERSION, formatVersionSchema, ifPresent, readStored, writeJson } from '../../support/files/files.js';
import { Schema } from '../../support/formats/schema.js';
import type { HarnessSecret } from '../../support/secrets.js';
import { Committer } from '../git/committer.js';
import { ignoredThroughLinks } from '../git/ignored.js';
import { foldedDelivery } from '../manifest/folding/folding.js';
import { foldedOnDisk, isRecordName, requireUndamagedRecords } from '../manifest/folding/record.js';
import { type Manifest, manifestFiles, withCommits } from '../manifest/manifest.js';
import { restoreSecrets } from '../secrets/secrets.js';
import {
  applySnapshot,
  changedFiles,
  type Snapshot,
  sameContent,
  snapshotFromBase64,
  snapshotToBase64,
  withEdits,
} from '../snapshot.js';
import { type DeliveryPlan, needsExecuteBit } from './plan.js';

const count = { type: 'integer', minimum: 0 } as const;
const encoded = { type: 'object', additionalProperties: { type: 'string' } } as const;
const journalSchema = {
  type: 'object',
  required: ['format_version', 'before', 'steps', 'done', 'commits'],
  properties: {
    format_version: formatVersionSchema,
    before: { ...encoded, description: 'In base64, the files that the steps touch.' },
    steps: {
      type: 'array',
      items: {
        type: 'object',
        required: ['message', 'files'],
        properties: { change: { type: 'string' }, message: { type: 'string' }, files: encoded },
      },
    },
    done: count,
    commits: count,
    obstacle: { type: 'string' },
    folding: {
      description: 'What the last step does to manifests/, once it has begun.',
      type: 'object',
      required: ['before', 'after'],
      properties: { before: encoded, after: encoded },
    },
  },
} as const;
type Journal = FromSchema<typeof journalSchema>;
const journalFormat = new Schema<Journal>(journalSchema);

export interface DeliveryResult {
  commits: number;
  obstacle?: string;
  ignored: string[];
}

/**
 * Writes steps to a user's workspace, and commits each if that is a repository of its own and git does not object.
 * All of it is in a journal before any is done, so a delivery that is killed can be completed.
 * The journal has placeholders. The user's secrets go back only in what is written to their files.
 */
export class Delivery {
  /** Every file that it touches. */
  readonly files: string[];
  /** Those files before the first step, and after each. */
  readonly #states: Snapshot[];
  readonly #committer?: Committer;

  private constructor(
    private readonly dir: string,
    private readonly journalFile: string,
    private readonly journal: Journal,
    private readonly secrets: readonly HarnessSecret[],
  ) {
    this.#states = [journal.before, ...journal.steps.map(({ files }) => files)].map(snapshotFromBase64);
    this.files = [...new Set(this.#states.flatMap((files) => [...files.keys()]))];
    if (existsSync(path.join(dir, '.git'))) this.#committer = new Committer(dir, journal.obstacle);
  }

  static async prepare(
    dir: string,
    journalFile: string,
    plan: DeliveryPlan,
    manifests: { message: string; files: Snapshot },
    secrets: readonly HarnessSecret[] = [],
  ): Promise<Delivery> {
    requireUndamagedRecords(foldedOnDisk(dir));
    const touched = [...new Set(plan.steps.flatMap(({ files }) => changedFiles(plan.current, files)))];
    const wanted = [...touched, ...manifests.files.keys()];
    const last = { ...manifests, files: withEdits(plan.steps.at(-1)?.files ?? plan.current, manifests.files) };
    const steps: DeliveryPlan['steps'] = [...plan.steps, last];
    const journal: Journal = {
      format_version: FORMAT_VERSION,
      before: encodeOnly(plan.current, wanted),
      steps: steps.map(({ change, message, files }) => ({ change, message, files: encodeOnly(files, wanted) })),
      done: 0,
      commits: 0,
    };
    const delivery = new Delivery(dir, journalFile, journal, secrets);
    await delivery.#committer?.requireClean(touched);
    return delivery;
  }

  /** Clears up after one that was cut short, and returns it unless the user has changed its files since. */
  static async recover(
    dir: string,
    journalFile: string,
    readSecrets = async (): Promise<HarnessSecret[]> => [],
  ): Promise<Delivery | undefined> {
    const journal = await readStored(journalFile, journalFormat);
    if (!journal) return undefined;
    const delivery = new Delivery(dir, journalFile, journal, await readSecrets());
    const { mtimeMs: since } = await stat(journalFile);
    const [before, after] = delivery.#filesWithSecretsBeforeAndAfter(journal.done);
    await delivery.#committer?.recover(since);
    for (const [file, content] of after) await removePartialWrites(path.join(dir, file), content, since);
    const found = await readFiles(dir, journal.folding ? changedFiles(before, after) : delivery.files);
    if (changedFiles(before, found).every((file) => sameContent(found.get(file), after.get(file)))) return delivery;
    await rm(journalFile);
    return undefined;
  }

  async complete(): Promise<DeliveryResult> {
    const { dir, journal } = this;
    requireDiskSpace(dir);
    for (const { change, message } of journal.steps.slice(journal.done)) {
      if (journal.done === journal.steps.length - 1) journal.folding ??= await this.#planFolding();
      await writeJson(this.journalFile, { ...journal, obstacle: this.#committer?.obstacle });
      const [before, after] = this.#filesWithSecretsBeforeAndAfter(journal.done);
      const changed = changedFiles(before, after);
      const wanted = new Map([...after].filter(([file]) => changed.includes(file)));
      // A manifest is in the record before its own file goes.
      await applySnapshot(dir, new Map(), new Map([...wanted].filter(([file]) => isRecordName(file))));
      await applySnapshot(dir, await readFiles(dir, changed), wanted);
      for (const [file, content] of wanted)
        if (!before.has(file) && needsExecuteBit(file, content)) await makeExecutable(path.join(dir, file));
      if (await this.#committer?.commit(changed, message)) journal.commits += 1;
      // Asked of git, as a process that was killed may have made the commit.
      const commit = change && (await this.#committer?.headIfTouching(changed));
      if (change && commit) this.#nameInManifests(change, commit);
      journal.done += 1;
    }
    await rm(this.journalFile);
    const written = [...(this.#states.at(-2)?.keys() ?? []), ...Object.keys(journal.folding?.after ?? {})];
    const ignored = await ignoredThroughLinks(dir, written);
    return { commits: journal.commits, obstacle: this.#committer?.obstacle, ignored };
  }

  async #planFolding(): Promise<Journal['folding']> {
    const [was, is] = this.#filesBeforeAndAfter(this.journal.done);
    const manifests = new Map([...is].filter(([file]) => !was.has(file)));
    const isCommitted = this.#committer !== undefined && !this.#committer.obstacle;
    const { before, after } = await foldedDelivery(this.dir, manifests, isCommitted);
    return { before: snapshotToBase64(before), after: snapshotToBase64(after) };
  }

  /** The manifests are the files that the last step adds. */
  #nameInManifests(change: string, commit: string): void {
    const last = this.journal.steps.at(-1);
    const [before, after] = this.#filesBeforeAndAfter(this.journal.steps.length - 1);
    const manifests = changedFiles(before, after).map((file): Manifest => JSON.parse(String(after.get(file))));
    const files = withEdits(after, manifestFiles(manifests.map((each) => withCommits(each, { [change]: commit }))));
    this.#states.splice(-1, 1, files);
    if (last) last.files = encodeOnly(files, this.files);
  }

  #filesWithSecretsBeforeAndAfter(step: number): [Snapshot, Snapshot] {
    const [before, after] = this.#filesBeforeAndAfter(step);
    return [restoreSecrets(before, this.secrets), restoreSecrets(after, this.secrets)];
  }

  #filesBeforeAndAfter(step: number): [Snapshot, Snapshot] {
    const { folding, steps } = this.journal;
    if (folding && step === steps.length - 1)
      return [snapshotFromBase64(folding.before), snapshotFromBase64(folding.after)];
    const [before = new Map(), after = before] = this.#states.slice(step);
    return [before, after];
  }
}

function encodeOnly(files: Snapshot, wanted: readonly string[]): Record<string, string> {
  return snapshotToBase64(new Map([...files].filter(([file]) => wanted.includes(file))));
}

async function readFiles(dir: string, files: readonly string[]): Promise<Snapshot> {
  const found = new Map<string, Buffer>();
  for (const file of files) {
    const content = await readIfFile(path.join(dir, file));
    if (content) found.set(file, content);
  }
  return found;
}

function readIfFile(file: string): Promise<Buffer | undefined> {
  return ifPresent(readFile(file)).catch((error) => (hasCode(error, 'EISDIR') ? undefined : Promise.reject(error)));
}

/** An atomic write that is killed leaves `<file>.<number>`. One of the user's is older, or holds something else. */
async function removePartialWrites(file: string, content: Buffer, since: number): Promise<void> {
  const { dir, base } = path.parse(file);
  for (const name of (await ifPresent(readdir(dir))) ?? []) {
    if (name.replace(/\.\d+$/, '') !== base || name === base) continue;
    const draft = path.join(dir, name);
    const written = await readIfFile(draft);
    if (written?.equals(content.subarray(0, written.length)) && (await stat(draft)).mtimeMs >= since) await rm(draft);
  }
}

async function makeExecutable(file: string): Promise<void> {
  const { mode } = await stat(file);
  await chmod(file, mode | ((mode & 0o444) >> 2));
}
