import type { BuildFailure } from 'esbuild';
import { error, type Finding } from './finding.js';

/** Parses JavaScript or TypeScript, and runs none of it. */
export async function checkSyntax(file: string, text: string): Promise<Finding[]> {
  const { transform } = await import('esbuild');
  try {
    await transform(text, { loader: file.endsWith('ts') ? 'ts' : 'js', logLevel: 'silent' });
    return [];
  } catch (failure) {
    const [first] = (failure as Partial<BuildFailure>).errors ?? [];
    if (!first) throw failure;
    return [error('module-does-not-load', { file, line: first.location?.line }, first.text, 'Fix the syntax.')];
  }
}
