import { warnThrough } from '../../../support/events.js';
// A harness as `ahe prune` sees it, and what can be refused of a request by that alone.

import { canLoad } from '../../../agent/layouts.js';
import type { HarnessOutline, Layout } from '../../../harness/harness.js';
import type { Part, Protection, SplitHarness } from '../../../harness/parts/part.js';
import { splitHarness } from '../../../harness/parts/parts.js';
import { unmatchedProtectEntries } from '../../../harness/protect/protect.js';
import type { CommandContext } from '../../../run/context.js';
import type { Run } from '../../../run/run.js';
import { InputError } from '../../../support/errors.js';
import { displayPath } from '../../../support/files/files.js';
import { didYouMean, listSome, oneLine } from '../../../support/text/text.js';
import { partAndItsRules } from '../../../verdict/parts/units.js';
import type { PruneRequest } from './request.js';

export interface HarnessParts extends SplitHarness {
  layout: Layout;
  outline: HarnessOutline;
  /** By id, with the rules of each section. */
  all: ReadonlyMap<string, Part>;
  /** The same as `parts`, with the protection that they had when the run began. */
  originalParts: Part[];
}

/** What a plan and a result both say of a part. */
export interface PartFacts
  extends Pick<Part, 'id' | 'kind' | 'name' | 'file' | 'line' | 'files' | 'text' | 'pointers'> {
  tokens_per_call: number;
  /** Why it is never removed by default. */
  protection: Protection | null;
}

/** What every trial keeps, such as a permission rule. */
export type FixedFacts = PartFacts & { reason: string };

export function factsOf({ id, kind, name, file, line, files, text, pointers, ...part }: Part): PartFacts {
  const { tokensPerCall: tokens_per_call, protection = null } = part;
  return { id, kind, name, file, line, files, text, pointers, tokens_per_call, protection };
}

export function fixedFactsOf({ fixed }: HarnessParts): FixedFacts[] {
  return fixed.map((part) => ({ ...factsOf(part), reason: part.reason }));
}

/**
 * `protect` decides how rules are grouped into sections, and a run's trials go by those. So a run keeps the sections
 * that it began with, and only their protection follows ahe.yaml.
 */
export async function readParts(
  { config, emit }: Pick<CommandContext, 'config' | 'emit'>,
  { layout, outline, run }: Pick<HarnessParts, 'layout' | 'outline'> & { run?: Run },
  { remove = [] }: PruneRequest,
): Promise<HarnessParts> {
  const { protect = [], workspace } = config;
  const now = splitHarness(outline, { protect });
  const began = run?.state.pruning?.protect;
  const split = began ? splitHarness(outline, { protect: began }) : now;
  const current = byId(now.parts);
  const parts = split.parts.map((part) => protectedAs(current, part));
  const harness = { ...split, parts, originalParts: split.parts, layout, outline, all: byId(parts) };
  const warn = warnThrough(emit);
  const unmatched = unmatchedProtectEntries(outline.files, protect)
    .filter((entry) => !current.has(entry))
    .map((entry) => `"${oneLine(entry, 80)}"`);
  if (unmatched.length > 0)
    warn({
      code: 'protect_unmatched',
      message: `Under protect in ahe.yaml, nothing in the harness matches ${listSome(unmatched)}. Check the spelling.`,
    });
  if (parts.length === 0) {
    throw new InputError(
      `The harness in ${displayPath(workspace)} has no rule, skill, hook or other part that could be left out, ` +
        'so there is nothing to measure. Check --workspace and --agent.',
    );
  }
  for (const { id, file, protection } of remove.flatMap((id) => partAndItsRules(requireRemovable(harness, id))))
    if (protection === 'secret')
      warn({
        code: 'part_holds_secret',
        subject: id,
        message: `${id} holds a secret, which no manifest keeps. Copy it from ${file} if you need it.`,
      });
  if (remove.length === 0 || (await canLoad(layout, split.without(remove)))) return harness;
  throw new InputError(
    `Without ${listSome(remove)}, the harness does not load. Give --remove the parts that need it too.`,
  );
}

const byId = (parts: readonly Part[]) => new Map(parts.flatMap(partAndItsRules).map((part) => [part.id, part]));

function protectedAs(current: ReadonlyMap<string, Part>, part: Part): Part {
  const rules = part.rules?.map((rule) => protectedAs(current, rule));
  if (!rules) return { ...part, protection: (current.get(part.id) ?? part).protection };
  return { ...part, rules, protection: rules.every(({ protection }) => protection) ? rules[0]?.protection : undefined };
}

function requireRemovable({ all, fixed }: HarnessParts, id: string): Part {
  const part = all.get(id);
  const has = (kind: Protection) => part && partAndItsRules(part).some(({ protection }) => protection === kind);
  const reason = has('permission') ? 'it holds a permission rule' : fixed.find((each) => each.id === id)?.reason;
  if (reason) throw new InputError(`--remove names ${id}, which ahe never removes, as ${reason}. Edit it by hand.`);
  if (!part) {
    const hint = didYouMean(id, [...all.keys()]) ?? '`ahe prune --plan` lists the ids.';
    throw new InputError(`--remove names ${oneLine(id, 80)}, which is no part of the harness. ${hint}`);
  }
  if (!has('protect')) return part;
  throw new InputError(
    `--remove names ${id}, which holds what protect in ahe.yaml matches. To remove it, take that entry out first.`,
  );
}
