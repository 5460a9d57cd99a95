// A task that is not marked as a checkout keeps the rules that its folder holds, and they apply beside the harness.

import path from 'node:path';
import { inspectCheckout } from '../../agent/checkout/inspect.js';
import { placesLoadedBy } from '../../agent/checkout/placement.js';
import { isCliName } from '../../config/agent-clis.js';
import type { Task } from '../../dataset/task/task.js';
import type { LayoutSpec } from '../../harness/harness.js';
import { componentIn } from '../../harness/profiles/profiles.js';
import type { SandboxBackend } from '../../sandbox/backend.js';
import { type Sandbox, SandboxError } from '../../sandbox/sandbox.js';
import { mapInParallel } from '../../support/async/parallel.js';
import { readSmallText, readStored, sha256, writeJson } from '../../support/files/files.js';
import { Schema } from '../../support/formats/schema.js';

const storedFormat = new Schema<{ files: string[] }>({
  type: 'object',
  required: ['files'],
  properties: { files: { type: 'array', items: { type: 'string' } } },
});

interface SearchContext {
  backend: SandboxBackend;
  cacheDir: string;
  concurrency: number;
  signal: AbortSignal;
}

/** The tasks that do not say whether they are checkouts, each with the files of its own that the agent would load. */
export async function findTasksOwnRules(tasks: readonly Task[], spec: LayoutSpec, context: SearchContext) {
  const searches = new Map<string, Promise<string[]>>();
  const unmarked = tasks.filter(({ isCheckout }) => isCheckout === undefined);
  const found = await mapInParallel(unmarked, context, async (task, signal) => {
    const { contextHash, image, workdir } = task.environment;
    const key = sha256(JSON.stringify([context.backend.name, contextHash, image, workdir, spec.profile])).slice(0, 32);
    const search = searches.get(key) ?? cachedSearch(key, task, spec, { ...context, signal });
    searches.set(key, search);
    return { task: task.name, files: await search };
  });
  return found.filter(({ files }) => files.length > 0);
}

/** Only a sandbox shows what an archive, a clone or a prebuilt image holds. */
async function cachedSearch(key: string, task: Task, spec: LayoutSpec, { backend, cacheDir, signal }: SearchContext) {
  const file = path.join(cacheDir, `rules-${key}.json`);
  const stored = await readStored(file, storedFormat, readSmallText).catch(() => undefined);
  if (stored) return stored.files;
  let sandbox: Sandbox | undefined;
  try {
    sandbox = await backend.start(task.environment, signal);
    const { found } = await inspectCheckout({ sandbox, user: task.agent.user }, placesLoadedBy(spec), [], signal);
    // Another profile's other places, such as `tools/`, may well hold a task's source.
    const isLoaded = (place: string) =>
      isCliName(spec.profile.name) || componentIn(spec.profile, place) === 'system_rules';
    const files = found.filter(isLoaded);
    await writeJson(file, { files });
    return files;
  } catch (error) {
    // The task's trials will meet the same fault, and report it.
    if (error instanceof SandboxError) return [];
    throw error;
  } finally {
    await sandbox?.stop().catch(() => {});
  }
}
