import type { Lab } from './policy.js';

/** The `earlier` changes that one cannot stand without. Nothing, if it cannot stand with any of them. */
export async function findDependencies(
  id: string,
  earlier: readonly string[],
  lab: Pick<Lab, 'compatibleAmong'>,
): Promise<string[] | undefined> {
  const loadsWith = async (others: readonly string[]) => (await lab.compatibleAmong([...others, id])).includes(id);
  if (await loadsWith([])) return [];
  // A rival of the change that it needs may come before that, and keep it out. So the oldest are left out in turn.
  for (const start of earlier.keys()) {
    let needs = earlier.slice(start);
    if (!(await loadsWith(needs))) continue;
    for (const other of needs.toReversed()) {
      const fewer = needs.filter((each) => each !== other);
      if (await loadsWith(fewer)) needs = fewer;
    }
    return needs;
  }
  return undefined;
}
