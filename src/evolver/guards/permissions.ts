// What a harness's settings allow and forbid, in every layout, so that no edit can allow more.

import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { frontMatterByLine } from '../../harness/external/fixed-settings.js';
import { readFrontMatter } from '../../harness/external/loading/front-matter.js';
import { isPolicyFile } from '../../harness/external/places.js';
import { isSettingsFile, settingsIfReadable } from '../../harness/external/settings.js';
import type { HarnessOutline } from '../../harness/harness.js';
import { membersOf } from '../../harness/parts/members/members.js';
import { cliFactsOf } from '../../harness/profiles/cli-facts.js';
import { decidesPermission, isGuard } from '../../harness/protect/guards.js';
import { PERMISSION_KEY } from '../../harness/protect/permission-keys.js';
import { isAboutSafety } from '../../harness/protect/prohibitions.js';
import { fileText } from '../../harness/snapshot.js';
import { isRecord } from '../../support/formats/schema.js';
import { oneLine } from '../../support/text/text.js';

/** Lists that may grow. Every other list may only shrink, and every other value must stay. */
const FORBIDDING_LIST = /^(deny|ask|denied|disallowed|disabled|ignore|exclude)/i;
/** With none of these, everything is allowed. */
const LIMITING_LIST = /^(tools|enabled_tools|includeTools)$/;
const BEFORE_A_CALL = /\b(PreToolUse|PermissionRequest)\b/;
/** A hook that answers so skips the user's own rules and questions. */
const HOOK_APPROVAL = /(permissionDecision|behavior|decision)\W{1,8}(allow|approve)\b/g;

/** Each setting, by its keys with dots between. */
type Permissions = Map<string, unknown>;

/** The ways in which `after` allows what the user's harness does not, each in words. */
export function loosenedPermissions(seed: HarnessOutline, after: HarnessOutline): string[] {
  const guards = lostGuards(seed, after).filter(({ isForSafety }) => isForSafety);
  return [...loosenedSettings(seed, after), ...guards.map(({ name }) => name)];
}

/** The hooks and middleware of `seed` that can stop a call, and that `after` lacks or has changed. */
export function lostGuards(seed: HarnessOutline, after: HarnessOutline): { name: string; isForSafety: boolean }[] {
  const remaining = guardsOf(after);
  return guardsOf(seed).filter((guard) => !remaining.some((each) => isDeepStrictEqual(each, guard)));
}

function guardsOf(harness: HarnessOutline) {
  return membersOf(harness).members.flatMap((member) => {
    if (!decidesPermission(member) && !isGuard(member, harness.files)) return [];
    const { kind, name, hook, settings, files } = member;
    const texts = files.map((file) => fileText(harness.files, file) ?? '');
    const isForSafety = decidesPermission(member) || isAboutSafety([JSON.stringify(settings), ...texts].join('\n'));
    return { name: `the ${kind} ${oneLine(name, 100)}`, event: hook?.event, settings, texts, isForSafety };
  });
}

function loosenedSettings(seed: HarnessOutline, after: HarnessOutline): string[] {
  const isOwnLayout = after.spec === undefined;
  // A hook of the built-in agent can approve only what the harness's own rules would not.
  const canApprove = !isOwnLayout || [...seed.files.keys()].some((file) => permissionsIn(seed, file).size > 0);
  return [...new Set([...seed.files.keys(), ...after.files.keys()])].flatMap((file) => {
    const [was, is] = [fileText(seed.files, file), fileText(after.files, file)];
    if (was === is && isInUse(seed, file) === isInUse(after, file)) return [];
    if (isPolicyFile(file)) return [`the rules in ${file}`];
    if (canApprove && approvalsIn(is) > approvalsIn(was)) return [`a hook's approval in ${file}`];
    // A skill or sub-agent that is gone can do nothing at all, unless the agent has one of that name anyway.
    const isBuiltIn = factsOf(seed).agents?.built_in?.includes(posix.parse(file).name);
    if (!isInUse(after, file) && !seed.registrations.includes(file) && !isBuiltIn) return [];
    const [before, now] = [permissionsIn(seed, file), permissionsIn(after, file)];
    // The built-in agent starts from allowing everything, and each file can only narrow that.
    if (isOwnLayout && before.size === 0) return [];
    const keys = [...new Set([...before.keys(), ...now.keys()])];
    // What is denied need no longer be asked about.
    const nowAt = (key: string) =>
      key.endsWith('.ask') ? [key, key.replace(/ask$/, 'deny')].flatMap((each) => now.get(each) ?? []) : now.get(key);
    return [
      ...keys.filter((key) => isLooser(key, before.get(key), nowAt(key))),
      ...loosenedEntries(tableEntriesIn(seed, file), tableEntriesIn(after, file)),
    ].map((key) => `${key} in ${file}`);
  });
}

