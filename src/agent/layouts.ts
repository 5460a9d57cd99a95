import type { Agent } from '../config/agent.js';
import { componentOf, REGISTRATION_FILES } from '../harness/components.js';
import { externalLayout } from '../harness/external/external.js';
import { layoutSpecFor } from '../harness/external/spec.js';
import { readSnapshotAt } from '../harness/git/snapshot-at.js';
import type { HarnessOutline, Layout, LayoutSpec } from '../harness/harness.js';
import type { Binding } from '../harness/load/bindings.js';
import { readHarness } from '../harness/load/load.js';
import { rolesOf } from '../harness/load/roles.js';
import { STOCK_PREFIX, stockFiles } from '../harness/load/stock.js';
import { withoutSecrets } from '../harness/secrets/secrets.js';
import {
  harnessId,
  isComponentPlace,
  isProjectRoot,
  readSnapshot,
  type Snapshot,
  withEdits,
} from '../harness/snapshot.js';
import { withComponentsFrom } from '../harness/swap-components.js';
import { requireText } from '../harness/text-files.js';
import { readAsset, renderPrompt } from '../support/assets.js';
import { inputFaultOf } from '../support/errors.js';
import { type LoadedHarness, loadHarness } from './agent.js';

export const builtInLayout = hidingSecrets({
  read: async (dir, options) => requireText(withEdits(await readSnapshot(dir), options?.edits), dir),
  readAt: readSnapshotAt,
  covers: (dir, folder) => !isProjectRoot(dir) || isComponentPlace(folder),
  admits: (file) => componentOf(file) !== undefined || REGISTRATION_FILES.includes(file),
  load: async (files) => outlineOf(await loadHarness(files)),
  withComponentsFrom: (group, source, target) => withComponentsFrom(group, readHarness(source), readHarness(target)),
  guide: () => ({
    text: renderPrompt('evolver/guide-ahe', {
      guide: readAsset('docs/reference/harness.md').trim(),
      stock: readAsset('docs/reference/stock.md').trim(),
    }),
    library: new Map([...stockFiles()].map(([file, content]) => [file.replace(STOCK_PREFIX, 'stock/'), content])),
  }),
});

/** Every harness is read through this. It also hides what it loads, as an earlier release stored harnesses whole. */
function hidingSecrets(layout: Layout): Layout {
  return {
    ...layout,
    read: async (dir, options) => (options?.hide ?? withoutSecrets)(await layout.read(dir, options)),
    readAt: async (dir, commit, options) => (options?.hide ?? withoutSecrets)(await layout.readAt(dir, commit)),
    load: async (files) => ({ ...(await layout.load(withoutSecrets(files))), id: harnessId(files), files }),
  };
}

export function layoutOf(spec: LayoutSpec | undefined): Layout {
  return spec ? hidingSecrets(externalLayout(spec)) : builtInLayout;
}

export async function chooseLayout(config: { agent: Agent; profile?: string; workspace: string }): Promise<Layout> {
  return layoutOf(await layoutSpecFor(config));
}

export async function canLoad(layout: Layout, files: Snapshot): Promise<boolean> {
  return (await inputFaultOf(layout.load(files))) === undefined;
}

function outlineOf(harness: LoadedHarness): HarnessOutline {
  const { id, files, rules, memory, tools, middleware, skills, delegates, registrationFile } = harness;
  const bound = (bindings: readonly Binding[]) => bindings.map(({ file, exports, params }) => [file, exports, params]);
  return {
    ...{ id, files, rules, mixed: [], fixed: {}, toleratedFaults: [] },
    roles: rolesOf(harness, harness.bundle.sources),
    registrations: registrationFile ? [registrationFile] : [],
    wiring: {
      system_rules: rules,
      middleware: [bound(middleware), harness.hooks, harness.permissions],
      tool_implementations: [bound(tools), tools.map((tool) => tool.timeoutSec), harness.mcpServers],
      // A stock tool is one thing, with no description to touch.
      tool_descriptions: tools.filter(({ origin }) => origin === 'workspace').map((tool) => tool.descriptionFile),
      skills: skills.map(({ file }) => file),
      sub_agents: [delegates, harness.maxDepth],
    },
    inventory: {
      tools,
      middleware: middleware.map(({ name }) => name),
      skills: skills.map(({ name }) => name),
      subAgents: [...delegates.keys()],
      memory,
    },
    adviceOn: (unused) =>
      unused.every((file) => componentOf(file) === 'long_term_memory')
        ? 'Name it memory/<topic>.md'
        : `Register it in ${registrationFile ?? 'code_agent.yaml'} as the guide shows`,
  };
}
