// Whether a change acted in a trial. One that never did is reverted, so every doubt gives `undefined`.

import { isDeepStrictEqual } from 'node:util';
import { isCodeFile } from '../../harness/external/mentions.js';
import type { HarnessOutline, Layout, LayoutSpec } from '../../harness/harness.js';
import type { ChangeSeries } from '../../harness/merge/subset.js';
import type { Member, Members } from '../../harness/parts/members/member.js';
import { membersOf } from '../../harness/parts/members/members.js';
import type { Part } from '../../harness/parts/part.js';
import { cliFactsOf, type TraceFacts } from '../../harness/profiles/cli-facts.js';
import { blocksActions } from '../../harness/protect/guards.js';
import { changedFiles, fileText, harnessId, type Snapshot } from '../../harness/snapshot.js';
import { inputFaultOf } from '../../support/errors.js';
import type { Trajectory } from '../../trace/trace.js';
import { builtInBlockCheck, builtInUsageCheck } from './built-in-agent.js';
import { TraceEvidence, type UsageCheck } from './evidence.js';
import { externalUsageCheck } from './external-agent.js';
import { hookUsageCheck } from './external-extensions.js';
import { phrasesOf } from './phrases.js';

export interface Trigger {
  /** What had to happen, such as "the skill `migrations` is read". */
  description: string;
  /** Any one of them shows that the change acted. */
  checks: UsageCheck[];
}

const CANNOT_TELL: UsageCheck = () => undefined;

/** By id, for the changes whose firing shows in traces. */
export async function triggersOf(layout: Layout, { base, changes }: ChangeSeries): Promise<Map<string, Trigger>> {
  const outlines = new Map<string, Promise<HarnessOutline>>();
  const outlineOf = async (files: Snapshot) => {
    const id = harnessId(files);
    const loading = outlines.get(id) ?? layout.load(files);
    outlines.set(id, loading);
    // A change made by hand may load only with a later one.
    return (await inputFaultOf(loading)) === undefined ? loading : undefined;
  };
  const triggers = new Map<string, Trigger>();
  for (const [index, { id, files, before = changes[index - 1]?.files ?? base }] of changes.entries()) {
    const [old, now] = [await outlineOf(before), await outlineOf(files)];
    const trigger = old && now && triggerOf(old, now);
    if (trigger) triggers.set(id, trigger);
  }
  return triggers;
}

/** Nothing, if traces cannot tell whether this change acted. */
export function triggerOf(before: HarnessOutline, after: HarnessOutline): Trigger | undefined {
  if (isCommand(before) || isCommand(after)) return undefined;
  const [old, now] = [membersOf(before), membersOf(after)];
  if (!keepsWhatAlwaysActs(old, now)) return undefined;
  if ([...before.roles.keys()].some((file) => !after.roles.has(file))) return undefined;

  const newlyUsed = [...after.roles.keys()].filter((file) => !before.roles.has(file));
  const edited = [...new Set([...changedFiles(before.files, after.files), ...newlyUsed])];
  const earlier = new Map(old.members.map((member) => [member.key, member]));
  const changed = now.members.filter(
    ({ key, files, settings }) =>
      !earlier.has(key) ||
      !isDeepStrictEqual(earlier.get(key)?.settings, settings) ||
      files.some((file) => edited.includes(file)),
  );
  if (changed.length === 0) return undefined;

  const isOfMember = (file: string) => !now.rules.includes(file) && changed.some(({ files }) => files.includes(file));
  const others = edited.filter(
    (file) => !isOfMember(file) && ![...before.registrations, ...after.registrations].includes(file),
  );
  const onlyPoints = (file: string) =>
    now.rules.includes(file) &&
    addsOnlyPointers(before.roles.has(file) ? fileText(before.files, file) : '', fileText(after.files, file), changed);
  if (!others.every(onlyPoints)) return undefined;

  // A pointer may be followed without the part that it names, and an edit may be what keeps a part from acting.
  const mayActUnseen = others.length > 0 || changed.some(({ key, decidesToAct }) => decidesToAct && earlier.has(key));
  return {
    description: [...new Set(changed.map(describeUse))].join(' or '),
    checks: [...changed.flatMap((member) => usageChecksOf(member, now, after)), ...(mayActUnseen ? [CANNOT_TELL] : [])],
  };
}

