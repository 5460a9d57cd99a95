import { SourceMap } from 'node:module';
import type { BuildFailure } from 'esbuild';
import type { Snapshot } from '../../harness/snapshot.js';
import { BUNDLE_NAME } from './channel.js';
import { GUEST, NAMESPACE, workspaceOnlyPlugin } from './imports.js';
import { CodeLoadError, type CodeLocation } from './load-error.js';

/** A harness's tools and middleware as one script for the isolate. */
export interface CompiledCode {
  code: string;
  /** It holds only code that ships with ahe. */
  isStock?: boolean;
  /** The workspace files that went into it. */
  sources: string[];
  /** The workspace file and line at which a stack trace from the isolate begins. */
  locate(stack: string): CodeLocation | undefined;
}

export async function bundleModules(files: Snapshot, modules: readonly string[]): Promise<CompiledCode> {
  const entry = [
    `import { serve } from ${JSON.stringify(GUEST)};`,
    ...modules.map((file, index) => `import * as module${index} from ${JSON.stringify(`${NAMESPACE}:${file}`)};`),
    `serve({ ${modules.map((file, index) => `${JSON.stringify(file)}: module${index}`).join(', ')} });`,
  ];
  const sources: string[] = [];
  const { build } = await import('esbuild');
  const { outputFiles } = await build({
    stdin: { contents: entry.join('\n') },
    plugins: [workspaceOnlyPlugin(files, sources)],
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
  }).catch(throwBuildError);
  const output = (suffix: string) => outputFiles.find((file) => file.path.endsWith(suffix))?.text ?? '';
  const map = new SourceMap(JSON.parse(output('.map')));
  return { code: output('.js'), sources, locate: (stack) => locate(map, stack) };
}

function throwBuildError(failure: Partial<BuildFailure>): never {
  const [first] = failure.errors ?? [];
  if (!first?.location) throw failure;
  const location = { file: first.location.file.replace(`${NAMESPACE}:`, ''), line: first.location.line };
  throw new CodeLoadError(`${location.file}:${location.line}: ${first.text}.`, location, first.text);
}

function locate(map: SourceMap, stack: string): CodeLocation | undefined {
  for (const [, line, column] of stack.matchAll(/bundle\.js:(\d+):(\d+)/g)) {
    const entry = map.findEntry(Number(line) - 1, Number(column) - 1);
    const file = 'originalSource' in entry ? entry.originalSource.split(`${NAMESPACE}:`)[1] : undefined;
    if (file && 'originalLine' in entry) return { file: decodeURI(file), line: entry.originalLine + 1 };
  }
  return undefined;
}
