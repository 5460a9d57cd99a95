// What users' scripts, configs and harnesses can name, one fact to a line. It reads the types in dist/.
import { readdirSync } from 'node:fs';
import ts from 'typescript';
import { assetPath, readAsset } from '../../src/support/assets.js';
import { EXIT } from '../../src/support/errors.js';
import { publishedSchemas } from '../../src/workflows/project/schemas.js';
import { commandTree } from '../cli/command-tree.js';

export const SURFACE_FILE = 'test/compatibility/surface.txt';
const TYPE_DEPTH = 2;
const LISTED_BY_SCHEMA = ['Change', 'ConfigFile', 'Manifest'];
const manifest = JSON.parse(readAsset('package.json'));

export const promisedSurface = () => readAsset(SURFACE_FILE).split('\n').filter(Boolean);

export function currentSurface(): string[] {
  const shipped = ['profiles', 'stock/middleware', 'stock/tools', 'stock/tool_descriptions'];
  return [
    ...commandLines(),
    ...Object.entries(EXIT).map(([name, code]) => `exit ${code} ${name}`),
    ...publishedSchemas().flatMap(([file, text]) => [...keysOf(JSON.parse(text), `schema ${file.split('.')[0]} `)]),
    ...Object.keys(manifest.exports).map((entry) => `entry ${entry}`),
    ...exportsOf({ ahe: manifest.exports['.'].types, 'ahe/harness': manifest.exports['./harness'].types }),
    ...shipped.flatMap((dir) => readdirSync(assetPath(dir)).map((file) => `file ${dir}/${file}`)),
  ];
}

function* commandLines(): Generator<string> {
  for (const [name, { options, registeredArguments: args }] of commandTree()) {
    // A line for each count that is accepted, so that a new required argument is a removal.
    const fewest = args.filter(({ required }) => required).length;
    for (let count = fewest; count <= args.length; count += 1) yield `command ${name}${' ARG'.repeat(count)}`;
    if (args.at(-1)?.variadic) yield `command ${name} ARG...`;
    for (const { short, long, required, argChoices } of options) {
      const values = argChoices?.map((choice) => ` ${choice}`) ?? [required ? ' VALUE' : ''];
      for (const flag of [short, long]) if (flag) yield* values.map((value) => `command ${name} ${flag}${value}`);
    }
  }
}

function* keysOf(schema, at: string): Generator<string> {
  if (typeof schema !== 'object') return;
  for (const value of schema.enum ?? []) yield `${at} = ${value}`;
  for (const [key, child] of Object.entries(schema.properties ?? {})) {
    yield `${at}.${key}`;
    yield* keysOf(child, `${at}.${key}`);
  }
  yield* keysOf(schema.items, `${at}[]`);
  yield* keysOf(schema.additionalProperties, `${at}.*`);
  for (const branch of [schema.anyOf, schema.oneOf, schema.allOf].flat()) yield* keysOf(branch, at);
}

function* exportsOf(entries: Record<string, string>): Generator<string> {
  const options = { module: ts.ModuleKind.NodeNext, lib: ['lib.es2023.d.ts'], types: [], strict: true };
  const program = ts.createProgram(Object.values(entries).map(assetPath), options);
  const checker = program.getTypeChecker();
  const isBuiltIn = ({ declarations = [] }: ts.Symbol) =>
    declarations.some((node) => program.isSourceFileDefaultLibrary(node.getSourceFile()));

  function* membersOf(type: ts.Type, at: string, depth: number): Generator<string> {
    if (type.isStringLiteral()) yield `${at} = ${type.value}`;
    else if (type.isUnion()) for (const part of type.types) yield* membersOf(part, at, depth);
    else if (checker.isArrayType(type)) yield* membersOf(type.getNumberIndexType() as ts.Type, `${at}[]`, depth);
    else if (depth < TYPE_DEPTH) {
      for (const member of type.getProperties().filter((member) => !isBuiltIn(member))) {
        yield `${at}.${member.name}`;
        yield* membersOf(checker.getTypeOfSymbol(member), `${at}.${member.name}`, depth + 1);
      }
    }
  }

  for (const [entry, file] of Object.entries(entries)) {
    const module = checker.getSymbolAtLocation(program.getSourceFile(assetPath(file)) as ts.SourceFile) as ts.Symbol;
    for (const exported of checker.getExportsOfModule(module)) {
      const symbol = exported.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported;
      const at = `${symbol.flags & ts.SymbolFlags.Value ? 'export' : 'type'} ${entry} ${exported.name}`;
      yield at;
      if (!LISTED_BY_SCHEMA.includes(exported.name)) yield* membersOf(checker.getDeclaredTypeOfSymbol(symbol), at, 0);
    }
  }
}
