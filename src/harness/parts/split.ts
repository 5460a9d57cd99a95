// Splits a harness into the parts that `ahe prune` measures, and builds it without any of them.

import path from 'node:path';
import { tokensIn } from '../../model/metering.js';
import { oneLine } from '../../support/text.js';
import { withoutLines } from '../../support/without-lines.js';
import type { Outline } from '../layout.js';
import { scriptsIn } from '../outside/mentions.js';
import { isProseFile } from '../protect.js';
import { textOf } from '../snapshot.js';
import { fixedRules, fixedTools, namedByProgram, permissionsOf } from './fixed.js';
import { idMaker, type PartKind } from './ids.js';
import { type Bundle, bundlesOf } from './links.js';
import type { Member } from './member.js';
import { membersOf } from './members.js';
import type { FixedPart, Part, SplitHarness } from './part.js';
import { passagesOf, type Rule, spansGoingWith } from './passages.js';
import { protectionOf } from './protection.js';
import { type Contents, harnessWithout } from './remove.js';
import { groupRules, headingText, sharedHeadings } from './sections.js';
import { filesGoingWith, isStartedByAnother } from './unused-files.js';

export type { FixedPart, Part, PartKind, Protection, SplitHarness } from './part.js';

const LONGEST_NAME = 80;

export function splitHarness(outline: Outline, { protect = [] }: { protect?: readonly string[] } = {}): SplitHarness {
  const found = membersOf(outline);
  const opened = namedByProgram(found.members, outline);
  const passages = passagesOf(outline, found, opened.map(({ file }) => file).filter(isProseFile), protect);
  const contents = { outline, passages, members: found.members };
  const maker = new PartMaker(contents, protect);

  const [keptRules, keptTools] = [fixedRules(passages, outline), fixedTools(found.members)];
  const rules = passages.flatMap((passage) => passage.rules).filter((rule) => !keptRules.has(rule));
  const members = found.members.filter(
    (each) => isMeasurable(each) && !opened.includes(each) && !keptTools.includes(each),
  );
  const bundles = bundlesOf(members, rules, outline.files);
  const pointers = new Set(bundles.flatMap((bundle) => bundle.pointers));
  const bundled = bundles.map((bundle) => maker.ofBundle(bundle));
  const single = new Map(rules.filter((rule) => !pointers.has(rule)).map((rule) => [rule, maker.ofRule(rule)]));
  const groups = groupRules([...single.keys()], bundles.length, (rule) => single.get(rule)?.protection);
  const parts = [
    ...groups.map((group) =>
      maker.ofSection(
        group,
        group.flatMap((rule) => single.get(rule) ?? []),
      ),
    ),
    ...bundled,
  ];
  const removable = new Map(maker.contentsById);

  const fixed: FixedPart[] = [
    ...permissionsOf(outline).map(({ file, name }) => ({
      ...maker.ofPermission(file, name),
      reason: 'it is a permission rule',
    })),
    ...[...keptRules].map(([rule, reason]) => ({ ...maker.ofRule(rule), reason })),
    ...keptTools.map((tool) => ({
      ...maker.ofBundle({ members: [tool], pointers: [] }),
      reason: 'the agent cannot work without it',
    })),
  ];
  return {
    parts,
    fixed,
    without(ids) {
      const gone = [...new Set(ids)].map((id) => {
        const held = removable.get(id);
        if (!held) throw new Error(`${id} is not a part that can be left out of this harness.`);
        return held;
      });
      return harnessWithout(
        contents,
        gone.flatMap((each) => each.rules),
        gone.flatMap((each) => each.members),
      );
    },
  };
}

/** A file among the sub-agents with no description is a note, which the agent passes over. */
function isMeasurable(member: Member): boolean {
  if (member.kind === 'sub_agent') return !!member.listing && !isStartedByAnother(member);
  return member.kind !== 'rules_file' && member.kind !== 'note';
}

class PartMaker {
  readonly contentsById = new Map<string, { rules: readonly Rule[]; members: readonly Member[] }>();
  readonly #idOf = idMaker();

  constructor(
    private readonly contents: Contents,
    private readonly protect: readonly string[],
  ) {}

