// Whether a hook or middleware can stop an action. Nothing is run, so doubt counts as yes.

import { parseShellLine } from '../../support/formats/shell.js';
import { scriptsInCommand } from '../external/mentions.js';
import type { Member } from '../parts/members/member.js';
import { factOfEveryCli } from '../profiles/cli-facts.js';
import { fileText, type Snapshot } from '../snapshot.js';

const isBeforeAction = (event = '') =>
  ['PreToolUse', 'before_tool', ...factOfEveryCli('hooks_before_call')].includes(event);
const isBeforeWork = (event: string) =>
  ['UserPromptSubmit', 'ConfigChange', 'prompt', 'start', ...factOfEveryCli('hooks_before_work')].includes(event);
const BLOCKS =
  /\b(?:exit(?:_?code)?|return|SystemExit)\W{0,4}(?:2\b|\w*(?:block|deny))|["'](?:deny|block|ask)\\?["']|permissionDecision|\bcontinue\W{1,5}false\b/i;
const FORWARDS_EXIT_CODE = /\b(?:exit|exec) +["$]|\bexit\((?!\d?\))|\bexec /;
const ABOUT_LEAKS = /\b(?:secrets?|credentials?|redact\w*|gitleaks|trufflehog|injection)\b/i;
/** Programs that only report or record. */
const HARMLESS =
  /^(?:echo|printf|cat|jq|tee|date|true|touch|mkdir|sleep|logger|afplay|say|osascript|notify-send|exit [01]\b|git (?:status|log|diff|branch))/;

export function isGuard({ kind, hook, own, files: loaded }: Member, files: Snapshot): boolean {
  const source = loaded.map((file) => fileText(files, file)).join('\n');
  if (kind === 'middleware') return stopsCalls(source) || isGuardingPlugin(source);
  if (!hook) return false;
  const { event, command } = hook;
  const blocks = BLOCKS.test(`${command}\n${source}`);
  if (isBeforeWork(event)) return blocks;
  // After an action, a hook can only keep the agent working, or hold back what it would have seen.
  if (!isBeforeAction(event)) return ABOUT_LEAKS.test(`${command}\n${blocks ? source : ''}`);
  if (blocks || command === '' || FORWARDS_EXIT_CODE.test(source)) return true;
  if (own.length > 0) return scriptsInCommand(command).some((script) => !files.has(script));
  return !onlyReports(command);
}

/** Any shell syntax beyond a list of plain commands makes the hook a guard, as does a list inside a bare `$(...)`. */
function onlyReports(line: string): boolean {
  const { commands, isPlainList } = parseShellLine(line);
  const hidesList = (text: string) => /(?:[$<>]\(|`).*[;&|\n]/s.test(text.replace(/"[^"]*"|'[^']*'|[<>]&\d/g, ''));
  return (
    isPlainList &&
    commands.map(({ pos, end }) => line.slice(pos, end)).every((text) => HARMLESS.test(text) && !hidesList(text))
  );
}

/** A hook whose own text shows that it is there to block an action. */
export function blocksActions({ hook, files: loaded }: Member, files: Snapshot): boolean {
  const texts = [hook?.command, ...loaded.map((file) => fileText(files, file))];
  return isBeforeAction(hook?.event) && BLOCKS.test(texts.join('\n'));
}

export function decidesPermission({ hook }: Member): boolean {
  return hook?.event === 'PermissionRequest';
}

/** A plugin of an agent CLI stops a call by throwing. */
function isGuardingPlugin(source: string): boolean {
  const hasHook = factOfEveryCli('hooks_before_call').some((event) => source.includes(event));
  if (hasHook && /\b(throw|deny|reject)\b/.test(source)) return true;
  return /\.execute\.after\b/.test(source) && ABOUT_LEAKS.test(source);
}

/** It may answer a call without making it, or drop calls from a reply. */
function stopsCalls(source: string): boolean {
  if (/toolCalls(?:\s*\.filter\(|:\s*\[\])/.test(source) && /\breply\s*:/.test(source)) return true;
  const at = source.indexOf('wrapToolCall');
  if (at < 0) return false;
  const body = source.slice(at);
  const next = /^[^(]*\([^,)]*,\s*(\w+)/.exec(body)?.[1] ?? 'next';
  // Up to the first line that makes the call whatever happened above it.
  const always = new RegExp(
    `^\\s*(?:(?:const|let|var) [^=]+= |return )?(?:await )?${next}\\(.*$|\\bawait ${next}\\(`,
    'gm',
  );
  const made = [...body.matchAll(always)].find(
    ({ index }) => !/(?:\bif\b.*|[?:])\s*$/.test(body.slice(0, index).trimEnd().split('\n').at(-1) ?? ''),
  );
  const before = body.slice(0, made?.index).replace(new RegExp(`\\breturn (?:await )?${next}\\(`, 'g'), '');
  return /\bcontent\s*[:,}]|\bthrow\b|\breturn (?!\s*$)/.test(before) || /isError:\s*true/.test(body);
}
