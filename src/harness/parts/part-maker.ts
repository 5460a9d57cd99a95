import path from 'node:path';
import { estimateTextTokens } from '../../model/usage/usage.js';
import { oneLine } from '../../support/text/text.js';
import { withoutLines } from '../../support/text/without-lines.js';
import { scriptsInCommand } from '../external/mentions.js';
import { fileText } from '../snapshot.js';
import { idMaker, type PartKind } from './ids.js';
import type { MemberGroup } from './member-groups.js';
import type { Member } from './members/member.js';
import type { HarnessContents, Part } from './part.js';
import { protectionOf } from './protection.js';
import type { GroupBlock } from './rules/blocks.js';
import { type PassageRule, spansRemovedWith } from './rules/rules.js';
import { headingText, sharedHeadings } from './rules/sections.js';
import { filesRemovedWith } from './unused-files.js';

const MAX_NAME_LENGTH = 80;

/** Describes the rules and members of one harness as parts, and remembers what each part holds. */
export class PartMaker {
  readonly contentsById = new Map<string, { rules: readonly PassageRule[]; members: readonly Member[] }>();
  readonly #unprotected = new Set<PassageRule>();
  readonly #idOf = idMaker();

  constructor(
    private readonly contents: HarnessContents,
    private readonly protect: readonly string[],
  ) {}

