export const PART_KINDS = [
  'rule',
  'section',
  'memory',
  'skill',
  'command',
  'note',
  'hook',
  'sub_agent',
  'mcp_server',
  'middleware',
  'tool',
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
