import { sha256 } from '../../../support/files/files.js';
import { blankCommentsAndStrings } from '../fix/source-text.js';
import type { MinedTask, TaskCandidate } from '../record.js';
import type { CommitFiles } from '../repository/commit-files.js';
import { isBuildOutput, isSource } from '../repository/path-kinds.js';

type Bug = NonNullable<MinedTask['bug']>;

const CODE = /(?<!\.d)\.([cm]?[jt]sx?|py|rb|go|rs|java|kt|cs|c|cc|cpp|swift|php|sh)$/;
/** Small mistakes that still compile. The spaces keep out generics, arrows and signs. */
const MUTATIONS: Record<string, string> = {
  ' === ': ' !== ',
  ' !== ': ' === ',
  ' == ': ' != ',
  ' != ': ' == ',
  ' <= ': ' < ',
  ' >= ': ' > ',
  ' < ': ' <= ',
  ' > ': ' >= ',
  ' && ': ' || ',
  ' || ': ' && ',
  ' and ': ' or ',
  ' or ': ' and ',
  ' + ': ' - ',
  ' - ': ' + ',
  ' * ': ' + ',
  'if (!': 'if (',
  'if not ': 'if ',
  'return true': 'return false',
  'return false': 'return true',
  'return True': 'return False',
  'return False': 'return True',
};
const MUTATION_SITE = new RegExp(
  Object.keys(MUTATIONS)
    .map((text) => text.replace(/[|+*(]/g, '\\$&'))
    .join('|'),
  'g',
);

/** One bug for each line that can take one, shuffled. A bug's name stays while its line does, so none is made twice. */
export function injectedCandidates(
  tree: CommitFiles,
  head: { hash: string; position: number },
  avoided: { files: ReadonlySet<string>; lines: readonly string[] },
): TaskCandidate[] {
  const candidates = new Map<string, TaskCandidate>();
  for (const [path, { data }] of tree) {
    if (!CODE.test(path) || !isSource(path) || isBuildOutput(path) || avoided.files.has(path)) continue;
    const text = data.toString('latin1');
    for (const { 0: from, index: offset } of blankCommentsAndStrings(path, text).matchAll(MUTATION_SITE)) {
      const line = text.slice(text.lastIndexOf('\n', offset) + 1, text.indexOf('\n', offset) + 1 || undefined).trim();
      const name = `injected-${sha256(`${path}\0${line}`).slice(0, 8)}`;
      if (candidates.has(name) || !text.startsWith(from, offset) || /^(import|export \*|from)\b/.test(line)) continue;
      if (avoided.lines.some((each) => line.includes(each))) continue;
      const bug = { path, offset, from, to: MUTATIONS[from] ?? from };
      candidates.set(name, {
        name,
        origin: 'injected',
        commit: head.hash,
        base: head.hash,
        position: head.position,
        bug,
      });
    }
  }
  return [...candidates.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}

export function inject(tree: CommitFiles, { path, offset, from, to }: Bug): CommitFiles {
  const { mode = '', data = Buffer.alloc(0) } = tree.get(path) ?? {};
  const parts = [data.subarray(0, offset), Buffer.from(to), data.subarray(offset + from.length)];
  return new Map(tree).set(path, { mode, data: Buffer.concat(parts) });
}
