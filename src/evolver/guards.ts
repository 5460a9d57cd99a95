import { isDeepStrictEqual } from 'node:util';
import { Refusal } from '../agent/tools.js';
import { COMPONENTS, type Component } from '../harness/components.js';
import { addedLines } from '../harness/diff.js';
import type { Checkouts, Outline } from '../harness/layout.js';
import type { Change } from '../harness/manifest.js';
import { changedPaths } from '../harness/snapshot.js';
import { listSome, oneLine } from '../support/text.js';

const MOST_COMPONENTS = 2;
/** `./tests` and `src/tests` are a task's own, and may be named. */
const VERIFIER_PLACES =
  /(?:(?<![\w.*~)}\]-])|\.\.)\/(?:tests|solution)(?![\w?-]|\.\w)|logs\/+verifier|AHE_LOGS|\breward\.(?:txt|json)/;

export interface Edit {
  before: Outline;
  after: Outline;
  checkouts: Checkouts;
}

/** Refuses an edit that must not even be tried. */
export function refuseUnsafe(edit: Edit, seedRules: string): void {
  refuseLostRules(edit.after, seedRules);
  refuseVerifierPlaces(edit);
  refuseFixedSettings(edit);
}

/** Refuses an edit that breaks a rule of the method. Otherwise returns what its manifest entry says of its files. */
export function reviewEdit(edit: Edit, declared: Component): Pick<Change, 'subtype' | 'file_path' | 'files'> {
  const { before, after } = edit;
  const files = changedPaths(before.files, after.files);
  refuseNewFlaws(edit);
  refuseUnreadSubfolders(edit, files);
  const components = componentsOfFiles(edit, files, declared);
  checkComponents([...new Set([...components.values(), ...componentsRewired(edit)])], declared);
  const main = files.find((file) => components.get(file) === declared);
  const registration = after.registrations.find((file) => files.includes(file));
  if (!main) return { subtype: 'register', file_path: registration ?? files[0] ?? '', files };
  const subtype = !before.files.has(main) ? 'create' : after.files.has(main) ? 'update' : 'delete';
  return { subtype, file_path: main, files };
}

function refuseLostRules({ rules }: Outline, seedRules: string): void {
  const kept = oneLine(rules);
  const lost = seedRules.split('\n').find((line) => !kept.includes(oneLine(line)));
  if (lost === undefined) return;
  throw new Refusal(`The seed's system rules may be added to, but not deleted or reworded. Put back: ${lost}`);
}

function refuseVerifierPlaces({ before, after }: Edit): void {
  for (const { file, line, text } of addedLines(before.files, after.files)) {
    const place = VERIFIER_PLACES.exec(text)?.[0];
    if (!place) continue;
    throw new Refusal(
      `${file}:${line} names ${place}, which belongs to the verifier. A harness may not touch it. Remove or reword that.`,
    );
  }
}

function refuseFixedSettings({ before, after }: Edit): void {
  const settings = Object.keys({ ...before.fixed, ...after.fixed });
  const changed = settings.filter((setting) => !isDeepStrictEqual(before.fixed[setting], after.fixed[setting]));
  if (changed.length === 0) return;
  throw new Refusal(
    `These edits change ${listSome(changed)}. A harness may not set the model, its effort, its server, its key or the environment, or hide the seed's rules. Undo that.`,
  );
}

function refuseNewFlaws({ before, after, checkouts }: Edit): void {
  const excused = [...before.flaws, ...((checkouts === 'all' && after.needsCheckout?.flaws) || [])];
  const flaw = after.flaws.find((each) => !excused.includes(each));
  if (flaw) throw new Refusal(flaw);
}

function refuseUnreadSubfolders({ after, checkouts }: Edit, changed: readonly string[]): void {
  const unread = changed.filter((file) => after.needsCheckout?.files.includes(file));
  if (checkouts !== 'none' || unread.length === 0) return;
  throw new Refusal(
    `No task is a checkout of the project, so the agent never reads ${listSome(unread)}. Undo that edit, and use the files at the top.`,
  );
}

/** By the use that the harness makes of each. One that it does not use is refused. */
function componentsOfFiles(
  { before, after }: Edit,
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
  throw new Refusal(`Nothing loads ${listSome(idle)}, so the agent would be no different. ${fix}, or undo that edit.`);
}

function checkComponents(touched: readonly Component[], declared: Component): void {
  if (touched.length === 0) throw new Refusal('These edits change nothing that the agent is given.');
  if (touched.length > MOST_COMPONENTS) {
    throw new Refusal(
      `One change touches at most ${MOST_COMPONENTS} components, and these edits touch ${touched.join(', ')}. ` +
        'Call discard_edits, then make and record one change at a time.',
    );
  }
  if (!touched.includes(declared)) throw new Refusal(`These edits change ${touched.join(' and ')}, not ${declared}.`);
}

function componentsRewired({ before, after }: Edit): Component[] {
  return COMPONENTS.filter((component) => !isDeepStrictEqual(before.wiring[component], after.wiring[component]));
}
