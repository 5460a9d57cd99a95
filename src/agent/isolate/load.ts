import type { Binding, CodeOrigin } from '../../harness/load/bindings.js';
import type { AgentCode } from '../../harness/load/load.js';
import { isIsolateModule } from '../../harness/load/references.js';
import { stockFiles } from '../../harness/load/stock.js';
import type { Snapshot } from '../../harness/snapshot.js';
import { sha256 } from '../../support/files/files.js';
import { AgentStop } from '../loop/ending.js';
import type { LimitTracker } from '../loop/limit-tracker.js';
import type { NamedMiddleware } from '../loop/middleware.js';
import type { AgentAdditions } from '../tools/agent-additions.js';
import { scriptTool } from '../tools/script-tool.js';
import type { AgentTool } from '../tools/tools.js';
import { bundleModules, type CompiledCode } from './bundle.js';
import { CodeCrash } from './isolate.js';
import { CodeLoadError } from './load-error.js';
import { sourcesDigest } from './sources-digest.js';
import { TrialThread } from './worker/trial-thread.js';
import { WorkspaceCode } from './workspace-code.js';

const stockBundles = new Map<string, Promise<CompiledCode>>();
/** A run loads many harnesses, most of which differ only in their prose. */
const lastLoaded = new Map<string, { bundle: CompiledCode; digest: string }>();

/** Bundles a workspace's tools and middleware, and loads them once. Throws a `CodeLoadError` that names the file at fault. */
export async function loadCode(files: Snapshot, code: AgentCode): Promise<CompiledCode> {
  // Which file an import means depends on what files there are.
  const layout = sha256(JSON.stringify([code, [...files.keys()].sort()]));
  const last = lastLoaded.get(layout);
  if (last && last.digest === sourcesDigest(files, last.bundle.sources)) return last.bundle;
  const bundle = await bundleAndTry(files, code);
  lastLoaded.set(layout, { bundle, digest: sourcesDigest(files, bundle.sources) });
  return bundle;
}

async function bundleAndTry(files: Snapshot, code: AgentCode): Promise<CompiledCode> {
  const bundle = await bundleModules(files, modulesOf(code, 'workspace'));
  try {
    await (await startCode(code, bundle)).close();
  } catch (error) {
    if (!(error instanceof AgentStop)) throw error;
    const location = error instanceof CodeCrash ? error.location : undefined;
    throw new CodeLoadError(error.message.replace(/(?<![.?])$/, '.'), location);
  }
  return bundle;
}

/**
 * Starts one agent's tools and middleware. Stock code gets an isolate of its own, where the workspace's cannot
 * tamper with it. Throws an `AgentStop` when a module fails to load or does not export what is registered.
 */
export async function startCode(
  code: AgentCode,
  workspaceBundle?: CompiledCode,
  limitTracker?: LimitTracker,
): Promise<Required<Omit<AgentAdditions, 'rules'>>> {
  const isolates = new Map<CodeOrigin, WorkspaceCode>();
  let thread: TrialThread | undefined;
  const isolateOf = async ({ origin }: Binding) => {
    const bundle = origin === 'workspace' && workspaceBundle ? workspaceBundle : await stockBundle(code);
    thread ??= TrialThread.of(limitTracker);
    const isolate = isolates.get(origin) ?? WorkspaceCode.start(thread, bundle);
    isolates.set(origin, isolate);
    return isolate;
  };
  const tools: AgentTool[] = [];
  const middleware: NamedMiddleware[] = [];
  const close = async () => void (await Promise.all([...isolates.values()].map((each) => each.close())));
  try {
    for (const tool of code.tools)
      tools.push(isIsolateModule(tool.file) ? await (await isolateOf(tool)).tool(tool) : scriptTool(tool));
    for (const each of code.middleware) middleware.push(await (await isolateOf(each)).middleware(each));
  } catch (error) {
    await close();
    throw error;
  }
  return { tools, middleware, close };
}

function stockBundle(code: AgentCode): Promise<CompiledCode> {
  const modules = modulesOf(code, 'ahe');
  const bundle =
    stockBundles.get(modules.join()) ??
    bundleModules(stockFiles(), modules).then((built) => ({ ...built, isStock: true }));
  stockBundles.set(modules.join(), bundle);
  return bundle;
}

function modulesOf({ tools, middleware }: AgentCode, origin: CodeOrigin): string[] {
  const files = [...tools, ...middleware].filter((each) => each.origin === origin).map(({ file }) => file);
  return [...new Set(files.filter(isIsolateModule))];
}
