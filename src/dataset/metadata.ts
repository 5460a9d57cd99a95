import picomatch from 'picomatch';
import { InputError } from '../support/errors.js';
import { didYouMean, listSome } from '../support/text/text.js';

type Value = string | boolean;
type Metadata = Record<string, unknown>;

/** For each key of a task's `[metadata]`, the globs of which one must match. */
export type Conditions = Record<string, Value | readonly Value[]>;

/** A task whose metadata cannot be read stays, since it might have matched. A glob that matches nothing is a mistake. */
export function selectByMetadata<T>(
  tasks: readonly T[],
  metadataOf: (task: T) => Metadata | undefined,
  conditions: Conditions,
): T[] {
  const known = tasks.map(metadataOf).filter((metadata) => metadata !== undefined);
  const tests = Object.entries(conditions).map(([key, wanted]) => {
    const globs = [wanted].flat().map(String);
    for (const glob of globs) if (!known.some(having(key, glob))) throw noneHas(known, key, glob);
    return (metadata: Metadata) => globs.some((glob) => having(key, glob)(metadata));
  });
  const matches = (metadata: Metadata) => tests.every((test) => test(metadata));
  if (tests.length > 0 && !known.some(matches)) {
    throw new InputError(`No task matches on all of ${Object.keys(conditions).join(', ')}. Drop one from --where.`);
  }
  return tasks.filter((task) => [metadataOf(task) ?? []].flat().every(matches));
}

/** A list, such as `tags`, has each of its values. */
function valuesOf(metadata: Metadata, key: string): string[] {
  const values = Object.hasOwn(metadata, key) ? [metadata[key]].flat() : [];
  return values.filter((value) => typeof value !== 'object').map(String);
}

function having(key: string, glob: string): (metadata: Metadata) => boolean {
  const matches = picomatch([glob].filter(Boolean), { bash: true, dot: true, nocase: true });
  return (metadata) => valuesOf(metadata, key).some((value) => matches(value));
}

function noneHas(known: readonly Metadata[], key: string, glob: string): InputError {
  const values = [...new Set(known.flatMap((metadata) => valuesOf(metadata, key)))].sort();
  const keys = [...new Set(known.flatMap(Object.keys))].sort();
  const otherKeys = keys.length > 0 ? `The keys are ${listSome(keys, 20)}.` : 'None has any metadata.';
  const hint = values.length > 0 ? `The values are ${listSome(values, 20)}.` : (didYouMean(key, keys) ?? otherKeys);
  return new InputError(`No task has ${key} = "${glob}" in its [metadata]. ${hint}`);
}
