import { isDeepStrictEqual } from 'node:util';
import type { LoadedHarness } from '../agent/code-agent.js';
import { Refusal } from '../agent/tools.js';
import type { Binding } from '../harness/bindings.js';
import { type Component, componentOf } from '../harness/components.js';
import { addedLines } from '../harness/diff.js';
import type { Change } from '../harness/manifest.js';
import { changedPaths } from '../harness/snapshot.js';
import { listSome, oneLine } from '../support/text.js';

const MOST_COMPONENTS = 2;
/** `./tests` and `src/tests` are a task's own, and may be named. */
const VERIFIER_PLACES =
  /(?:(?<![\w.*~)}\]-])|\.\.)\/(?:tests|solution)(?![\w?-]|\.\w)|logs\/+verifier|AHE_LOGS|\breward\.(?:txt|json)/;

export interface Edit {
  before: LoadedHarness;
  after: LoadedHarness;
}

/** Refuses an edit that breaks a rule of the method. Otherwise returns what its manifest entry says of its files. */
export function reviewEdit(
  edit: Edit,
  declared: Component,
  seedRules: string,
): Pick<Change, 'subtype' | 'file_path' | 'files'> {
  const { before, after } = edit;
  const files = changedPaths(before.files, after.files);
  refuseLostRules(after, seedRules);
  refuseVerifierPlaces(edit);
  refuseIdleFiles(edit, files);
  checkComponents(componentsTouched(edit, files), declared);
  const main = files.find((file) => componentIn(edit, file) === declared);
  if (!main) return { subtype: 'register', file_path: after.registrationFile ?? files[0] ?? '', files };
  const subtype = !before.files.has(main) ? 'create' : after.files.has(main) ? 'update' : 'delete';
  return { subtype, file_path: main, files };
}

function refuseLostRules({ rules }: LoadedHarness, seedRules: string): void {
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

function filesInUse({ registrationFile, rulesFiles, memoryFiles, tools, bundle }: LoadedHarness) {
  const descriptions = tools.map((tool) => tool.descriptionFile);
  return new Set([registrationFile, ...rulesFiles, ...memoryFiles, ...descriptions, ...bundle.sources]);
}

function refuseIdleFiles({ before, after }: Edit, changed: readonly string[]): void {
  const [wasUsed, isUsed] = [filesInUse(before), filesInUse(after)];
  const idle = changed.filter((file) => !(after.files.has(file) ? isUsed : wasUsed).has(file));
  if (idle.length === 0) return;
  throw new Refusal(
    `Nothing loads ${listSome(idle)}, so the agent would be no different. ` +
      `Register it in ${after.registrationFile ?? 'code_agent.yaml'} as the guide shows, or undo that edit.`,
  );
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

function componentsTouched(edit: Edit, files: readonly string[]): Component[] {
  const touched = new Set(files.flatMap((file) => componentIn(edit, file) ?? []));
  const differ = (part: (harness: LoadedHarness) => unknown) => !isDeepStrictEqual(part(edit.before), part(edit.after));
  const wiring = (bindings: readonly Binding[]) => bindings.map(({ file, exports, params }) => [file, exports, params]);
  if (differ(({ rules }) => rules)) touched.add('system_rules');
  if (differ(({ middleware }) => wiring(middleware))) touched.add('middleware');
  if (differ(({ tools }) => wiring(tools))) touched.add('tool_implementations');
  if (differ(({ tools }) => tools.map((tool) => tool.descriptionFile))) touched.add('tool_descriptions');
  return [...touched];
}

/** By the use that the harness makes of a file, or else by its place. */
function componentIn({ before, after }: Edit, file: string): Component | undefined {
  for (const { registrationFile, rulesFiles, tools, middleware, bundle } of [after, before]) {
    if (file === registrationFile) return undefined;
    if (rulesFiles.includes(file)) return 'system_rules';
    if (tools.some((tool) => tool.descriptionFile === file)) return 'tool_descriptions';
    if (tools.some((tool) => tool.file === file)) return 'tool_implementations';
    if (middleware.some((each) => each.file === file)) return 'middleware';
    if (bundle.sources.includes(file))
      return componentOf(file) ?? (middleware.length > 0 ? 'middleware' : 'tool_implementations');
  }
  return componentOf(file);
}