/** By id, for the parts whose use shows in traces, those within sections too. Rules in every prompt have none. */
export function triggersOfParts(outline: HarnessOutline, parts: readonly Part[]): Map<string, Trigger> {
  if (isCommand(outline)) return new Map();
  const all = membersOf(outline);
  const known = new Map<Member, UsageCheck[]>();
  const checksFor = (member: Member) => {
    const checks =
      known.get(member) ??
      (blocksActions(member, outline.files) ? [blockCheck(member, outline)] : usageChecksOf(member, all, outline));
    known.set(member, checks);
    return checks;
  };
  return new Map(
    parts
      .flatMap((part) => [part, ...(part.rules ?? [])])
      .flatMap(({ id, members: keys }) => {
        const members = all.members.filter(({ key }) => keys.includes(key));
        const description = [...new Set(members.map(describeUse))].join(' or ');
        const trigger: Trigger = { description, checks: members.flatMap(checksFor) };
        return members.length > 0 ? [[id, trigger] as const] : [];
      }),
  );
}

/** Nothing, if this trace cannot tell. */
export function hasFired({ checks }: Trigger, trajectory: Trajectory): boolean | undefined {
  const evidence = new TraceEvidence(trajectory);
  const answers = checks.map((check) => check(evidence));
  if (answers.includes(true)) return true;
  return answers.includes(undefined) || !evidence.isComplete ? undefined : false;
}

/** A command may do anything with its files. */
function isCommand({ spec }: HarnessOutline): boolean {
  return spec?.command !== undefined;
}

/** No setting differs, and each old member is still there, in its order, and offered as it was. */
function keepsWhatAlwaysActs(old: Members, now: Members): boolean {
  const keys = new Set(old.members.map(({ key }) => key));
  const offers = ({ members }: Members) =>
    members.filter(({ key }) => keys.has(key)).map(({ key, offer }) => [key, offer]);
  return isDeepStrictEqual([old.settings, offers(old)], [now.settings, offers(now)]);
}

/** Every old line stays, and each new one is a heading or names one of the members. */
function addsOnlyPointers(before = '', after = '', members: readonly Member[]): boolean {
  const linesOf = (text: string) => text.split('\n').filter((line) => line.trim());
  const wordsOf = (text: string) => ` ${text.match(/[\p{L}\p{N}_-]+/gu)?.join(' ')} `;
  const remaining = linesOf(before);
  for (const line of linesOf(after)) {
    if (line === remaining[0]) remaining.shift();
    else if (!line.startsWith('#') && !members.some(({ name }) => wordsOf(line).includes(wordsOf(name)))) return false;
  }
  return remaining.length === 0;
}

/** A guard that only ever let calls through has not been put to the test. */
function blockCheck(guard: Member, { spec, files }: HarnessOutline): UsageCheck {
  return spec ? hookUsageCheck(guard, files, traceFactsOf(spec), { onlyBlocks: true }) : builtInBlockCheck(guard);
}

function traceFactsOf({ profile }: LayoutSpec): TraceFacts {
  return cliFactsOf(profile).trace ?? {};
}

function describeUse({ kind, name, hook }: Member): string {
  return {
    tool: `the tool \`${name}\` is called`,
    mcp_server: `a tool of the MCP server \`${name}\` is called`,
    middleware: `the middleware \`${name}\` acts`,
    hook: `the \`${hook?.event}\` hook acts`,
    skill: `the skill \`${name}\` is read`,
    command: `the command \`${name}\` is read`,
    memory: `the memory topic \`${name}\` is read`,
    sub_agent: `the sub-agent \`${name}\` is used`,
    rules_file: `the rules in \`${name}\` are loaded`,
    note: `\`${name}\` is ${isCodeFile(name) ? 'run' : 'read'}`,
  }[kind];
}

function usageChecksOf(member: Member, { members }: Members, harness: HarnessOutline): UsageCheck[] {
  const { text, files, listing = '' } = member;
  const check = harness.spec
    ? externalUsageCheck(member, harness.files, traceFactsOf(harness.spec))
    : builtInUsageCheck(member, members);
  if (text === undefined) return [check];
  const others = [...harness.files.keys()].flatMap((file) =>
    files.includes(file) ? [] : (fileText(harness.files, file) ?? []),
  );
  // Its text may repeat its description, which is in every prompt.
  const phrases = phrasesOf(text, [...others, listing]);
  if (phrases.length > 0) return [check, (evidence) => evidence.shows(phrases)];
  const shared = phrasesOf(text, []);
  return [check, (evidence) => (shared.length === 0 || evidence.shows(shared) ? undefined : false)];
}
