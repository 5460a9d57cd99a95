import { sha256 } from '../../support/files/files.js';

export const PART_KINDS = [
  'rule',
  'section',
  'memory',
  'skill',
  'command',
  'hook',
  'sub_agent',
  'mcp_server',
  'middleware',
  'tool',
  'permission',
] as const;

export type PartKind = (typeof PART_KINDS)[number];

/** The words of a text, in a form that a shell, a path and a branch's name all take. */
export function hyphenated(text: string): string {
  const plain = text
    .normalize('NFKD')
    .toLowerCase()
    .replace(/['’\p{M}]/gu, '');
  return plain.match(/[a-z0-9]+/g)?.join('-') ?? '';
}

const MAX_ID_CHARS = 32;

/** Gives each part of a harness its id, such as `skill-deploy` or `rule-use-pnpm-for-installs`. */
export function idMaker(): (kind: PartKind, name: string) => string {
  const taken = new Set<string>();
  return (kind, name) => {
    const words = hyphenated(name);
    const start = words.length > MAX_ID_CHARS ? words.slice(0, MAX_ID_CHARS + 1).replace(/-[^-]*$/, '') : words;
    const first = `${hyphenated(kind)}-${start || sha256(name).slice(0, 6)}`;
    let id = first;
    for (let nth = 2; taken.has(id); nth++) id = `${first}-${nth}`;
    taken.add(id);
    return id;
  };
}
