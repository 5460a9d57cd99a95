// Splits a harness into the parts that `ahe prune` measures, and builds it without any of them.

import type { HarnessOutline } from '../harness.js';
import { isProseFile } from '../protect/protect.js';
import { fixedRules, fixedTools, namedByProgram, permissionsOf } from './fixed.js';
import { memberGroupsOf } from './member-groups.js';
import type { Member } from './members/member.js';
import { membersOf } from './members/members.js';
import type { FixedPart, SplitHarness } from './part.js';
import { PartMaker } from './part-maker.js';
import { harnessWithout } from './remove.js';
import { passagesOf } from './rules/rules.js';
import { groupRules } from './rules/sections.js';
import { isStartedByAnother } from './unused-files.js';

export function splitHarness(
  outline: HarnessOutline,
  { protect = [] }: { protect?: readonly string[] } = {},
): SplitHarness {
  const found = membersOf(outline);
  const opened = namedByProgram(found.members, outline);
  const passages = passagesOf(outline, found, opened.map(({ file }) => file).filter(isProseFile), protect);
  const contents = { outline, passages, members: found.members };
  const maker = new PartMaker(contents, protect);

  const [keptRules, keptTools] = [fixedRules(passages, outline), outline.spec ? [] : fixedTools(found.members)];
  const rules = passages.flatMap((passage) => passage.rules).filter((rule) => !keptRules.has(rule));
  const members = found.members.filter(
    (each) => isMeasurable(each) && !opened.includes(each) && !keptTools.includes(each),
  );
  const bundles = memberGroupsOf(members, rules, outline.files);
  const pointers = new Set(bundles.flatMap((bundle) => bundle.pointers));
  const bundled = bundles.map((bundle) => maker.ofMemberGroup(bundle));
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
      ...maker.ofMemberGroup({ members: [tool], pointers: [] }),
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
  if (member.isForPeople) return false;
  if (member.kind === 'sub_agent') return !!member.listing && !isStartedByAnother(member);
  return member.kind !== 'rules_file' && member.kind !== 'note';
}
