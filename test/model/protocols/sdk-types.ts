import ts from 'typescript';
import { assetPath } from '../../../src/support/assets.js';

/** What the compiler says of each value, written as a literal of the type. Empty for one that fits. */
export function typeErrors(type: string, values: unknown[]): string[] {
  const file = assetPath('test/model/sent.ts');
  const source = values.map((value, index) => `export const sent${index}: ${type} = ${JSON.stringify(value)};`);
  const options = { strict: true, module: ts.ModuleKind.NodeNext, lib: ['lib.es2023.d.ts'], types: [] };
  const host = ts.createCompilerHost(options);
  host.readFile = (name) => (name === file ? source.join('\n') : ts.sys.readFile(name));
  const program = ts.createProgram([file], options, host);
  const errors = values.map(() => '');
  for (const { file: where, start, messageText } of program.getSemanticDiagnostics(program.getSourceFile(file))) {
    errors[where.getLineAndCharacterOfPosition(start).line] += ts.flattenDiagnosticMessageText(messageText, '\n');
  }
  return errors;
}
