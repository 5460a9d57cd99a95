// Hooks whose matcher nothing would fit.

import { distance } from 'fastest-levenshtein';
import { CLI_NAMES } from '../../../config/agent-clis.js';
import { didYouMean, oneLine } from '../../../support/text/text.js';
import { cliFacts } from '../../profiles/cli-facts.js';
import type { HookFacts, LoadFault } from './loading.js';

const LIST_OF_NAMES = /^[\w\s,|-]+$/;
const NAMES_ONLY = "A matcher sees only the tool's name. Test the arguments in the hook.";

type MatcherFault = Pick<LoadFault, 'severity' | 'problem' | 'fix'>;

/** One name that matches is enough. `Edit|MultiEdit` still works, and serves older versions too. */
export function hookMatcherFault(
  matcher: string,
  event: string,
  facts: HookFacts,
  title: string,
): MatcherFault | undefined {
  const isOfTool = facts.tool_events.includes(event);
  const known = isOfTool ? facts.tools : facts.occasions?.[event];
  if (!known || /^\*?$/.test(matcher.trim())) return undefined;
  const subject = `the matcher ${JSON.stringify(oneLine(matcher, 80))}`;
  const problem = `${subject} matches no ${isOfTool ? 'tool' : `${event} event`} of ${title}, so its hooks never run`;
  const unmatched = (fix: string): MatcherFault => ({ severity: 'warning', problem, fix });
  const names = matcher.split(/[|,]/).map((name) => name.trim());
  const [first = ''] = names;
  const inItsPlace = (name: string) =>
    didYouMean(misspelledAs(name, known) ?? name, known) ?? `Name one such as ${known.slice(0, 3).join(', ')}.`;

  if (facts.matcher === 'names' && LIST_OF_NAMES.test(matcher)) {
    const prefix = facts.mcp_prefix ?? 'mcp_';
    const isMet = (name: string) =>
      known.includes(name) || (isOfTool && name.startsWith(prefix) && /.__./.test(name.slice(prefix.length)));
    if (!names.some(isMet))
      return unmatched(
        first.startsWith(prefix) ? `For all the tools of that server, write ${first}__.*` : inItsPlace(first),
      );
    const typo = names.find((name) => !isMet(name) && !names.includes(misspelledAs(name, known) ?? name));
    return typo ? { ...unmatched(inItsPlace(typo)), problem: `${typo} in ${subject} matches nothing` } : undefined;
  }
  let pattern: RegExp;
  try {
    // Rust's way to ignore case.
    pattern = new RegExp(matcher.replace(/^\(\?i\)/, ''), matcher.startsWith('(?i)') ? 'i' : '');
  } catch {
    const broken = `${subject} is not a regular expression, so its hooks never run`;
    return { severity: 'error', problem: broken, fix: isOfTool ? NAMES_ONLY : inItsPlace(first) };
  }
  if (known.some((name) => pattern.test(name)) || (isOfTool && mayMatchServer(matcher))) return undefined;
  return unmatched(
    isOfTool && !/^\^?\(?[\w|]+\)?\$?$/.test(matcher) ? NAMES_ONLY : inItsPlace(first.replace(/\W/g, '')),
  );
}

/** The name that this one differs from by its case, the order of its letters, or one letter. */
function misspelledAs(name: string, known: readonly string[]): string | undefined {
  const letters = (word: string) => [...word.toLowerCase()].sort().join('');
  return known.find((each) => letters(each) === letters(name) || (name.length > 3 && distance(each, name) === 1));
}

/** A server's tools may have any name, but `bash` was meant for a built-in one. */
function mayMatchServer(matcher: string): boolean {
  const builtIn = CLI_NAMES.flatMap((name) => cliFacts(name).loading?.hooks?.tools ?? []).map((each) =>
    each.toLowerCase(),
  );
  const isOpen = (part: string) => /^[a-z_.*+?^$()-]+$/.test(part) && !builtIn.includes(part.replace(/[$^()]/g, ''));
  return /mcp|__/i.test(matcher) || matcher.replaceAll('\\.', '/').split('|').some(isOpen);
}
