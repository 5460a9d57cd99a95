// The prose of a harness that is split into rules: its rules files, its memory's index, and prompts within settings.

import path from 'node:path';
import { agentRulesNamedIn, isInAgentFolder, rulesImportsIn } from '../../external/mentions.js';
import { readsImports } from '../../external/places.js';
import type { HarnessOutline } from '../../harness.js';
import { splitFrontMatter } from '../../load/skill.js';
import { isInFolders } from '../../paths.js';
import { cliFactsOf } from '../../profiles/cli-facts.js';
import { isProseFile, type ProtectedLine, protectedLines } from '../../protect/protect.js';
import { PLACEHOLDER } from '../../secrets/find.js';
import { fileText } from '../../snapshot.js';
import type { Members } from '../members/member.js';
import { type Block, blocksOf, type GroupBlock, isGroup, ruleBlocksIn } from './blocks.js';
import { isBlank, type LineSpan } from './tokens.js';

export interface Passage {
  file: string;
  /** The file's lines that it takes up. Its blocks count from the first of them. */
  span: LineSpan;
  lines: string[];
  blocks: Block[];
  rules: PassageRule[];
  protections: ReadonlyMap<number, ProtectedLine['protection']>;
  isMemory: boolean;
  isInEveryCall: boolean;
  /** It is a value in a settings file. */
  isEmbedded: boolean;
}

export interface PassageRule extends LineSpan {
  passage: Passage;
  text: string;
  /** The headings and lead-ins that it stands under, outermost first. */
  groups: GroupBlock[];
  protection?: ProtectedLine['protection'];
  /** The files of the harness that it brings in. */
  imports: string[];
}

/** These are written for people. A rule that imports one may go, but the file is not the agent's to thin out. */
const PROJECT_DOCUMENT =
  /(^|\/)(readme|contributing|change(log|s)|licen[sc]e|security|code_of_conduct|requirements)[^/]*$/i;
const PROMPT_KEY = '(?:system_prompt|(?:developer_)?instructions|(?:system|instance)_template|prompt|rules)';
const YAML_PROMPT = new RegExp(`^( *)${PROMPT_KEY}: *[|>][+-]? *$`);
const TOML_PROMPT = new RegExp(`^ *${PROMPT_KEY} *= *("""|''') *$`);

