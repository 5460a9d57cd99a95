// Builds a harness without some of its rules and members. Every byte that is not theirs stays.

import { parseDocument, stringify } from 'yaml';
import { editJson } from '../../support/formats/json-edit.js';
import { editYaml } from '../../support/formats/yaml-edit.js';
import { encodeEdited } from '../../support/text/edited-text.js';
import { withoutLines } from '../../support/text/without-lines.js';
import { isJsonFile, parseSettings } from '../external/settings.js';
import type { HarnessOutline } from '../harness.js';
import { registerByConvention } from '../load/load.js';
import { withoutTomlValue } from '../merge/toml-edit.js';
import { isInPlaces } from '../paths.js';
import { cliFactsOf, factOfEveryCli } from '../profiles/cli-facts.js';
import { fileText, type Snapshot } from '../snapshot.js';
import { isShortReference } from './member-groups.js';
import type { Member, SettingsEntry } from './members/member.js';
import type { HarnessContents } from './part.js';
import { type Passage, type PassageRule, spansRemovedWith, splitFileLines } from './rules/rules.js';
import { isBlank } from './rules/tokens.js';
import { unusedFiles } from './unused-files.js';

/** Written in place of the last rule, where the rules may not be empty. */
const FALLBACK_RULE = 'You are a coding agent.';

export function harnessWithout(
  contents: HarnessContents,
  rules: readonly PassageRule[],
  members: readonly Member[],
): Snapshot {
  const { outline, passages } = contents;
  const files = new Map(outline.files);
  const write = (file: string, text: string) => files.set(file, encodeEdited(text, files.get(file)));
  const gone = withEmptiedImports(passages, rules);

  // From the bottom up, as one file may hold several.
  for (const passage of passages.toReversed()) {
    if (!passage.rules.some((rule) => gone.has(rule))) continue;
    const { file, span } = passage;
    const lines = splitFileLines(fileText(files, file) ?? '');
    const written = lines.slice(span.start, span.end);
    const left = withoutLines(written, spansRemovedWith(passage, gone));
    if (canDeleteFile(passage, left, passages, gone)) {
      files.delete(file);
      continue;
    }
    if (left.every(isBlank) && mustHaveRules(passage, outline))
      left.splice(0, left.length, `${/^ */.exec(written.find((line) => !isBlank(line)) ?? '')?.[0]}${FALLBACK_RULE}`);
    write(
      file,
      lines
        .toSpliced(span.start, written.length, ...left)
        .map((line) => `${line}\n`)
        .join(''),
    );
  }

  const entries = members.flatMap((member) => member.entries ?? []);
  const isByConvention = !outline.spec && outline.registrations.length === 0;
  for (const file of isByConvention ? [] : new Set(entries.map((entry) => entry.file)))
    write(file, withoutEntries(file, fileText(files, file) ?? '', entries));
  for (const file of unusedFiles(contents, files, [...gone], members)) files.delete(file);
  if (isByConvention && entries.length > 0) {
    // A file that another member needs has stayed, and its place alone would register it again.
    const conventional = (names: Snapshot) => stringify(registerByConvention([...names.keys()]));
    const wanted = withoutEntries('code_agent.yaml', conventional(outline.files), entries);
    if (wanted !== conventional(files)) write('code_agent.yaml', wanted);
  }
  return files;
}

/** With each rule that only imports files which are left with no rules. */
function withEmptiedImports(passages: readonly Passage[], rules: readonly PassageRule[]): Set<PassageRule> {
  const gone = new Set(rules);
  const isEmptied = (file: string) =>
    passages.some((each) => each.file === file && each.rules.length > 0 && each.rules.every((rule) => gone.has(rule)));
  const importing = passages.flatMap((each) => each.rules).filter((rule) => rule.imports.length > 0);
  for (let size = -1; size < gone.size; ) {
    size = gone.size;
    for (const rule of importing)
      if (!rule.protection && isShortReference(rule) && rule.imports.every(isEmptied)) gone.add(rule);
  }
  return gone;
}

/** A CLAUDE.md stays, even if empty, as Claude Code would read AGENTS.md in its place. */
function canDeleteFile(
  passage: Passage,
  left: readonly string[],
  passages: readonly Passage[],
  gone: ReadonlySet<PassageRule>,
) {
  const { file, blocks } = passage;
  const importers = passages.flatMap(({ rules }) => rules.filter(({ imports }) => imports.includes(file)));
  const isEmpty = left.slice(blocks[0]?.kind === 'front_matter' ? blocks[0].end : 0).every(isBlank);
  return isEmpty && isInPlaces(factOfEveryCli('rule_folders'), file) && importers.every((rule) => gone.has(rule));
}

/** The built-in agent does not load without rules, and an override must go on hiding the file beside it. */
function mustHaveRules({ file, isEmbedded, isMemory }: Passage, { spec }: HarnessOutline): boolean {
  if (!spec) return !isMemory;
  const overrides = Object.values(cliFactsOf(spec.profile).overrides ?? {});
  return isInPlaces(overrides, file) || (isEmbedded && !file.endsWith('.toml'));
}

function withoutEntries(file: string, text: string, entries: readonly SettingsEntry[]): string {
  // The last first, so that the places of the others in their lists stay true.
  const order = ({ path }: SettingsEntry) => path.map((key) => String(key).padStart(6, '0')).join('\n');
  const own = entries.filter((entry) => entry.file === file).sort((a, b) => (order(a) < order(b) ? 1 : -1));
  return own.reduce((edited, { path }) => withoutValue(file, edited, path), text);
}

/** A list, a hook's group or a map that held nothing else goes too. */
function withoutValue(file: string, text: string, path: SettingsEntry['path']): string {
  const settings = structuredClone(parseSettings(file, text));
  const at = (keys: SettingsEntry['path']) =>
    Object(keys.reduce((above, key) => Object(above)[key], settings as unknown));
  const keys = [...path];
  const isLastOfGroup = () => keys.length > 2 && keys.at(-1) === 'hooks' && keys[0] === 'hooks';
  // Claude Code refuses an .mcp.json with no `mcpServers`.
  while (
    keys.length > (keys[0] === 'mcpServers' ? 2 : 1) &&
    (isLastOfGroup() || Object.keys(at(keys.slice(0, -1))).length === 1)
  )
    keys.pop();
  const [holder, last = ''] = [at(keys.slice(0, -1)), keys.at(-1)];
  if (Array.isArray(holder)) holder.splice(Number(last), 1);
  else delete holder[last];
  if (isJsonFile(file)) return editJson(text, settings);
  if (file.endsWith('.toml')) return withoutTomlValue(text, keys, settings);
  const wanted = parseDocument(text);
  wanted.deleteIn(keys);
  return editYaml(text, wanted) ?? wanted.toString({ lineWidth: 0 });
}
