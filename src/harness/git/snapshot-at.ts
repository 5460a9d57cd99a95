import { InputError } from '../../support/errors.js';
import { gitIn, readBlob } from '../../support/git.js';
import {
  INSTALL_ADVICE,
  isComponentPlace,
  isHarnessPath,
  isProjectRoot,
  MAX_HARNESS_FILES,
  MAX_HARNESS_MEGABYTES,
  type Snapshot,
} from '../snapshot.js';

const LINK_MODE = '120000';

/** The harness in `dir` as it was at a commit. The working tree and the index are left alone. */
export async function readSnapshotAt(dir: string, commit: string): Promise<Snapshot> {
  const listing = await gitIn(dir)(['ls-tree', '-r', '-l', '-z', commit]);
  const all = [...listing.matchAll(/(\d+) blob (\w+) +(\d+)\t([^\0]+)\0/g)].map(
    ([, mode, blob = '', size, file = '']) => ({ mode, blob, size: Number(size), file }),
  );
  // The commit may be from before ahe.yaml was added.
  const isRoot = isProjectRoot(dir) || all.some(({ file }) => file === 'ahe.yaml');
  const entries = all.filter(({ file }) => isHarnessPath(file) && (!isRoot || isComponentPlace(file)));
  const link = entries.find(({ mode }) => mode === LINK_MODE);
  if (link) throw new InputError(`${link.file} is a symbolic link. Replace it with a copy of what it points to.`);
  if (
    entries.length > MAX_HARNESS_FILES ||
    entries.reduce((sum, { size }) => sum + size, 0) > MAX_HARNESS_MEGABYTES * 2 ** 20
  )
    throw new InputError(
      `It holds over ${MAX_HARNESS_FILES} files or ${MAX_HARNESS_MEGABYTES} MB. Name the harness's own folder. ${INSTALL_ADVICE}.`,
    );
  const files = new Map<string, Buffer>();
  for (const { file, blob } of entries) files.set(file, await readBlob(dir, blob));
  return files;
}
