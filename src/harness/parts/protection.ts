// Why a part may not be removed by default.

import { decidesPermission, isGuard } from '../protect/guards.js';
import { holdsSafeguard, isProseFile, isProtectedFile, matchesProtectEntry } from '../protect/protect.js';
import { PLACEHOLDER } from '../secrets/find.js';
import { fileText, type Snapshot } from '../snapshot.js';
import type { Member } from './members/member.js';
import type { Protection } from './part.js';
import type { PassageRule } from './rules/rules.js';

/** All that goes when a part does. */
export interface RemovedContent {
  rules: readonly PassageRule[];
  members: readonly Member[];
  /** The files that the agent then no longer has. */
  files: readonly string[];
}

export function protectionOf(
  removed: RemovedContent,
  files: Snapshot,
  protect: readonly string[],
): Protection | undefined {
  const { rules, members } = removed;
  const settings = members.map(({ kind, name, hook, offer, settings }) =>
    [name, hook?.event, ...valuesIn(kind === 'mcp_server' && Array.isArray(offer) ? offer[0] : [settings])].join('\n'),
  );
  const texts = [...settings, ...removed.files.map((file) => fileText(files, file) ?? '')];
  const places = [
    ...removed.files,
    ...members.flatMap(({ file, own, entries = [] }) => [file, ...own, ...entries.map((each) => each.file)]),
  ];
  const is = (protection: Protection) => rules.some((rule) => rule.protection === protection);
  if (
    is('protect') ||
    places.some((file) => isProtectedFile(file, protect)) ||
    texts.some((text) => matchesProtectEntry(text, protect))
  )
    return 'protect';
  if ([...texts, ...rules.map(({ text }) => text)].some((text) => text.search(PLACEHOLDER) >= 0)) return 'secret';
  if (members.some(decidesPermission)) return 'permission';
  if (is('prohibition') || members.some((member) => isGuard(member, files))) return 'prohibition';
  // Nearly every skill says "don't" somewhere. Only a safeguard in one protects the whole of it.
  const prose = removed.files.filter((file) => isProseFile(file) || file.endsWith('.toml'));
  return prose.some((file) => holdsSafeguard(file, fileText(files, file) ?? '')) ? 'prohibition' : undefined;
}

function valuesIn(settings: unknown): string[] {
  if (typeof settings === 'string') return [settings];
  return typeof settings === 'object' && settings !== null ? Object.values(settings).flatMap(valuesIn) : [];
}
