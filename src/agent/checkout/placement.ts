// Which files of a task's checkout are an agent's harness, and what takes their place.

import { RULES_FILES } from '../../harness/components.js';
import type { LayoutSpec } from '../../harness/layout.js';
import { importsIn } from '../../harness/outside/mentions.js';
import { isInProfile, placesOf, readsImports, withFallbackRules } from '../../harness/outside/places.js';
import { type Snapshot, textOf } from '../../harness/snapshot.js';

/** Files and folders of a checkout, from its top. */
export interface Places {
  top: string[];
  /** These also count in any subfolder. */
  nested: string[];
}

/** Whatever a checkout has in the places is removed, and the files are written at their own paths. */
export interface Placement extends Places {
  files: Snapshot;
}

/** One person's own files. They are never part of a harness, but Claude Code would load a checkout's. */
const CLAUDE_LOCAL_RULES = 'CLAUDE.local.md';
const CLAUDE_LOCAL_SETTINGS = '.claude/settings.local.json';

/** Every place that an external agent could load from, whichever of them its harness fills. */
export function placesLoadedBy(spec: LayoutSpec): Places {
  const profile = withFallbackRules(spec.profile);
  const [top, nested] = [placesOf(profile), profile.nested ?? []];
  if (!readsImports(spec)) return { top, nested };
  return { top: [...top, CLAUDE_LOCAL_RULES, CLAUDE_LOCAL_SETTINGS], nested: [...nested, CLAUDE_LOCAL_RULES] };
}

export function externalPlacement(spec: LayoutSpec, harness: Snapshot): Placement {
  const { top, nested } = placesLoadedBy(spec);
  // The rest of an agent's own folder, such as its program, has no path in the project.
  const files = new Map([...harness].filter(([file]) => !spec.is_whole || isInProfile(spec.profile, file)));
  // Otherwise the checkout's copy would stand in for an imported file that the harness has lost.
  const imported = readsImports(spec)
    ? [...files.keys()]
        .filter((file) => /(^|\/)(CLAUDE|AGENTS)\.md$/.test(file))
        .flatMap((file) => importsIn(file, textOf(files, file) ?? ''))
    : [];
  return { files, top: [...top, ...imported.filter((file) => !files.has(file))], nested };
}

/**
 * The built-in agent loads nothing from a checkout, but its model may open a rules file that it sees there.
 * Folders such as `tools/` and `middleware/` are left alone, as a project may keep its source in them.
 */
export function builtInPlacement(harness: Snapshot): Placement {
  const top = RULES_FILES.filter((file) => file !== 'systemprompt.md');
  return { files: new Map([...harness].filter(([file]) => top.includes(file))), top, nested: [] };
}
