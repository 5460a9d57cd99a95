// Skills, commands and sub-agents: which files an agent CLI takes for one, and what it needs of them.

import path from 'node:path';
import { FileFault } from '../../../support/files/file-fault.js';
import { isInFolders } from '../../paths.js';
import { agentTitle, cliFactsOf } from '../../profiles/cli-facts.js';
import { type Profile, subfolderHolding } from '../../profiles/profiles.js';
import { isInAgentFolder } from '../mentions.js';
import type { AgentSettings } from '../settings.js';
import { parseSettings } from '../settings.js';
import { type FrontMatter, readFrontMatter } from './front-matter.js';
import type { DefinitionKind, LoadFault } from './loading.js';

export const SKILL_FILE = 'SKILL.md';
/** Only a sub-agent has these. */
const AGENT_KEYS = ['tools', 'model', 'color'];

export interface Definition extends FrontMatter {
  file: string;
  text: string;
  kind: DefinitionKind;
  /** The CLI passes over it, as its author meant. */
  isNote: boolean;
}

/** Whether a path from one of the kind's folders is a file that the CLI loads. */
export function isOfKind({ files, passes_over: prefix }: DefinitionKind, fromFolder: string): boolean {
  if (prefix && path.posix.basename(fromFolder).startsWith(prefix)) return false;
  const pattern = files.replace(/\*\*\/|[*.]/g, (part) => ({ '**/': '(?:[^.][^/]*/)*', '*': '[^/]+' })[part] ?? '\\.');
  return new RegExp(`^${pattern}$`).test(fromFolder);
}

/** A subfolder's own file by its path from that subfolder, and any other as it is. */
export function fromProjectFolder({ nested = [] }: Profile, file: string): string {
  const folder = isInAgentFolder(file) ? undefined : subfolderHolding(nested, file);
  return folder ? file.slice(folder.length + 1) : file;
}

/** Which of the CLI's kinds of definition a file is, going by the paths alone. */
export function definitionKindOf(
  profile: Profile,
  file: string,
  has: (file: string) => boolean,
): DefinitionKind | undefined {
  const atTop = fromProjectFolder(profile, file);
  const kind = cliFactsOf(profile).loading?.definitions?.find((each) =>
    each.dirs.some((dir) => isInFolders([dir], atTop) && isOfKind(each, atTop.slice(dir.length + 1))),
  );
  const { dir, base } = path.posix.parse(file);
  // What lies beside a SKILL.md belongs to that skill, even among commands.
  return base !== SKILL_FILE && has(`${dir}/${SKILL_FILE}`) ? undefined : kind;
}

export function readDefinition(file: string, text: string, kind: DefinitionKind): Definition {
  const reading = file.endsWith('.md') ? readFrontMatter(text, kind.repairs) : readSettings(file, text);
  return { ...reading, file, text, kind, isNote: Boolean(kind.among_notes) && !triesToDefine(file, text, kind) };
}

function readSettings(file: string, text: string): FrontMatter {
  try {
    return { source: text, keys: parseSettings(file, text), body: '' };
  } catch (error) {
    if (!(error instanceof FileFault)) throw error;
    return { source: text, keys: {}, body: '', fault: { problem: error.problem, line: error.place?.line ?? 1 } };
  }
}