/** As Jinja, Python's `format`, a shell and `sed` have them. */
export const TEMPLATE_VARIABLE =
  /\{\{.*?\}\}|\{%|\{[A-Za-z_]+\}|\$(?:AHE_)?(?:TASK|INSTRUCTION|PROMPT)\b|\b__[A-Z_]+__\b/;

export function splitFileLines(text: string): string[] {
  return text === '' ? [] : text.replace(/\n$/, '').split('\n');
}

/** `named` are the skills and sub-agents that a command's program opens by name, so that their files must stay. */
export function passagesOf(
  outline: HarnessOutline,
  members: Members,
  named: readonly string[],
  protect: readonly string[],
): Passage[] {
  const { files, roles, registrations, spec } = outline;
  const ofKind = (kind: string) => members.members.flatMap((member) => (member.kind === kind ? member.file : []));
  const onDemand = [
    ...ofKind('rules_file'),
    ...ofKind('note').filter((file) => /(^|\/)AGENTS\.md$/.test(file)),
    ...named,
  ];
  const isForPeople = (file: string) => spec && PROJECT_DOCUMENT.test(file) && !isInAgentFolder(file);
  const whole = [...new Set([...members.rules, ...onDemand])].filter(
    (file) => files.has(file) && !isForPeople(file) && !isNotChosen(file, outline) && (!spec || isProseFile(file)),
  );
  const settings = spec?.command === undefined ? registrations : [...registrations, ...roles.keys()];
  const read = (file: string, all: readonly string[], span: LineSpan, isEmbedded: boolean): Passage => {
    const written = all.slice(span.start, span.end);
    const indent = isEmbedded ? (written.find((line) => !isBlank(line))?.search(/\S/) ?? 0) : 0;
    const lines = written.map((line) => line.slice(Math.min(indent, line.search(/\S|$/))));
    const found = protectedLines(file, lines.join('\n'), protect, true);
    const passage: Passage = {
      ...{ file, span, lines, blocks: blocksOf(lines), rules: [], isEmbedded },
      protections: new Map(found.map(({ number, protection }) => [number - 1, protection])),
      isMemory: roles.get(file) === 'long_term_memory',
      isInEveryCall: !onDemand.includes(file) || named.includes(file),
    };
    const importsOf = (text: string) =>
      spec && readsImports(spec)
        ? [
            ...rulesImportsIn(file, text),
            ...agentRulesNamedIn(file, text).filter((each) => roles.get(each) === 'skills'),
          ]
        : [];
    passage.rules = rulesOf(passage, passage.blocks, [], (text) =>
      [...new Set(importsOf(text))].filter((each) => each !== file && files.has(each)),
    );
    return passage;
  };
  return [...new Set([...whole, ...settings])].flatMap((file) => {
    const lines = splitFileLines(fileText(files, file) ?? '');
    if (whole.includes(file)) return read(file, lines, { start: 0, end: lines.length }, false);
    return promptsIn(file, lines).map((span) => read(file, lines, span, true));
  });
}

function rulesOf(
  passage: Passage,
  blocks: readonly Block[],
  groups: GroupBlock[],
  importsOf: (text: string) => string[],
): PassageRule[] {
  return blocks.flatMap((block): PassageRule[] => {
    if (isGroup(block)) return rulesOf(passage, block.children, [...groups, block], importsOf);
    if (block.kind !== 'rule') return [];
    const { start, end } = block;
    const text = passage.lines.slice(start, end).join('\n');
    return [
      { passage, start, end, text, groups, protection: passage.protections.get(start), imports: importsOf(text) },
    ];
  });
}

/** Such as an output style that the settings do not choose. */
function isNotChosen(file: string, { files, wiring, spec }: HarnessOutline): boolean {
  const choice = spec && cliFactsOf(spec.profile).chosen_rules;
  if (!choice || !isInFolders([choice.dir], file)) return false;
  const chosen = String(Object(wiring.system_rules)[`${choice.key} in ${choice.file}`]).toLowerCase();
  const names = [path.posix.parse(file).name, splitFrontMatter(fileText(files, file) ?? '').name];
  return !names.some((name) => name.toLowerCase() === chosen);
}

/** The lines of each prompt that is written as a block. */
function promptsIn(file: string, lines: readonly string[]): LineSpan[] {
  const pattern = /\.ya?ml$/.test(file) ? YAML_PROMPT : file.endsWith('.toml') ? TOML_PROMPT : undefined;
  const spans: LineSpan[] = [];
  for (const [at, line] of lines.entries()) {
    const mark = pattern?.exec(line)?.[1];
    if (mark === undefined || at < (spans.at(-1)?.end ?? 0)) continue;
    const isPast = (each: string) =>
      pattern === TOML_PROMPT ? each.includes(mark) : !isBlank(each) && each.search(/\S/) <= mark.length;
    const past = lines.findIndex((each, index) => index > at && isPast(each));
    const end = lines.slice(0, past < 0 ? undefined : past).findLastIndex((each) => !isBlank(each)) + 1;
    if (end > at + 1) spans.push({ start: at + 1, end });
  }
  return spans;
}

/** The lines that go with these rules: their own, and each heading or divider that would be left with nothing. */
export function spansRemovedWith({ lines, blocks, protections }: Passage, gone: ReadonlySet<PassageRule>): LineSpan[] {
  const starts = new Set([...gone].flatMap((rule) => (rule.passage.blocks === blocks ? rule.start : [])));
  const isEmptied = (some: readonly Block[]) => {
    const rules = ruleBlocksIn(some);
    return rules.length > 0 && rules.every(({ start }) => starts.has(start));
  };
  const mustStay = (block: Block): boolean => {
    if (!isGroup(block)) return false;
    const head = lines.slice(block.start, block.bodyStart).join('\n');
    const isProtected =
      protections.has(block.start) && !ruleBlocksIn([block]).some(({ start }) => protections.has(start));
    const isNeeded =
      TEMPLATE_VARIABLE.test(head) || head.search(PLACEHOLDER) >= 0 || rulesImportsIn('', head).length > 0;
    return isProtected || isNeeded || block.children.some(mustStay);
  };
  // A comment may be one of a pair of markers, between which a tool writes.
  const allOf = (block: Block): LineSpan[] => {
    if (!isGroup(block)) return block.kind === 'comment' ? [] : [block];
    const closing = block.kind === 'tag' ? [{ start: block.end - 1, end: block.end }] : [];
    return [{ start: block.start, end: block.bodyStart }, ...block.children.flatMap(allOf), ...closing];
  };
  const among = (siblings: readonly Block[]): LineSpan[] =>
    siblings.flatMap((block, at) => {
      if (block.kind === 'divider') {
        const above = siblings.slice(0, at);
        return isEmptied(above.slice(above.findLastIndex(({ kind }) => kind === 'divider') + 1)) ? [block] : [];
      }
      if (isEmptied([block]) && !mustStay(block)) return allOf(block);
      return isGroup(block) ? among(block.children) : [];
    });
  return among(blocks);
}
