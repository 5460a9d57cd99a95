import { mergeSnapshots } from '../merge/merge.js';
import { changedFiles, type Snapshot, sameContent } from '../snapshot.js';

/** Verified work on its way to a user's workspace. */
export interface VerifiedWork {
  /** The harness that the work started from. */
  base: Snapshot;
  /** Each kept change, as its id, its commit message and the harness just after it. */
  steps: readonly { change?: string; message: string; files: Snapshot }[];
}

export interface DeliveryPlan {
  /** Files that the user has edited since the work began. */
  edited: string[];
  /** Those of them that cannot be merged with the work. The steps leave them as the user has them. */
  conflicts: string[];
  current: Snapshot;
  steps: VerifiedWork['steps'];
  result: Snapshot;
}

export function filesOfWork({ base, steps }: VerifiedWork): Set<string> {
  return new Set([base, ...steps.map(({ files }) => files)].flatMap((files) => [...files.keys()]));
}

export function planDelivery({ base, steps }: VerifiedWork, current: Snapshot): DeliveryPlan {
  // A file as one of the steps has it was written by a delivery that was cut short.
  const isDelivered = (file: string) => steps.some(({ files }) => sameContent(files.get(file), current.get(file)));
  const edited = changedFiles(base, current).filter((file) => !isDelivered(file));
  const own = new Map(base);
  for (const file of edited) {
    const content = current.get(file);
    if (content) own.set(file, content);
    else own.delete(file);
  }
  const merged = steps.map((step) => ({ ...step, ...mergeWithEdits(base, own, step.files) }));
  const reached = merged.findLastIndex(({ files }) => changedFiles(files, current).length === 0);
  const last = merged.at(-1);
  return {
    edited,
    conflicts: last?.conflicts ?? [],
    current,
    steps: merged.slice(reached + 1),
    result: last?.files ?? current,
  };
}

/** A file that the user has removed stays removed, even if it is one that merges by block. */
function mergeWithEdits(base: Snapshot, own: Snapshot, work: Snapshot) {
  const { files, conflicts } = mergeSnapshots(base, own, work);
  const revived = [...files.keys()].filter((file) => base.has(file) && !own.has(file));
  const kept: Snapshot = new Map([...files].filter(([file]) => !revived.includes(file)));
  return { files: kept, conflicts: [...conflicts, ...revived] };
}

/** A snapshot has no modes. A file that is there keeps its own, and a new script is run as it was in the sandbox. */
export function needsExecuteBit(file: string, content: Buffer): boolean {
  return file.endsWith('.sh') || content.subarray(0, 2).toString() === '#!';
}
