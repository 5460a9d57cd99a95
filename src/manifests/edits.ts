import { isDeepStrictEqual } from 'node:util';
import type { Component } from '../harness/components.js';
import { withPlacesSince } from '../harness/external/nested.js';
import { componentOfKey, settingsIfReadable } from '../harness/external/settings.js';
import type { WorkTree } from '../harness/git/git.js';
import type { Change } from '../harness/manifest/manifest.js';
import { filesOfChange, type ManifestFile } from '../harness/manifest/read.js';
import { componentIn, isRegistration, type Profile } from '../harness/profiles/profiles.js';
import { diffWithoutSecrets } from '../harness/secrets/patches.js';
import { isHarnessPath, sameContent } from '../harness/snapshot.js';
import { COMPONENT_GROUPS } from '../harness/swap-components.js';
import { isAtOrBelow } from '../support/files/files.js';
import { decodeText } from '../support/text/encoding.js';
import { type FileVersions, parsedPatch, withCheckoutLineEnds } from './revert/targets.js';
import { applyPatchToFile, RevertBlocked, readCommittedFile, readWorkspaceFile } from './revert/workspace-text.js';

const NOTHING = Buffer.alloc(0);

/** The part of a manifest entry that comes from the diff. */
export type HarnessEdit = Required<Pick<Change, 'component' | 'subtype' | 'file_path' | 'files'>> &
  Pick<Change, 'patch'>;

interface FileEdit extends FileVersions {
  file: string;
  component?: Component;
  /** False for a link or a binary file, which no patch can carry. */
  isText: boolean;
}

export interface EditQuery {
  workspace: string;
  tree: WorkTree;
  profile: Profile;
  base?: string;
  /** Files or folders, from the workspace's root. None means all. */
  only: readonly string[];
  /** Manifests that already account for some of the diff, oldest first. */
  earlier: readonly ManifestFile[];
}

/** The harness edits since `base`, grouped so that each group could be reverted without the others. */
export async function findEdits(query: EditQuery): Promise<HarnessEdit[]> {
  const { tree, base, only } = query;
  const profile = await withPlacesSince(query.profile, query.workspace, base);
  const files: FileEdit[] = [];
  for (const { file, kind } of await tree.changesSince(base)) {
    const component = componentIn(profile, file);
    if (!isHarnessPath(file) || !(component || isRegistration(profile, file))) continue;
    if (only.length > 0 && !only.some((place) => isAtOrBelow(place, file))) continue;
    const versions = await versionsOf(file, query);
    const standIns = {
      before: kind === 'create' ? undefined : NOTHING,
      after: kind === 'delete' ? undefined : NOTHING,
    };
    if (!versions || !sameContent(versions.before, versions.after))
      files.push({ file, component, isText: !!versions, ...(versions ?? standIns) });
  }
  return groupEdits(files).map(describeEdits);
}

async function versionsOf(
  file: string,
  { workspace, tree, base, earlier }: EditQuery,
): Promise<FileVersions | undefined> {
  try {
    const after = await readWorkspaceFile(workspace, file);
    let before = base
      ? await withCheckoutLineEnds(after, await readCommittedFile(tree, base, file), workspace, file)
      : undefined;
    for (const change of earlier.flatMap(({ manifest }) => manifest.changes)) {
      if (change.verdict === 'revert' && change.reverted_at) continue;
      const patch = filesOfChange(change).includes(file) ? patchFor(file, change) : undefined;
      const result =
        patch &&
        applyPatchToFile(before ?? NOTHING, patch, { file, like: before ?? after, others: after ? [after] : [] });
      if (result) before = patch?.newFileName === '/dev/null' ? undefined : result;
    }
    return { before, after };
  } catch (error) {
    if (error instanceof RevertBlocked) return undefined;
    throw error;
  }
}

function patchFor(file: string, { patch = '' }: Change) {
  return parsedPatch(patch).find(
    ({ oldFileName, newFileName }) => oldFileName === `a/${file}` || newFileName === `b/${file}`,
  );
}

/** One group for each component. A tool's two halves go together, as does all that a changed registration may name. */
function groupEdits(files: readonly FileEdit[]): FileEdit[][] {
  const isReregistered = files.some(({ component }) => !component);
  const isNamedInRegistration = ({ component, before, after }: FileEdit) =>
    !component || (component !== 'long_term_memory' && (before === undefined || after === undefined));
  const keyOf = ({ component }: FileEdit) => (component === 'tool_descriptions' ? 'tool_implementations' : component);
  const bound = new Set(isReregistered ? files.filter(isNamedInRegistration).map(keyOf) : []);
  const groups = new Map<Component | undefined, FileEdit[]>();
  for (const edit of files) {
    const key = bound.has(keyOf(edit)) ? undefined : keyOf(edit);
    groups.set(key, [...(groups.get(key) ?? []), edit]);
  }
  return [...groups.values()];
}

function describeEdits(files: readonly FileEdit[]): HarnessEdit {
  const owned = files.filter(({ component }) => component);
  const candidates = [...owned.filter(({ after }) => after !== undefined), ...owned, ...files];
  const main =
    candidates.find(({ component, after }) => component === 'tool_implementations' && after !== undefined) ??
    candidates[0];
  if (!main) throw new Error('A group of edits is empty');
  const side = (which: keyof FileVersions) =>
    new Map(files.flatMap(({ file, [which]: content }) => (content ? [[file, content] as const] : [])));
  const kind = main.before === undefined ? 'create' : main.after === undefined ? 'delete' : 'update';
  return {
    component: main.component ?? registeredComponent(main),
    subtype: main.component ? kind : 'register',
    file_path: main.file,
    files: files.map(({ file }) => file),
    patch: (files.every(({ isText }) => isText) && diffWithoutSecrets(side('before'), side('after'))) || undefined,
  };
}

/** For an edit to the registration alone: by the top-level key under which the two versions first part. */
function registeredComponent({ file, before = NOTHING, after = NOTHING }: FileEdit): Component {
  const texts = [before, after].map(decodeText);
  if (/\.(jsonc?|toml)$/.test(file)) {
    const [was, is] = texts.map((text) => settingsIfReadable(file, text));
    return componentOfKey(
      Object.keys({ ...was, ...is }).find((key) => !isDeepStrictEqual(was?.[key], is?.[key])) ?? '',
    );
  }
  const [shorter = [], longer = []] = texts.map((text) => text.split('\n')).sort((a, b) => a.length - b.length);
  const parting = longer.findIndex((line, index) => line.trim() !== '' && line !== shorter[index]);
  const key = longer
    .slice(0, parting + 1)
    .map((line) => /^(\w+):/.exec(line)?.[1])
    .findLast(Boolean);
  const parts: { components: Component[]; keys: string[] }[] = Object.values(COMPONENT_GROUPS);
  return parts.find(({ keys }) => keys.includes(key ?? ''))?.components.at(-1) ?? 'system_rules';
}
