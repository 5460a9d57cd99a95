import path from 'node:path';
import { inputSchemaFault, toolDescriptionFormat } from '../../harness/load/registration.js';
import { linesInYaml, parseYaml } from '../../support/formats/yaml.js';
import { error, type Finding, fromFault, warning } from '../finding.js';
import type { HarnessScan } from '../scan.js';
import type { RegistrationCheck } from './registration.js';

/** `tools/read_file.py`, `tools/read-file/main.sh` and `ReadFile.tool.yaml` all speak of one tool. */
const keyOf = (name: string) => name.toLowerCase().replace(/\..*|[-_]/g, '');
const keysOf = (file: string) => file.split('/').slice(1).map(keyOf);

export interface ToolReview {
  findings: Finding[];
  /** Code that pairs with a description by its name, in a workspace with no registration. */
  paired: string[];
}

export function reviewTools(
  scan: HarnessScan,
  registration: RegistrationCheck | undefined,
  imported: ReadonlySet<string>,
): ToolReview {
  const findings: Finding[] = [];
  const registered = new Map(
    registration?.allEntries
      .filter(({ component }) => component === 'tool_descriptions')
      .map(({ file, tool }) => [file, tool]),
  );
  const files = new Set([
    ...scan.nonEmptyMembers('tool_descriptions'),
    ...[...registered.keys()].flatMap((file) => file ?? []),
  ]);
  const described = [...files].map((file) => {
    const { name, faults } = file.endsWith('.md')
      ? { name: undefined, faults: [] }
      : readDescription(file, scan.text(file), registered.get(file));
    findings.push(...faults);
    return { file, keys: [keyOf(path.posix.basename(file)), ...(name ? [keyOf(name)] : [])] };
  });

  const code = scan.nonEmptyMembers('tool_implementations');
  const defined = (file: string) => [
    ...scan.text(file).matchAll(/^(?:async def|def|export (?:async )?(?:function|const)) +(\w+)/gm),
  ];
  const offers = new Map(
    code.map((file) => [file, [...keysOf(file), ...defined(file).map(([, name = '']) => keyOf(name))]]),
  );
  const implemented = new Set([...offers.values()].flat());
  for (const { file } of described.filter(
    (each) => !registered.has(each.file) && !each.keys.some((key) => implemented.has(key)),
  )) {
    const report = registration ? warning : error;
    findings.push(
      report(
        'tool-without-code',
        { file, line: 1 },
        'it describes a tool that has no implementation',
        'Add its code under the same name, or delete it.',
      ),
    );
  }

  const wanted = new Set(described.flatMap(({ keys }) => keys));
  const bound = new Set(registration?.allEntries.map(({ file }) => file));
  // Where a profile has no place for descriptions, a tool's code holds its own.
  for (const file of scan.profile.check.tool_descriptions ? code : []) {
    if (bound.has(file) || isHelper(file, imported) || offers.get(file)?.some((key) => wanted.has(key))) continue;
    const fix = `Describe it in tool_descriptions/${path.posix.parse(file).name}.tool.yaml, or delete it.`;
    findings.push(
      warning('tool-without-description', { file, line: 1 }, 'it has no description, so the model cannot call it', fix),
    );
  }
  const paired = registration
    ? []
    : code.filter((file) => file.split('/').length === 2 && wanted.has(keyOf(path.posix.basename(file))));
  return { findings, paired };
}

/** Every word on a line that imports or runs other code, which is enough to tell a helper from an orphan. */
export function importedNames(scan: HarnessScan): Set<string> {
  const code = [...scan.files.keys()].filter((file) => /\.(py|sh|m?[jt]s)$/.test(file));
  const lines = code.flatMap(
    (file) => scan.text(file).match(/^.{0,200}\b(import|from|require|source)\b.{0,400}/gm) ?? [],
  );
  return new Set(lines.flatMap((line) => line.match(/[\w-]+/g) ?? []).map(keyOf));
}

export function isHelper(file: string, imported: ReadonlySet<string>): boolean {
  const name = path.posix.basename(file);
  return /^(_|test_)|\.(d|test)\.ts$/.test(name) || imported.has(keyOf(name));
}

function readDescription(file: string, text: string, registeredAs?: string): { name?: string; faults: Finding[] } {
  const fail = (at: (string | number)[], message: string, fix: string) =>
    error('invalid-tool', { file, line: linesInYaml(text)(at) }, message, fix);
  let content: unknown;
  try {
    content = parseYaml(text, file);
  } catch (fault) {
    return { faults: [fromFault('invalid-tool', file, fault)] };
  }
  if (!toolDescriptionFormat.accepts(content)) {
    const fix = 'A description needs name, description and input_schema.';
    return { faults: toolDescriptionFormat.faults(content).map(({ at, problem }) => fail(at, problem, fix)) };
  }
  const { name, input_schema: schema } = content;
  const fault = inputSchemaFault(schema);
  const faults = fault ? [fail(['input_schema'], fault, 'Correct the schema.')] : [];
  if (registeredAs && registeredAs !== name)
    faults.push(fail(['name'], `it names the tool ${name}, which is registered as ${registeredAs}`, 'Use one name.'));
  return { name, faults };
}