  ofRule(rule: PassageRule): Part {
    const { passage, text, imports } = rule;
    const words = text.replace(/^\s*(?:[-*+•]|\d+[.)]|#+)\s+|^\s*(?:```|~~~).*\n/, '');
    const given = [text, ...imports.map((file) => fileText(this.contents.outline.files, file))].join('\n');
    const part = this.#partOf(passage.isMemory ? 'memory' : 'rule', words, [rule], []);
    if (!part.protection) this.#unprotected.add(rule);
    return {
      ...part,
      ...{ name: oneLine(words.replaceAll('**', ''), MAX_NAME_LENGTH), ...placeOf(rule) },
      tokensPerCall: passage.isInEveryCall ? estimateTextTokens(given) : 0,
      heading: `${passage.file}:${passage.span.start + (rule.groups.at(-1)?.start ?? -1)}`,
      members: passage.isInEveryCall ? [] : [passage.file],
    };
  }

  ofSection(rules: readonly PassageRule[], parts: Part[]): Part {
    const [first, rule] = [parts[0] as Part, rules[0] as PassageRule];
    if (parts.length === 1) return first;
    const { passage } = rule;
    const spans = spansRemovedWith(passage, new Set(rules));
    const others = passage.lines.flatMap((line, start) =>
      line.trim() && !spans.some((span) => span.start <= start && start < span.end) ? { start, end: start + 1 } : [],
    );
    const text = withoutLines(passage.lines, others)
      .join('\n')
      .replace(/^\s*\n|\n\s*$/g, '');
    const name = sectionName(rules, first, this.#unprotected);
    const id = this.#idOf('section', name);
    const protection = this.protect.includes(id) ? 'protect' : first.protection;
    if (protection) for (const part of parts) part.protection = protection;
    this.contentsById.set(id, { rules, members: [] });
    const imported = parts.reduce((sum, part) => sum + part.tokensPerCall - estimateTextTokens(part.text ?? ''), 0);
    return {
      ...{
        id,
        kind: 'section',
        name: oneLine(name, MAX_NAME_LENGTH),
        file: passage.file,
        text,
        rules: parts,
        members: first.members,
      },
      line: passage.span.start + (spans[0] ?? rule).start + 1,
      files: [...new Set(parts.flatMap(({ files }) => files))],
      tokensPerCall: passage.isInEveryCall ? estimateTextTokens(text) + imported : 0,
      ...(protection && { protection }),
    };
  }

  ofMemberGroup({ members, pointers }: MemberGroup): Part {
    const { kind, file, text, hook } = members[0] as Member;
    const events = [...new Set(members.flatMap((member) => member.hook?.event ?? []))].join(', ');
    const names = [...new Set(members.map(shortNameOf))];
    const listed = [
      ...members.map(({ listing = '' }) => listing),
      ...pointers.flatMap((rule) => (rule.passage.isInEveryCall ? rule.text : [])),
    ];
    return {
      ...this.#partOf(kind as PartKind, names[0] ?? '', pointers, members),
      name: oneLine(hook ? `${events}: ${names.join(' + ')}` : names.join(' + '), MAX_NAME_LENGTH),
      file,
      ...(kind === 'memory' && { text }),
      tokensPerCall: estimateTextTokens(listed.join('\n').trim()),
      ...(pointers.length > 0 && { pointers: pointers.map(placeOf) }),
      members: members.map(({ key }) => key),
    };
  }

  ofPermission(file: string, name: string): Part {
    const id = this.#idOf('permission', name);
    return {
      id,
      kind: 'permission',
      name: oneLine(name),
      file,
      files: [file],
      tokensPerCall: 0,
      protection: 'permission',
      members: [],
    };
  }

  #partOf(kind: PartKind, words: string, rules: readonly PassageRule[], members: readonly Member[]) {
    const { contents, protect } = this;
    const { files } = contents.outline;
    const id = this.#idOf(kind, words);
    this.contentsById.set(id, { rules, members });
    const deleted = filesRemovedWith(contents, rules, members);
    const lost = [...deleted, ...rules.flatMap(({ imports }) => imports)];
    const protection = protect.includes(id) ? 'protect' : protectionOf({ rules, members, files: lost }, files, protect);
    const edited = [
      ...rules.map(({ passage }) => passage.file),
      ...members.flatMap(({ entries = [] }) => entries.map(({ file }) => file)),
    ];
    const touched = [...new Set([...deleted, ...edited])].filter((file) => files.has(file));
    return { id, kind, files: touched.sort(), ...(protection && { protection }) };
  }
}

function placeOf({ passage, start, text }: PassageRule) {
  return { file: passage.file, line: passage.span.start + start + 1, text };
}

/** A hook goes by its script, if it has one. */
function shortNameOf({ name, hook, own, settings }: Member): string {
  if (!hook) return name.replace(/^ahe:/, '');
  const script = scriptsInCommand(name)[0] ?? own[0];
  const { prompt, url } = Object(settings);
  return script ? path.posix.basename(script) : name || String(prompt ?? url ?? hook.event);
}

/** By its heading, or by where it lies if it is only some of what stands under that. */
function sectionName(rules: readonly PassageRule[], first: Part, unprotected: ReadonlySet<PassageRule>): string {
  const [{ passage, groups }, last] = [rules[0] as PassageRule, rules.at(-1) as PassageRule];
  if (first.protection)
    return `${first.protection === 'prohibition' ? 'Prohibitions' : 'Protected rules'} in ${passage.file}`;
  const shared = sharedHeadings(rules).filter(({ kind }, at, all) => kind !== 'lead_in' || !isWhole(all.slice(0, at)));
  const heading = shared.at(-1);
  const isTitle = shared.length === 1 && passage.rules.every((rule) => rule.groups[0] === heading);
  const title = heading && !isTitle ? headingText(passage, heading) : passage.file;
  if (isWhole(shared)) return title;
  const [from, to] = [groups[shared.length], last.groups[shared.length]];
  if (from?.kind === 'heading' && to?.kind === 'heading')
    return `${headingText(passage, from)} … ${headingText(passage, to)}`;
  return `${title}, lines ${first.line}-${passage.span.start + last.end}`;

  function isWhole(headings: readonly GroupBlock[]): boolean {
    const isUnder = (rule: PassageRule) => headings.every((each) => rule.groups.includes(each));
    return passage.rules.every((rule) => !isUnder(rule) || !unprotected.has(rule) || rules.includes(rule));
  }
}
