// The sub-agents of an external agent's harness, which a file or an entry in its settings defines.

import path from 'node:path';
import { isAtOrBelow } from '../../../support/files/files.js';
import { isRecord } from '../../../support/formats/schema.js';
import { frontMatterByLine } from '../../external/fixed-settings.js';
import { listedFiles } from '../../external/listed-files.js';
import { type AgentSettings, settingsIfReadable } from '../../external/settings.js';
import { cliFactsOf } from '../../profiles/cli-facts.js';
import type { Profile } from '../../profiles/profiles.js';
import { fileText, type Snapshot } from '../../snapshot.js';
import { type Member, readMarkdown, type SettingsEntry } from './member.js';

type SettingsByFile = ReadonlyMap<string, AgentSettings>;

/** One that the agent has anyway, or starts as, is none: what defines it may act in every trial. */
export function subAgentsOf(
  definitions: readonly string[],
  files: Snapshot,
  profile: Profile,
  settings: SettingsByFile,
): Member[] {
  const { agents: facts } = cliFactsOf(profile);
  const members = definitions.map((file) => subAgentOf(file, files, settings));
  if (!facts) return members;
  const { settings: tables = [], built_in: builtIn = [], primary } = facts;
  const keysOf = new Map(members.map((each) => [each, frontMatterByLine(each.file, fileText(files, each.file) ?? '')]));
  // One in a subfolder goes by its path.
  for (const [member, { name }] of keysOf)
    if (!name) member.name = member.file.split('/').slice(2).join('/').slice(0, -3);

  const prompts = listedFiles(profile, settings);
  for (const [file, content] of settings) {
    for (const table of tables) {
      for (const [name, value] of Object.entries(isRecord(content[table]) ? content[table] : {})) {
        if (!isRecord(value)) continue;
        const member: Member = members.find((each) => each.name === name) ?? {
          ...{ kind: 'sub_agent', key: `${table}.${name}`, name, file, own: [], files: [] },
        };
        if (!keysOf.has(member)) members.push(member);
        const { prompt, ...offer } = value;
        const named = prompts.filter(({ by, keys }) => by === file && keys[0] === table && keys[1] === name);
        member.own = [...member.own, ...named.flatMap((each) => (files.has(each.file) ? each.file : []))];
        member.files = member.own;
        member.entries = [...(member.entries ?? []), { file, path: [table, name] }];
        member.offer = [member.offer, offer];
        member.settings = [member.settings, prompt];
        if (offer.description) member.listing ||= `${name}: ${offer.description}`;
        keysOf.set(member, { ...offer, ...keysOf.get(member) });
      }
    }
  }
  const first = [...settings.values()].map((content) => primary && content[primary.chosen_by]);
  return members
    .filter(({ name }) => !builtIn.includes(name) && !first.includes(name))
    .map((member) => {
      const keys = keysOf.get(member) ?? {};
      const isPrimary = primary && (keys[primary.key] === primary.value || isUnder(primary.key, member.file));
      return isPrimary ? { ...member, listing: undefined, isForPeople: true } : member;
    });
}

/** A folder that is named for the key, such as `modes`, holds only primary agents. */
function isUnder(key: string, file: string): boolean {
  return [key, `${key}s`].includes(path.posix.basename(path.posix.dirname(file)));
}

function subAgentOf(file: string, files: Snapshot, settings: SettingsByFile): Member {
  const { name: given, description, offer, text } = definitionOf(file, files);
  const { dir, name: stem } = path.posix.parse(file);
  const hasFolder = /\/(config|agent)\.yaml$/.test(file);
  const name = given || (hasFolder ? path.posix.basename(dir) : stem);
  const own = hasFolder ? [...files.keys()].filter((each) => isAtOrBelow(dir, each)) : [file];
  const entries = [...settings].flatMap(([config, { agents }]) =>
    Object.entries(isRecord(agents) ? agents : {}).flatMap(([role, value]): SettingsEntry | [] => {
      const named = isRecord(value) && path.posix.join(path.posix.dirname(config), String(value.config_file));
      return named === file ? { file: config, path: ['agents', role] } : [];
    }),
  );
  const listing = description && `${name}: ${description}`;
  return { kind: 'sub_agent', key: file, name, file, own, files: own, entries, offer, listing, text };
}

function definitionOf(
  file: string,
  files: Snapshot,
): { name: string; description: string; offer: unknown; text: string } {
  if (!/\.(toml|yaml)$/.test(file)) {
    const { frontMatter, body, ...given } = readMarkdown(file, files);
    return { ...given, offer: frontMatter, text: body };
  }
  const { developer_instructions: text = '', ...offer } = settingsIfReadable(file, fileText(files, file) ?? '') ?? {};
  return { name: String(offer.name ?? ''), description: String(offer.description ?? ''), offer, text: String(text) };
}
