import { isDeepStrictEqual } from 'node:util';
import type { LoadedHarness } from '../agent/code-agent.js';
import { Refusal } from '../agent/tools.js';
import type { Binding } from '../harness/bindings.js';
import { type Component, componentOf } from '../harness/components.js';
import { addedLines } from '../harness/diff.js';
import type { Change } from '../harness/manifest.js';
import { rolesOf } from '../harness/roles.js';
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
  const components = componentsOfFiles(edit, files);
  checkComponents([...new Set([...components.values(), ...componentsRewired(edit)])], declared);
  const main = files.find((file) => components.get(file) === declared);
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

/** By the use that the harness makes of each. One that it does not use is refused. */
function componentsOfFiles({ before, after }: Edit, changed: readonly string[]): Map<string, Component> {
  const [rolesBefore, rolesAfter] = [rolesOf(before, before.bundle.sources), rolesOf(after, after.bundle.sources)];
  const components = new Map<string, Component>();
  const idle: string[] = [];
  for (const file of changed) {
    const [harness, roles] = after.files.has(file) ? [after, rolesAfter] : [before, rolesBefore];
    const component = roles.get(file);
    if (component) components.set(file, component);
    else if (file !== harness.registrationFile) idle.push(file);
  }
  if (idle.length === 0) return components;
  const fix = idle.every((file) => componentOf(file) === 'long_term_memory')
    ? 'Name it memory/<topic>.md'
    : `Register it in ${after.registrationFile ?? 'code_agent.yaml'} as the guide shows`;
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

const wiring = (bindings: readonly Binding[]) => bindings.map(({ file, exports, params }) => [file, exports, params]);

/** What the registration decides of each component. A stock tool is one thing, with no description to touch. */
const REGISTERED: [Component, (harness: LoadedHarness) => unknown][] = [
  ['system_rules', ({ rules }) => rules],
  ['middleware', ({ middleware, hooks, permissions }) => [wiring(middleware), hooks, permissions]],
  [
    'tool_implementations',
    ({ tools, mcpServers }) => [wiring(tools), tools.map((tool) => tool.timeoutSec), mcpServers],
  ],
  [
    'tool_descriptions',
    ({ tools }) => tools.filter(({ origin }) => origin === 'workspace').map((tool) => tool.descriptionFile),
  ],
  ['skills', ({ skills }) => skills.map(({ file }) => file)],
  ['sub_agents', ({ delegates, maxDepth }) => [delegates, maxDepth]],
];

function componentsRewired({ before, after }: Edit): Component[] {
  return REGISTERED.filter(([, part]) => !isDeepStrictEqual(part(before), part(after))).map(([component]) => component);
}