/** By its lines, so that front matter that is broken, or has slipped under a heading or a blank line, still counts. */
function triesToDefine(file: string, text: string, { dirs }: DefinitionKind): boolean {
  const [, block = ''] = /^(?:#.*\n|[ \t]*\n|<!--.*\n){0,5}---[ \t]*\n([\s\S]*?)(?:^---|$(?![\s\S]))/.exec(text) ?? [];
  const has = (key: string) => new RegExp(`^["']?${key}["']?:`, 'm').test(block.split(/^---/m)[0] ?? '');
  const isAtTop = dirs.some((dir) => `/${path.posix.dirname(file)}`.endsWith(`/${dir}`));
  if (isAtTop && !has('title') && !/^readme/i.test(path.posix.basename(file))) return has('name') || has('description');
  return has('name') ? has('description') || AGENT_KEYS.some(has) : has('description') && AGENT_KEYS.some(has);
}

export function missingKeys({ keys, kind }: Definition, wanted = kind.requires ?? []): string[] {
  if (kind.exempt_by?.some((key) => keys[key])) return [];
  return wanted.filter((key) => String(keys[key] ?? '').trim() === '');
}

/** `settings` are the CLI's own. They may describe a sub-agent whose file then needs no keys. */
export function definitionFaults(
  definition: Definition,
  profile: Profile,
  settings: ReadonlyMap<string, AgentSettings>,
): LoadFault[] {
  const { file, kind, fault, keys, isNote } = definition;
  if (isNote) return [];
  const title = agentTitle(profile);
  const isMarkdown = file.endsWith('.md');
  const report = (problem: string, fix: string, isSkipped = true, line = 1): LoadFault[] => [
    {
      rule: kind.component === 'sub_agents' ? 'invalid-sub-agent' : 'invalid-skill',
      severity: isSkipped && !isInOtherCliFolder(definition, profile) ? 'error' : 'warning',
      ...{ file, line, problem, fix },
    },
  ];
  if (fault) {
    const isSkipped = !isMarkdown || Boolean(kind.requires?.length);
    const result = `so ${title} ${isSkipped ? 'skips the file' : 'reads none of its keys'}`;
    const advice =
      'Indent it as the keys beside it are. Put text with a colon or several lines in quotes, or under `key: |`.';
    const fix = isMarkdown ? advice : 'Fix that line.';
    const subject = isMarkdown ? 'its front matter is not YAML' : 'it does not parse';
    return report(`${subject} (${fault.problem}), ${result}`, fix, isSkipped, fault.line);
  }
  const isDescribed = !isMarkdown && JSON.stringify([...settings.values()]).includes(`${path.posix.basename(file)}"`);
  const lacking = isDescribed ? [] : missingKeys(definition);
  if (lacking.length > 0 && definition.source === undefined) {
    const fix = 'Start the file, on its first line, with a block between --- lines that gives name and description.';
    return report(`it has no name or description in front matter at its start, so ${title} skips it`, fix);
  }
  if (lacking.length > 0) return report(`it has no ${lacking.join(' or ')}, so ${title} skips it`, 'Add that key.');
  const notText = kind.requires?.find((key) => typeof keys[key] === 'object');
  if (notText) return report(`its ${notText} is not text, so ${title} skips it`, 'Put the value in quotes.');
  const unknown = Object.keys(keys).filter((key) => kind.allows && !kind.allows.includes(key));
  if (unknown.length > 0)
    return report(`${title} skips it for having ${unknown.join(' and ')}`, `It takes only ${kind.allows?.join(', ')}.`);
  return Object.entries(kind.accepts ?? {}).flatMap(([key, { pattern, as }]) => {
    const value = keys[key] ?? undefined;
    const isAccepted =
      value === undefined || new RegExp(pattern, 'su').test(typeof value === 'string' ? value : JSON.stringify(value));
    return isAccepted ? [] : report(`${title} does not accept its ${key}`, `Give it as ${as}.`);
  });
}

/** Whether it lies in another CLI's folder, and so may never have been meant for this one. */
function isInOtherCliFolder({ file, kind }: Definition, profile: Profile): boolean {
  const { folders, loading } = cliFactsOf(profile);
  return Boolean(loading?.definitions?.includes(kind)) && !isInFolders(folders, fromProjectFolder(profile, file));
}

/** What the model is told of it with each call. */
export function listingOf({ file, kind, keys, body, isNote }: Definition): string {
  const { listed = ['name', 'description'], unlisted_by: switches = [], longest_listing: longest } = kind;
  if (isNote || switches.some((key) => keys[key] && keys[key] !== 'false')) return '';
  const { dir, base, name } = path.posix.parse(file);
  const defaults: AgentSettings = {
    name: base === SKILL_FILE ? path.posix.basename(dir) : name,
    description: body
      .split('\n', 1)[0]
      ?.replace(/^#+\s*/, '')
      .slice(0, 100),
  };
  const values = listed.map((key) => (key === 'path' ? file : (keys[key] ?? defaults[key])));
  return values.filter(Boolean).join(': ').slice(0, longest);
}
