// What the Evolve Agent's edits may not do. Each guard throws a `ToolError`, which the agent reads and can act on.

import { isDeepStrictEqual } from 'node:util';
import { ToolError } from '../../agent/tools/tools.js';
import { COMPONENTS, type Component } from '../../harness/components.js';
import { isInAgentFolder } from '../../harness/external/mentions.js';
import type { CheckoutShare, HarnessOutline } from '../../harness/harness.js';
import type { Change } from '../../harness/manifest/manifest.js';
import { changedFiles } from '../../harness/snapshot.js';
import { listSome } from '../../support/text/text.js';
import { refuseLoosening, type SeedHarness } from './corrections.js';
import { refuseVerifierPaths } from './verifier-paths.js';

const MAX_COMPONENTS = 2;

export interface ProposedEdit {
  before: HarnessOutline;
  after: HarnessOutline;
  checkouts: CheckoutShare;
  /** Those of the scripts that `after` runs and lacks which the user's project has. */
  projectScripts?: readonly string[];
}

/** Refuses an edit that must not even be tried. */
export function refuseUnsafeEdit(edit: ProposedEdit, seed: SeedHarness): void {
  refuseVerifierPaths(edit.before.files, edit.after.files);
  refuseFixedSettings(edit);
  refuseLoosening(seed, edit.before, edit.after);
}

/** Refuses an edit that breaks a rule of the method. Otherwise returns what its manifest entry says of its files. */
export function reviewEdit(edit: ProposedEdit, declared: Component): Pick<Change, 'subtype' | 'file_path' | 'files'> {
  const { before, after } = edit;
  const files = changedFiles(before.files, after.files);
  refuseNewFaults(edit);
  refuseHiddenRules(edit);
  refuseUnreadSubfolders(edit, files);
  const components = componentsOfFiles(edit, files, declared);
  checkComponents([...new Set([...components.values(), ...componentsRewired(edit)])], declared);
  const main = files.find((file) => components.get(file) === declared);
  const registration = after.registrations.find((file) => files.includes(file));
  if (!main) return { subtype: 'register', file_path: registration ?? files[0] ?? '', files };
  const subtype = !before.files.has(main) ? 'create' : after.files.has(main) ? 'update' : 'delete';
  return { subtype, file_path: main, files };
}

function refuseFixedSettings({ before, after }: ProposedEdit): void {
  const settings = Object.keys({ ...before.fixed, ...after.fixed });
  const changed = settings.filter((setting) => !isDeepStrictEqual(before.fixed[setting], after.fixed[setting]));
  if (changed.length === 0) return;
  throw new ToolError(
    `These edits change ${listSome(changed)}. A harness may not set the model, its effort, its server, its key or the environment, or hide the seed's rules. Undo that.`,
  );
}

function refuseNewFaults({ before, after, checkouts, projectScripts = [] }: ProposedEdit): void {
  const isInProject = (fault: string) => {
    const script = after.scriptOfFault?.get(fault);
    // A checkout may have a script that the project has since lost, or that its install makes.
    return script && (projectScripts.includes(script) || (checkouts === 'all' && !isInAgentFolder(script)));
  };
  const fault = after.toleratedFaults.find((each) => !before.toleratedFaults.includes(each) && !isInProject(each));
  if (fault) throw new ToolError(fault);
}

/** A new CLAUDE.md or AGENTS.override.md is read in place of AGENTS.md, which is seldom what was meant. */
function refuseHiddenRules({ before, after }: ProposedEdit): void {
  const rulesOf = ({ roles }: HarnessOutline) => [...roles.keys()].filter((file) => roles.get(file) === 'system_rules');
  const added = rulesOf(after).find((file) => !before.files.has(file));
  const hidden = rulesOf(before).find((file) => after.files.has(file) && !rulesOf(after).includes(file));
  if (added && hidden)
    throw new ToolError(`With ${added}, the agent no longer loads ${hidden}. Edit ${hidden} instead.`);
}

function refuseUnreadSubfolders({ after, checkouts }: ProposedEdit, changed: readonly string[]): void {
  const unread = changed.filter((file) => after.needsCheckout?.files.includes(file));
  if (checkouts !== 'none' || unread.length === 0) return;
  throw new ToolError(
    `No task is a checkout of the project, so the agent never reads ${listSome(unread)}. Undo that edit, and use the files at the top.`,
  );
}

/** By the use that the harness makes of each. One that it does not use is refused. */
function componentsOfFiles(
  { before, after }: ProposedEdit,
  changed: readonly string[],
  declared: Component,
): Map<string, Component> {
  const components = new Map<string, Component>();
  const idle: string[] = [];
  for (const file of changed) {
    const { roles, mixed, registrations } = after.files.has(file) ? after : before;
    const component = mixed.includes(file) ? declared : roles.get(file);
    if (component) components.set(file, component);
    else if (!registrations.includes(file)) idle.push(file);
  }
  if (idle.length === 0) return components;
  const fix = after.adviceOn(idle);
  throw new ToolError(
    `Nothing loads ${listSome(idle)}, so the agent would be no different. ${fix}, or undo that edit.`,
  );
}

function checkComponents(touched: readonly Component[], declared: Component): void {
  if (touched.length === 0) throw new ToolError('These edits change nothing that the agent is given.');
  if (touched.length > MAX_COMPONENTS) {
    throw new ToolError(
      `One change touches at most ${MAX_COMPONENTS} components, and these edits touch ${touched.join(', ')}. ` +
        'Call discard_edits, then make and record one change at a time.',
    );
  }
  if (!touched.includes(declared)) throw new ToolError(`These edits change ${touched.join(' and ')}, not ${declared}.`);
}

function componentsRewired({ before, after }: ProposedEdit): Component[] {
  return COMPONENTS.filter((component) => !isDeepStrictEqual(before.wiring[component], after.wiring[component]));
}
