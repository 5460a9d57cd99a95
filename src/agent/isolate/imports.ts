import path from 'node:path';
import type { Loader, OnLoadResult, OnResolveResult, Plugin, PluginBuild, TransformFailure } from 'esbuild';
import { MODULE_EXTENSIONS } from '../../harness/load/references.js';
import { fileText, type Snapshot } from '../../harness/snapshot.js';
import { assetPath } from '../../support/assets.js';

export const NAMESPACE = 'workspace';
/** The one file that a bundle takes from the host's disk. */
export const GUEST = assetPath(
  import.meta.url.endsWith('.ts') ? 'src/agent/isolate/guest.ts' : 'dist/agent/isolate/guest.js',
);

const LOADERS: Record<string, Loader> = { '.ts': 'ts', '.mts': 'ts', '.js': 'js', '.mjs': 'js', '.json': 'json' };
const RULE = 'Only workspace files can be imported, by relative path; ctx does the rest';
const COMPUTED_IMPORTS = { 'unsupported-dynamic-import': 'error', 'unsupported-require-call': 'error' } as const;
/** Rules out CommonJS's `module.require`, and overrides any comment that names a source map on the host's disk. */
const MODULE_FOOTER = '\nexport {};\n//# sourceMappingURL=data:,{}';

/** Has esbuild take workspace code from `files` and nowhere else. Each file used is added to `sources`. */
export function workspaceOnlyPlugin(files: Snapshot, sources: string[]): Plugin {
  return {
    name: NAMESPACE,
    setup(build) {
      build.onResolve({ filter: /^/ }, ({ path: wanted, importer, namespace }) => {
        if (namespace === NAMESPACE) return resolve(files, wanted, importer);
        return wanted === GUEST ? { path: GUEST } : { path: wanted.slice(NAMESPACE.length + 1), namespace: NAMESPACE };
      });
      build.onLoad({ filter: /^/ }, ({ path: file, namespace }) => {
        if (namespace !== NAMESPACE) return file === GUEST ? undefined : { errors: [{ text: RULE }] };
        sources.push(file);
        return load(build, file, fileText(files, file) ?? '');
      });
    },
  };
}

function resolve(files: Snapshot, wanted: string, importer: string): OnResolveResult {
  const stem = path.posix.join(path.posix.dirname(importer), wanted);
  const endings = ['', ...MODULE_EXTENSIONS, '/index.ts', '/index.js'];
  const candidates = [...endings.map((ending) => stem + ending), stem.replace(/\.(m?)js$/, '.$1ts')];
  const found = wanted.startsWith('.') ? candidates.find((file) => files.has(file)) : undefined;
  return found ? { path: found, namespace: NAMESPACE } : { errors: [{ text: `cannot import "${wanted}". ${RULE}` }] };
}

/** The bundler would expand a computed import over the host's disk, asking no plugin, so it is never shown one. */
async function load({ esbuild }: PluginBuild, file: string, text: string): Promise<OnLoadResult> {
  const loader = LOADERS[path.extname(file)] ?? 'text';
  if (loader === 'text' || loader === 'json') return { contents: text, loader };
  try {
    await esbuild.transform(text, { loader, sourcefile: file, format: 'esm', logOverride: COMPUTED_IMPORTS });
  } catch (failure) {
    const { errors } = failure as Partial<TransformFailure>;
    if (!errors) throw failure;
    const computed = `cannot use require, or import a computed path. ${RULE}`;
    return {
      errors: errors.map(({ id, text, location }) => ({ text: id in COMPUTED_IMPORTS ? computed : text, location })),
    };
  }
  return { contents: text + MODULE_FOOTER, loader };
}
