import { SourceMap } from 'node:module';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import type { BuildFailure, Loader, Plugin } from 'esbuild';
import { type Harness, MODULE_EXTENSIONS } from '../../harness/harness.js';
import { type Snapshot, textOf } from '../../harness/snapshot.js';
import { InputError } from '../../support/errors.js';

const NAMESPACE = 'workspace';
const LOADERS: Record<string, Loader> = { '.ts': 'ts', '.mts': 'ts', '.js': 'js', '.mjs': 'js', '.json': 'json' };
export const BUNDLE_NAME = 'bundle.js';

/** A harness's tools and middleware as one script for the isolate. */
export interface Bundle {
  code: string;
  /** The workspace files that went into it. */
  sources: string[];
  /** The workspace file and line at which a stack trace from the isolate begins. */
  locate(stack: string): string | undefined;
}

export async function bundleHarness({ files, tools, middleware }: Harness): Promise<Bundle> {
  const modules = [...new Set([...tools, ...middleware].map(({ file }) => file))];
  const entry = [
    "import { serve } from './guest.js';",
    ...modules.map((file, index) => `import * as module${index} from ${JSON.stringify(`${NAMESPACE}:${file}`)};`),
    `serve({ ${modules.map((file, index) => `${JSON.stringify(file)}: module${index}`).join(', ')} });`,
  ];
  const sources: string[] = [];
  const { build } = await import('esbuild');
  const { outputFiles } = await build({
    stdin: { contents: entry.join('\n'), resolveDir: fileURLToPath(new URL('.', import.meta.url)) },
    plugins: [onlyFrom(files, sources)],
    bundle: true,
    write: false,
    outfile: BUNDLE_NAME,
    format: 'iife',
    platform: 'neutral',
    target: 'es2023',
    banner: { js: '"use strict";' },
    sourcemap: 'external',
    sourcesContent: false,
    tsconfigRaw: {},
    logLevel: 'silent',
  }).catch(explain);
  const output = (suffix: string) => outputFiles.find((file) => file.path.endsWith(suffix))?.text ?? '';
  const map = new SourceMap(JSON.parse(output('.map')));
  return { code: output('.js'), sources, locate: (stack) => locate(map, stack) };
}

/** Workspace files come from memory and have no folder on disk, so no import can reach the host's files. */
function onlyFrom(files: Snapshot, sources: string[]): Plugin {
  return {
    name: NAMESPACE,
    setup(build) {
      build.onResolve({ filter: /./, namespace: NAMESPACE }, ({ path: wanted, importer }) => {
        const stem = path.posix.join(path.posix.dirname(importer), wanted);
        const endings = ['', ...MODULE_EXTENSIONS, '/index.ts', '/index.js'];
        const candidates = [...endings.map((ending) => stem + ending), stem.replace(/\.(m?)js$/, '.$1ts')];
        const found = wanted.startsWith('.') ? candidates.find((file) => files.has(file)) : undefined;
        if (found) return { path: found, namespace: NAMESPACE };
        const text = `cannot import "${wanted}". Only workspace files can be imported, by relative path; ctx does the rest`;
        return { errors: [{ text }] };
      });
      build.onResolve({ filter: new RegExp(`^${NAMESPACE}:`) }, ({ path: wanted }) => ({
        path: wanted.slice(NAMESPACE.length + 1),
        namespace: NAMESPACE,
      }));
      build.onLoad({ filter: /./, namespace: NAMESPACE }, ({ path: file }) => {
        sources.push(file);
        return { contents: textOf(files, file), loader: LOADERS[path.extname(file)] ?? 'text' };
      });
    },
  };
}

function explain(failure: Partial<BuildFailure>): never {
  const [first] = failure.errors ?? [];
  if (!first?.location) throw failure;
  throw new InputError(`${first.location.file.replace(`${NAMESPACE}:`, '')}:${first.location.line}: ${first.text}.`);
}

function locate(map: SourceMap, stack: string): string | undefined {
  for (const [, line, column] of stack.matchAll(/bundle\.js:(\d+):(\d+)/g)) {
    const entry = map.findEntry(Number(line) - 1, Number(column) - 1);
    const file = 'originalSource' in entry ? entry.originalSource.split(`${NAMESPACE}:`)[1] : undefined;
    if (file && 'originalLine' in entry) return `${decodeURI(file)}:${entry.originalLine + 1}`;
  }
  return undefined;
}
