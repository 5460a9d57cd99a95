import ts from 'typescript';
import { expect, test } from 'vitest';
import { assetPath, readAsset } from '../../src/support/assets.js';

test("the contributor's examples compile at the paths that their first lines name", () => {
  const blocks = readAsset('docs/internals/contributing.md').matchAll(/^```ts\n\/\/ (src\/\S+)\n(.*?)^```/gms);
  const examples = new Map([...blocks].map(([, file, code]) => [assetPath(file), code]));
  const { options } = ts.parseJsonConfigFileContent(JSON.parse(readAsset('tsconfig.json')), ts.sys, assetPath('.'));
  const host = ts.createCompilerHost(options);
  host.readFile = (file) => examples.get(file) ?? ts.sys.readFile(file);
  const program = ts.createProgram([...examples.keys()], options, host);

  const faults = [...examples.keys()].flatMap((file) => program.getSemanticDiagnostics(program.getSourceFile(file)));

  expect(examples.size).toBe(4);
  expect(ts.formatDiagnostics(faults, host)).toBe('');
});
