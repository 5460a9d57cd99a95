// A snapshot names each file as the agent reads it, perhaps through a link. Git and manifests name it where it lies.

import path from 'node:path';
import { InputError } from '../../support/errors.js';
import { displayPath } from '../../support/files/files.js';
import type { HarnessSecret } from '../../support/secrets.js';
import { canBeHarnessFile } from '../external/places.js';
import { type FileTree, resolveInTree } from '../file-tree.js';
import type { Manifest } from '../manifest/manifest.js';
import { changedFiles, type Snapshot } from '../snapshot.js';
import type { DeliveryPlan } from './plan.js';

/** The plan and the manifests, in terms of the files that the links in `tree` lead to. */
export async function resolveLinksInPlan(tree: FileTree, plan: DeliveryPlan, manifests: readonly Manifest[]) {
  const touched = new Set(plan.steps.flatMap(({ files }) => changedFiles(plan.current, files)));
  const named = manifests.flatMap(({ changes }) => changes.flatMap(({ files = [] }) => files));
  const moved = new Map<string, string>();
  for (const file of new Set([...touched, ...named])) {
    const { real, kind } = await resolveInTree(tree, file);
    if (real === file) continue;
    moved.set(file, real);
    if (!touched.has(file) || (canBeHarnessFile(real) && (!kind || plan.current.has(file)))) continue;
    throw new InputError(
      `${displayPath(path.join(tree.dir, file))} would be written over ${real}, through a link. Nothing was changed. ` +
        'Remove the link, then run `ahe adopt`.',
    );
  }
  const realOf = (file: string) => moved.get(file) ?? file;
  const move = (files: Snapshot): Snapshot => new Map([...files].map(([file, content]) => [realOf(file), content]));
  const steps = plan.steps.map((step) => ({ ...step, files: move(step.files) }));
  return {
    plan: { ...plan, current: move(plan.current), result: move(plan.result), steps },
    manifests: manifests.map((manifest) => ({
      ...manifest,
      changes: manifest.changes.map((change) => ({
        ...change,
        file_path: realOf(change.file_path),
        files: change.files?.map(realOf),
        patch: change.patch?.replace(/^(--- a\/|\+\+\+ b\/)(.+)$/gm, (_, mark, file) => mark + realOf(file)),
      })),
    })),
  };
}

export function resolveLinksInSecrets(tree: FileTree, secrets: readonly HarnessSecret[]): Promise<HarnessSecret[]> {
  return Promise.all(
    secrets.map(async (secret) => ({ ...secret, file: (await resolveInTree(tree, secret.file)).real })),
  );
}