  ofRule(rule: Rule): Part {
    const { passage, text, imports } = rule;
    const words = text.replace(/^\s*(?:[-*+•]|\d+[.)]|#+)\s+|^\s*(?:```|~~~).*\n/, '');
    const given = [text, ...imports.map((file) => textOf(this.contents.outline.files, file))].join('\n');
    return {
      ...this.#partOf(passage.isMemory ? 'memory' : 'rule', words, [rule], []),
      ...{ name: oneLine(words.replaceAll('**', ''), LONGEST_NAME), ...placeOf(rule) },
      tokensPerCall: passage.isInEveryCall ? tokensIn(given) : 0,
      members: passage.isInEveryCall ? [] : [passage.file],
    };
  }

  ofSection(rules: readonly Rule[], parts: Part[]): Part {
    const [first, rule] = [parts[0] as Part, rules[0] as Rule];
    if (parts.length === 1) return first;
    const { passage } = rule;
    const spans = spansGoingWith(passage, new Set(rules));
    const others = passage.lines.flatMap((line, start) =>
      line.trim() && !spans.some((span) => span.start <= start && start < span.end) ? { start, end: start + 1 } : [],
    );
    const text = withoutLines(passage.lines, others)
      .join('\n')
      .replace(/^\s*\n|\n\s*$/g, '');
    const name = sectionName(rules, first);
    const id = this.#idOf('section', name);
    this.contentsById.set(id, { rules, members: [] });
    const imported = parts.reduce((sum, part) => sum + part.tokensPerCall - tokensIn(part.text ?? ''), 0);
    return {
      ...{
        id,
        kind: 'section',
        name: oneLine(name, LONGEST_NAME),
        file: passage.file,
        text,
        rules: parts,
        members: first.members,
      },
      line: passage.span.start + (spans[0] ?? rule).start + 1,
      files: [...new Set(parts.flatMap(({ files }) => files))],
      tokensPerCall: passage.isInEveryCall ? tokensIn(text) + imported : 0,
      ...(first.protection && { protection: first.protection }),
    };
  }

  ofBundle({ members, pointers }: Bundle): Part {
    const { kind, file, text, hook } = members[0] as Member;
    const events = [...new Set(members.flatMap((member) => member.hook?.event ?? []))].join(', ');
    const names = [...new Set(members.map(shortNameOf))];
    const listed = [
      ...members.map(({ listing = '' }) => listing),
      ...pointers.flatMap((rule) => (rule.passage.isInEveryCall ? rule.text : [])),
    ];
    return {
      ...this.#partOf(kind as PartKind, names[0] ?? '', pointers, members),
      name: oneLine(hook ? `${events}: ${names.join(' + ')}` : names.join(' + '), LONGEST_NAME),
      file,
      ...(kind === 'memory' && { text }),
      tokensPerCall: tokensIn(listed.join('\n').trim()),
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

  #partOf(kind: PartKind, words: string, rules: readonly Rule[], members: readonly Member[]) {
    const { contents, protect } = this;
    const { files } = contents.outline;
    const id = this.#idOf(kind, words);
    this.contentsById.set(id, { rules, members });
    const deleted = filesGoingWith(contents, rules, members);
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

function placeOf({ passage, start, text }: Rule) {
  return { file: passage.file, line: passage.span.start + start + 1, text };
}

/** A hook goes by its script, if it has one. */
function shortNameOf({ name, hook, own, settings }: Member): string {
  if (!hook) return name.replace(/^ahe:/, '');
  const script = scriptsIn(name)[0] ?? own[0];
  const { prompt, url } = Object(settings);
  return script ? path.posix.basename(script) : name || String(prompt ?? url ?? hook.event);
}

function sectionName(rules: readonly Rule[], first: Part): string {
  const { passage, groups } = rules[0] as Rule;
  const shared = sharedHeadings(rules);
  const heading = shared.at(-1);
  const title =
    heading && !(shared.length === 1 && passage.rules.every((rule) => rule.groups[0] === heading))
      ? headingText(passage, heading)
      : passage.file;
  if (first.protection) return `${first.protection === 'prohibition' ? 'Prohibitions' : 'Protected rules'} in ${title}`;
  const beside = passage.rules.filter((rule) => !rule.protection && (!heading || rule.groups.includes(heading)));
  const last = rules.at(-1) as Rule;
  const [from, to] = [groups[shared.length], last.groups[shared.length]];
  if (beside.length > rules.length && from?.kind === 'heading' && to)
    return `${headingText(passage, from)} … ${headingText(passage, to)}`;
  const isWhole = !beside.some((rule) => !rules.includes(rule) && rule.groups.length === shared.length);
  return isWhole ? title : `${title}, lines ${first.line}-${passage.span.start + last.end}`;
}
