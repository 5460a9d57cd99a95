// Which members and rules need one another. A mere mention is no need, or half of a harness would be one part.

import path from 'node:path';
import { frontMatterByLine } from '../external/fixed-settings.js';
import { fileText, type Snapshot } from '../snapshot.js';
import type { Member } from './members/member.js';
import type { PassageRule } from './rules/rules.js';
import { headingText } from './rules/sections.js';

/** Members that are left out together, with the rules that say to use them. The first member gives its name. */
export interface MemberGroup {
  members: Member[];
  pointers: PassageRule[];
}

const KIND_WORDS: Partial<Record<Member['kind'], string>> = {
  skill: 'skills?',
  command: '(?:skill|slash command)s?',
  sub_agent: '(?:sub-?)?agents?|delegate(?: to)?',
  mcp_server: 'mcp(?: servers?)?',
  tool: 'tools?',
  memory: 'topics?|memory',
  middleware: 'middleware',
};
const SAYS_TO_USE = /mcp__|\b(?:us(?:e|ing)|call|via|through|with|query|consult|ask|check|prefer)\b/i;
const MAX_POINTER_CHARS = 320;

const escaped = (text: string) => text.replace(/[^\w\s]/g, '\\$&');

export function memberGroupsOf(
  members: readonly Member[],
  rules: readonly PassageRule[],
  files: Snapshot,
): MemberGroup[] {
  const bundles = new Map(
    members.map((member): [Member, MemberGroup] => [member, { members: [member], pointers: [] }]),
  );
  const join = (first: Member, second: Member) => {
    const [into, from] = [bundles.get(first), bundles.get(second)];
    if (!into || !from || into === from) return;
    into.members.push(...from.members);
    for (const member of from.members) bundles.set(member, into);
  };
  const tests = members.map((member) => ({ member, isNamedIn: mentionTestFor(member) }));
  const named = new Map(
    rules.map((rule) => {
      const headings = rule.groups.map((group) => headingText(rule.passage, group)).join('\n');
      return [rule, tests.flatMap(({ member, isNamedIn }) => (isNamedIn(rule.text, headings) ? member : []))];
    }),
  );
  const inRules = new Set([...named.values()].flat());

  for (const first of members) for (const second of members) if (mustStayTogether(first, second)) join(first, second);
  const needs = new Map(members.map((member) => [member, needsOf(member, members, files)]));
  for (const [member, needed] of needs) {
    const isAlone = (other: Member) => [...needs.values()].filter((each) => each.includes(other)).length === 1;
    // Middleware that names several tools works on whichever there are.
    if (member.kind === 'middleware') for (const tool of needed.length === 1 ? needed : []) join(tool, member);
    else for (const other of needed) if (isAlone(other) && !inRules.has(other)) join(member, other);
  }
  for (const [rule, targets] of named) {
    const [bundle, other] = new Set(targets.map((member) => bundles.get(member)));
    if (!other && isShortReference(rule)) bundle?.pointers.push(rule);
  }
  return [...bundles].flatMap(([member, bundle]) => (bundle.members[0] === member ? bundle : []));
}

/** Short enough to say little more than where to look. */
export function isShortReference({ text }: PassageRule): boolean {
  return (
    text.length <= MAX_POINTER_CHARS &&
    text.split(/(?<=\p{L}{2}[.!?])\s+(?=\p{Lu})|\n\s*(?:[-*+|]|\d+\.) /u).length <= 2
  );
}

/** By its path, as it is called, or by its name beside a word for its kind. */
function mentionTestFor({ kind, name, file, own }: Member): (text: string, headings: string) => boolean {
  const word = KIND_WORDS[kind];
  if (!word) return () => false;
  const bare = escaped(name);
  const place = own.includes(file) && file.replace(/\/(SKILL\.md|config\.yaml|agent\.yaml)$/, '');
  const calls: Partial<Record<Member['kind'], string>> = {
    skill: `(?<![^\\s\`"'(*])[/$]${bare}(?![/.]\\w)`,
    command: `(?<![^\\s\`"'(*])/(?:[\\w-]+:)*${bare}(?![/.]\\w)`,
    sub_agent: `@(?:agent-)?${bare}(?!/)`,
    mcp_server: `mcp__${bare}(?:__\\w*)?`,
    tool: /[_-]/.test(name) ? bare : `\`${bare}\``,
  };
  const quote = `[\`"'*]*`;
  const forms = [
    ...(place ? [escaped(place.split('/').slice(-2).join('/'))] : []),
    ...(calls[kind] ? [calls[kind]] : []),
    `(?:${word}):? ${quote}${bare}(?=${/[_-]/.test(name) ? '' : '[`"\'*.,;:)]|$| (?:first|before|when|for|to|if)\\b'})`,
    `${bare}${quote} (?:${word})`,
  ];
  const outright = new RegExp(`(?<![\\w-])(?:${forms.join('|')})(?![\\w-])`, 'im');
  const [marked, kindWord] = [new RegExp(`[\`*["]${bare}[\`*\\]"]`, 'i'), new RegExp(`\\b(?:${word})\\b`, 'i')];
  const lowerName = name.toLowerCase();
  return (text, headings) =>
    text.toLowerCase().includes(lowerName) &&
    // A server is often named after the product that the rules describe.
    (kind !== 'mcp_server' || SAYS_TO_USE.test(text)) &&
    (outright.test(text.replace(/\s+/g, ' ')) ||
      (marked.test(text) && kindWord.test(`${headings.split('\n').at(-1)}\n${text}`)));
}

/** One command on several events, two copies of a skill, or a skill that would stay because a hook needs its file. */
function mustStayTogether(first: Member, second: Member): boolean {
  if (first.hook && second.hook) return first.name !== '' && first.name === second.name;
  if (first.kind === 'skill' && second.kind === 'skill') return first.name === second.name;
  return !!second.hook && !first.entries?.length && second.own.includes(first.file);
}

function needsOf(member: Member, members: readonly Member[], files: Snapshot): Member[] {
  const { kind, file } = member;
  const source = member.own.includes(file) ? (fileText(files, file) ?? '') : '';
  if (kind === 'middleware')
    return members.filter(
      (other) =>
        other.kind === 'tool' &&
        other.own.includes(other.file) &&
        new RegExp(`(["'\`])${escaped(other.name)}\\1`).test(source),
    );
  if (!['sub_agent', 'skill', 'command'].includes(kind) || path.posix.extname(file) === '.yaml') return [];
  const given = frontMatterByLine(file, source);
  const lists = (key: string, name: string) =>
    String(given[key] ?? '')
      .split(/[^\w.-]+/)
      .includes(name);
  return members.filter(({ kind: other, name }) => {
    if (other === 'mcp_server')
      return kind === 'sub_agent' && (lists('mcpServers', name) || String(given.tools).includes(`mcp__${name}__`));
    return kind === 'sub_agent'
      ? other === 'skill' && lists('skills', name)
      : other === 'sub_agent' && lists('agent', name);
  });
}