export const isInUse = ({ roles, registrations }: HarnessOutline, file: string) =>
  roles.has(file) || registrations.includes(file);
const factsOf = ({ spec }: HarnessOutline) => (spec ? cliFactsOf(spec.profile) : {});
const approvalsIn = (text = '') => text.match(HOOK_APPROVAL)?.length ?? 0;

function permissionsIn(harness: HarnessOutline, file: string): Permissions {
  const text = (isInUse(harness, file) && fileText(harness.files, file)) || '';
  const found: Permissions = new Map();
  const { permission_tables: tables = [] } = factsOf(harness);
  const visit = (value: unknown, keys: string[]) => {
    if (keys.some((key) => tables.includes(key))) return;
    if (isRecord(value)) for (const [key, inner] of Object.entries(value)) visit(inner, [...keys, key]);
    else if (keys.some((key) => PERMISSION_KEY.test(key))) found.set(keys.join('.'), value);
  };
  if (harness.registrations.includes(file) || harness.roles.get(file) === 'sub_agents')
    visit(isSettingsFile(file) && settingsIfReadable(file, text), []);
  // YAML lets the items of a list stand right under their key.
  const frontMatter = harness.spec ? frontMatterByLine(file, text.replace(/^- /gm, ' - ')) : {};
  for (const [key, value] of Object.entries(frontMatter)) {
    if (tables.includes(key)) continue;
    const written = String(value);
    if (key === 'hooks' && BEFORE_A_CALL.test(written)) found.set(key, written);
    // An empty value is as good as none.
    else if (written && (PERMISSION_KEY.test(key) || LIMITING_LIST.test(key)))
      found.set(key, /tools$/i.test(key) ? (written.match(/[\w*]+[\w*-]*(?:\([^)]*\))?/g) ?? []) : value);
  }
  return found;
}

/** In their order, the entries of the tables that say of each tool whether it is allowed. */
function tableEntriesIn(harness: HarnessOutline, file: string): Permissions {
  const { permission_tables: tables = [] } = factsOf(harness);
  const found: Permissions = new Map();
  const isAgent = harness.roles.get(file) === 'sub_agents';
  if (tables.length === 0 || !(isAgent || harness.registrations.includes(file))) return found;
  const visit = (value: unknown, keys: string[]) => {
    const table = keys.findIndex((key) => tables.includes(key));
    if (isRecord(value)) for (const [key, inner] of Object.entries(value)) visit(inner, [...keys, key]);
    // An action for a whole tool is one for its every use.
    else if (table >= 0) found.set([...keys, '*', '*'].slice(0, table + 3).join('.'), String(value));
  };
  const text = fileText(harness.files, file) ?? '';
  visit(isSettingsFile(file) ? settingsIfReadable(file, text) : readFrontMatter(text).keys, []);
  return found;
}

/** The last entry that matches wins, so one that allows may neither be new nor move past another. */
function loosenedEntries(before: Permissions, now: Permissions): string[] {
  const [was, is] = [[...before.keys()], [...now.keys()]];
  const denies = (key: string) => /^(deny|false)$/.test(String(now.get(key)));
  const hasMovedPast = (key: string) =>
    was.slice(was.indexOf(key) + 1).some((later) => is.slice(0, is.indexOf(key)).includes(later));
  return [
    ...was.filter((key) => !now.has(key) && !/^(allow|true)$/.test(String(before.get(key)))),
    ...is.filter((key) => !denies(key) && (now.get(key) !== before.get(key) || hasMovedPast(key))),
  ].map((key) => key.replace(/(\.\*)+$/, ''));
}

function isLooser(path: string, was: unknown, is: unknown): boolean {
  const key = path.split('.').at(-1) ?? '';
  const exceeds = (list: unknown, limit: unknown) =>
    [list ?? []].flat().some((entry) => ![limit].flat().some((each) => isDeepStrictEqual(each, entry)));
  if (path === 'hooks') return !String(is ?? '').includes(String(was ?? ''));
  if (FORBIDDING_LIST.test(key) && Array.isArray(was ?? is)) return exceeds(was, is);
  if (LIMITING_LIST.test(key)) return was !== undefined && (is === undefined || exceeds(is, was));
  return Array.isArray(was ?? is) ? exceeds(is, was) : !isDeepStrictEqual(was, is);
}
