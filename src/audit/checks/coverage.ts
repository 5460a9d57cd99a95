import { isDeepStrictEqual } from 'node:util';
import { withPlacesSince } from '../../harness/external/nested.js';
import { settingsIfReadable } from '../../harness/external/settings.js';
import { WorkTree } from '../../harness/git/git.js';
import { MODEL_KEY } from '../../harness/load/load.js';
import { manifestTextsAt, onlyFolds } from '../../harness/manifest/folding/history.js';
import { filesOfChange, type ManifestReading } from '../../harness/manifest/read.js';
import { componentIn, isRegistration, type Profile } from '../../harness/profiles/profiles.js';
import { combineProfiles } from '../../harness/profiles/workspace-profile.js';
import { isHarnessPath } from '../../harness/snapshot.js';
import { isAtOrBelow } from '../../support/files/files.js';
import { decodeText } from '../../support/text/encoding.js';
import { error, type Finding, lineAt } from '../finding.js';
import type { HarnessScan, HarnessScans } from '../scan.js';

/** Every harness file changed since `ref` must be named by a manifest added since then, and the model must be the same. */
export async function checkCoverage(
  scans: HarnessScans,
  manifests: readonly ManifestReading[],
  ref: string,
): Promise<Finding[]> {
  const [scan] = scans;
  const tree = await WorkTree.require(scan.dir);
  const base = await tree.forkPoint(ref);
  const models = await Promise.all(
    (scan.isCli ? scans : [scan]).flatMap((each) =>
      each.profile.registration.map((file) => checkModel(file, each, tree, base)),
    ),
  );
  return [...(await findUncoveredEdits(scans, manifests, tree, base)), ...models.flat()];
}

/** With no ref to go by: the edits since the last commit that touched a manifest, or else those not yet committed. */
export async function findUnrecordedEdits(
  scans: HarnessScans,
  manifests: readonly ManifestReading[],
): Promise<Finding[]> {
  const [scan] = scans;
  const tree = await WorkTree.find(scan.dir);
  const base = tree && ((await lastManifestCommit(scan.dir, tree)) ?? (await tree.resolve('HEAD')));
  if (!tree || !base) return [];
  // A harness that has never been committed, as after `ahe init`, has no earlier version to be an edit of.
  const committed = await tree.filesAt(base, '.');
  if (!scans.some(({ widenedProfile }) => committed.some((file) => isHarnessFile(widenedProfile, file)))) return [];
  const findings = await findUncoveredEdits(scans, manifests, tree, base);
  return findings.map((finding) => ({ ...finding, severity: 'warning' }));
}

async function lastManifestCommit(dir: string, tree: WorkTree): Promise<string | undefined> {
  for (const commit of await tree.commitsTouching('manifests'))
    if (!(await onlyFolds(dir, tree, commit))) return commit;
  return undefined;
}

async function findUncoveredEdits(
  [{ dir, widenedProfile }, ...others]: HarnessScans,
  manifests: readonly ManifestReading[],
  tree: WorkTree,
  base: string,
): Promise<Finding[]> {
  const places = combineProfiles(
    widenedProfile,
    others.map((each) => each.widenedProfile),
  );
  const profile = await withPlacesSince(places, dir, base);
  const changes = await tree.changesSince(base);
  const changed = new Set(changes.map(({ file }) => file));
  const older = await manifestTextsAt(dir, tree, base, manifests);
  const named: string[] = [];
  for (const reading of manifests) {
    const was = older.get(reading.file) ?? '';
    if (reading.faults || was === reading.text) continue;
    // An older manifest speaks only for the changes added to it, and for the undoing of those that it refuted.
    const isNews = ({ change_id, verdict }: { change_id: string; verdict?: string }) =>
      !was.includes(JSON.stringify(change_id)) || verdict === 'revert';
    named.push(...reading.manifest.changes.filter(isNews).flatMap(filesOfChange));
  }
  const exact = new Set(named);
  const folders = named.filter((place) => !changed.has(place));
  return changes
    .filter(
      ({ file }) =>
        isHarnessFile(profile, file) && !exact.has(file) && !folders.some((place) => isAtOrBelow(place, file)),
    )
    .map(({ file, kind }) =>
      error(
        'edit-without-manifest',
        { file },
        `it was ${kind}d, and no new manifest names it`,
        manifests.every(({ manifest }) => manifest)
          ? 'Run `ahe manifest new`, with --base if the edit is committed.'
          : 'Finish or fix the manifest that has faults. If that does not name it, run `ahe manifest new`.',
      ),
    );
}

function isHarnessFile(profile: Profile, file: string): boolean {
  return isHarnessPath(file) && (componentIn(profile, file) !== undefined || isRegistration(profile, file));
}

async function textAt(tree: WorkTree, commit: string, file: string): Promise<string | undefined> {
  const bytes = await tree.fileAt(commit, file);
  return bytes && decodeText(bytes);
}

async function checkModel(file: string, scan: HarnessScan, tree: WorkTree, base: string): Promise<Finding[]> {
  const earlier = await textAt(tree, base, file);
  const text = scan.text(file);
  const before = settingsIfReadable(file, earlier ?? '');
  const after = settingsIfReadable(file, text);
  if (earlier === undefined && scan.profile.name === 'nexau') return [];
  // A file that does not parse has its own finding.
  if (!before || !after) return [];
  const isModel = (key: string) => MODEL_KEY.test(key) || /^model_(provider|reasoning_effort)$/.test(key);
  return Object.keys({ ...before, ...after })
    .filter((key) => isModel(key) && !isDeepStrictEqual(before[key], after[key]))
    .map((key) =>
      error(
        'model-changed',
        { file, line: lineAt(text, text.indexOf(key)) },
        `the edit changes ${key}, and the model must stay fixed`,
        'Put it back.',
      ),
    );
}
