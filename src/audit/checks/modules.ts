import { CodeLoadError } from '../../agent/isolate/load-error.js';
import { exportsFor, readMiddleware } from '../../harness/load/bindings.js';
import { isIsolateModule } from '../../harness/load/references.js';
import { readSnapshot } from '../../harness/snapshot.js';
import { InputError } from '../../support/errors.js';
import { error, type Finding } from '../finding.js';
import type { HarnessScan } from '../scan.js';
import { checkSyntax } from '../syntax.js';
import { loadFaultOf, type ModuleToLoad } from './module-loading.js';
import type { RegisteredFile, RegistrationCheck } from './registration.js';

/** When a set of modules fails, each is tried alone to find all at fault. This many findings are enough. */
const MAX_FAULTS = 20;

/** Scripts written for ahe's API are loaded, in the isolate. Other scripts are parsed, and Python is only read. */
export async function checkModules(
  scan: HarnessScan,
  registration: RegistrationCheck | undefined,
  pairedTools: readonly string[],
): Promise<Finding[]> {
  const moduleOf = (file: string, isTool: boolean, exported?: string, params?: RegisteredFile['params']) => ({
    file,
    isTool,
    origin: 'workspace' as const,
    exports: exportsFor(file, exported),
    params: params ?? {},
  });
  const entries = (registration?.allEntries ?? []).filter(
    ({ kind, isDisabled }) => (kind === 'code' || kind === 'stock') && !isDisabled,
  );
  const registered = entries.flatMap(({ file, component, exported, params }) =>
    file ? moduleOf(file, component !== 'middleware', exported, params) : [],
  );
  const byConvention = [
    ...pairedTools.map((file) => moduleOf(file, true)),
    ...scan
      .nonEmptyMembers('middleware')
      .filter((file) => /^middleware\/[^/_][^/]*$/.test(file))
      .map((file) => moduleOf(file, false)),
  ];
  const loaded = (!registration && scan.profile.name === 'generic' ? byConvention : registered).filter(({ file }) =>
    isIsolateModule(file),
  );
  const loadedFiles = new Set(loaded.map(({ file }) => file));
  const others = [...scan.nonEmptyMembers('tool_implementations'), ...scan.nonEmptyMembers('middleware')].filter(
    (file) => isIsolateModule(file) && !loadedFiles.has(file),
  );
  return [
    ...entries.flatMap((entry) => checkPythonExport(entry, scan)),
    ...(await checkLoading(loaded, scan)),
    ...(await Promise.all(entries.map(checkStockParams))).flat(),
    ...(await Promise.all(others.map((file) => checkSyntax(file, scan.text(file))))).flat(),
  ];
}

function checkPythonExport({ file, exported, at }: RegisteredFile, scan: HarnessScan): Finding[] {
  if (!file?.endsWith('.py') || !exported) return [];
  const text = scan.text(file);
  if (/import +\*/.test(text) || text.split(/\W+/).includes(exported.split('.')[0] ?? '')) return [];
  return [error('broken-registration', at, `${file} does not define ${exported}`, 'Define it, or fix the binding.')];
}

async function checkStockParams({ component, kind, written = '', params, at }: RegisteredFile): Promise<Finding[]> {
  if (component !== 'middleware' || kind !== 'stock' || !params) return [];
  const module = { ...readMiddleware({ files: new Map() }, written, params), isTool: false };
  const fault = await loadFaultOf([module], new Map());
  return fault
    ? [error('broken-registration', at, fault.message.replace(/\.$/, ''), 'docs/reference/stock.md lists them.')]
    : [];
}

async function checkLoading(modules: readonly ModuleToLoad[], scan: HarnessScan): Promise<Finding[]> {
  if (modules.length === 0 || !(await loadFaultOf(modules, scan.files))) return [];
  // A module may import from a folder that the profile does not name.
  const whole = await readSnapshot(scan.dir).catch((fault) =>
    fault instanceof InputError ? scan.files : Promise.reject(fault),
  );
  const findings = new Map<string, Finding>();
  for (const module of modules) {
    const fault = findings.size < MAX_FAULTS ? await loadFaultOf([module], whole) : undefined;
    if (!fault) continue;
    const { file, line } = (fault instanceof CodeLoadError && fault.location) || { file: module.file, line: undefined };
    const message = (fault instanceof CodeLoadError ? fault.problem : fault.message).replace(/\.$/, '');
    const fix = 'Fix it; docs/reference/harness.md has the API.';
    findings.set(`${file}${message}`, error('module-does-not-load', { file, line }, message, fix));
  }
  return [...findings.values()];
}
