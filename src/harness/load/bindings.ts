import path from 'node:path';
import { InputError } from '../../support/errors.js';
import { isRecord } from '../../support/formats/schema.js';
import { parseYaml } from '../../support/formats/yaml.js';
import { fileText, type Snapshot } from '../snapshot.js';
import {
  codeReference,
  descriptionReference,
  type FileReference,
  isIsolateModule,
  isSandboxScript,
  pathsToTry,
} from './references.js';
import { inputSchemaFault, type ToolEntry, toolDescriptionFormat } from './registration.js';
import { findStock, isStock, STOCK_PREFIX, type StockKind, stockFiles } from './stock.js';

/** Who wrote a piece of code. ahe's own is trusted, and a workspace's is not. */
export type CodeOrigin = 'ahe' | 'workspace';

/** An export of a module, and the parameters that it is given. */
export interface Binding {
  file: string;
  origin: CodeOrigin;
  /** The first of these that the module exports is used. A script that has none is run as a program. */
  exports: string[];
  params: Record<string, unknown>;
}

export interface HarnessMiddleware extends Binding {
  name: string;
}

export interface HarnessTool extends Binding {
  name: string;
  description: string;
  inputSchema: Record<string, unknown>;
  descriptionFile: string;
  readOnly?: boolean;
  /** What a stock tool does to the machine. */
  access?: 'read' | 'edit' | 'command';
  timeoutSec?: number;
}

/** A registration, and the workspace that it speaks of. */
export interface RegistrationSource {
  files: Snapshot;
  /** Absent for a workspace that loads by convention. */
  file?: string;
}

export const registrationName = ({ file }: RegistrationSource) => file ?? 'The workspace';

function findFile({ files, file }: RegistrationSource, reference: FileReference): string | undefined {
  return pathsToTry(reference, file).find((each) => files.has(each));
}

export function requireFile(source: RegistrationSource, reference: FileReference, what: string): string {
  const file = findFile(source, reference);
  if (file) return file;
  throw new InputError(
    `${registrationName(source)}: ${what} is ${reference.candidates[0]}, which is not a file in the workspace. Add the file, or fix the path.`,
  );
}

export function readTool(source: RegistrationSource, entry: ToolEntry): HarnessTool {
  const tool = isStock(entry.binding) ? stockTool(source, entry) : workspaceTool(source, entry);
  if (entry.timeout_sec === undefined) return tool;
  if (isSandboxScript(tool.file)) return { ...tool, timeoutSec: entry.timeout_sec };
  throw new InputError(
    `${registrationName(source)} sets timeout_sec for ${entry.name}, but only .py and .sh tools take it.`,
  );
}

export function readMiddleware(
  source: RegistrationSource,
  reference: string,
  params?: Binding['params'] | null,
): HarnessMiddleware {
  if (!isStock(reference)) {
    const binding = readBinding(source, reference, params, 'middleware');
    return { ...binding, name: path.posix.parse(binding.file).name };
  }
  const file = stockFile(source, 'middleware', reference);
  return { name: reference, file, origin: 'ahe', exports: ['default'], params: params ?? {} };
}

function workspaceTool(source: RegistrationSource, entry: ToolEntry): HarnessTool {
  const file = requireFile(source, descriptionReference(entry), `the description of ${entry.name}`);
  const { name, description, input_schema, read_only } = readDescription(source.files, file);
  if (name !== entry.name) {
    throw new InputError(`${file} names the tool ${name}, but it is registered as ${entry.name}. Use one name.`);
  }
  const fault = inputSchemaFault(input_schema);
  if (fault) throw new InputError(`${file}: ${fault}.`);
  const binding = readBinding(source, entry.binding, entry.params, 'tool');
  return { ...binding, name, description, inputSchema: input_schema, descriptionFile: file, readOnly: read_only };
}

/** Permission rules go by a stock tool's arguments, so a workspace cannot describe it anew. */
function stockTool(source: RegistrationSource, entry: ToolEntry): HarnessTool {
  if (entry.description_path ?? entry.yaml_path) {
    throw new InputError(
      `${registrationName(source)} gives ${entry.binding} a description, but it brings its own. Remove that, or copy the tool.`,
    );
  }
  const file = stockFile(source, 'tool', entry.binding);
  const { description, input_schema, read_only, binding } = readDescription(stockFiles(), file);
  const { candidates, exported = 'default' } = codeReference('tool_implementations', String(binding));
  const takesCommand = isRecord(input_schema.properties) && 'command' in input_schema.properties;
  return {
    name: entry.name,
    description,
    inputSchema: input_schema,
    descriptionFile: file,
    readOnly: read_only,
    access: read_only ? 'read' : takesCommand ? 'command' : 'edit',
    file: candidates.map((each) => STOCK_PREFIX + each).find((each) => stockFiles().has(each)) ?? '',
    origin: 'ahe',
    exports: [exported],
    params: entry.params ?? {},
  };
}

function readDescription(files: Snapshot, file: string) {
  return toolDescriptionFormat.parse(parseYaml(fileText(files, file) ?? '', file), file);
}

function stockFile(source: RegistrationSource, kind: StockKind, reference: string): string {
  const found = findStock(kind, reference);
  if ('file' in found) return found.file;
  throw new InputError(
    `${registrationName(source)} needs ${reference}, but there is no such stock ${kind}. ${found.hint}`,
  );
}

function readBinding(
  source: RegistrationSource,
  reference: string,
  params: Binding['params'] | null = null,
  kind: StockKind,
): Binding {
  const code = codeReference(kind === 'tool' ? 'tool_implementations' : 'middleware', reference);
  const { exported } = code;
  const canRun = (each: string) => isIsolateModule(each) || (kind === 'tool' && isSandboxScript(each));
  const file = findFile(source, { ...code, candidates: code.candidates.filter(canRun) });
  if (!file) {
    throw new InputError(
      `${registrationName(source)} needs ${reference}, but there is no such ${kind === 'tool' ? '.ts, .js, .py or .sh' : '.ts or .js'} file. ` +
        'A binding like tools.shell:run means the export `run` of tools/shell.ts.',
    );
  }
  if (exported && file.endsWith('.sh')) {
    throw new InputError(
      `${registrationName(source)} needs ${reference}, but ${file} is run whole. Remove :${exported}.`,
    );
  }
  const exports = isSandboxScript(file) && !exported ? [] : exportsFor(file, exported);
  return { file, origin: 'workspace', exports, params: params ?? {} };
}

/** With no export named: the default, or the file's namesake. */
export function exportsFor(file: string, exported?: string): string[] {
  const stem = path.posix.parse(file).name;
  const camelCase = stem.replace(/[-_](.)/g, (_, letter: string) => letter.toUpperCase());
  return exported ? [exported] : [...new Set(['default', stem, camelCase])];
}
