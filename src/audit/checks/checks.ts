// The checks for the built-in agent's layout, for those like it, and for one that a profile file describes.
// `coverage`, `manifests` and `secrets` apply to every layout.

import { COMPONENTS, type Component } from '../../harness/components.js';
import type { WorkspaceProfile } from '../../harness/profiles/workspace-profile.js';
import { type Finding, warning } from '../finding.js';
import type { LayoutReview } from '../review.js';
import type { HarnessScan } from '../scan.js';
import { isMemoryIndex, sentPartOf } from '../tokens.js';
import { checkDefinitions } from './definitions.js';
import { checkModules } from './modules.js';
import { checkMemoryIndex, checkPastedContent } from './prose.js';
import { RegistrationCheck } from './registration.js';
import { checkParses } from './settings.js';
import { importedNames, isHelper, reviewTools } from './tools.js';

export async function reviewGenericLayout(
  scan: HarnessScan,
  { inSubfolders = [], isGuess }: WorkspaceProfile,
): Promise<LayoutReview> {
  const registration = RegistrationCheck.of(scan);
  await scan.widen();
  const entriesOf = (component: Component) =>
    registration?.entries.filter((entry) => entry.component === component) ?? [];
  const registered = (component: Component) =>
    entriesOf(component).flatMap(({ file }) => (file && scan.text(file).trim() ? file : []));
  const filesOf = (component: Component) => {
    const files = [...new Set([...scan.nonEmptyMembers(component), ...registered(component)])];
    return files.length > 0 || entriesOf(component).some(({ file }) => !file) ? files : undefined;
  };
  const sent = COMPONENTS.flatMap((component) =>
    (entriesOf(component).length > 0 ? registered(component) : scan.nonEmptyMembers(component))
      .filter((file) => !inSubfolders.includes(file))
      .map((file) => ({ file, component, text: sentPartOf(component, file, scan) })),
  );
  const imported = importedNames(scan);
  const tools = reviewTools(scan, registration, imported);
  const findings = [
    ...(registration ? [...registration.findings, ...findUnregistered(scan, registration, imported)] : []),
    ...scan.profile.registration
      .filter((file) => /\.(json|toml)$/.test(file))
      .flatMap((file) => checkParses('broken-registration', file, scan.text(file))),
    // With no sign of a harness, tools/ and middleware/ are the project's own code.
    ...(isGuess ? [] : [...tools.findings, ...(await checkModules(scan, registration, tools.paired))]),
    // Which agent a collection of skills is for is not known, and some need no front matter.
    ...checkDefinitions(scan).map((each): Finding => (isGuess ? { ...each, severity: 'warning' } : each)),
    ...scan.nonEmptyMembers('system_rules').flatMap((file) => checkPastedContent(file, scan.text(file))),
    ...(filesOf('long_term_memory') ?? [])
      .filter((file) => isMemoryIndex(file, scan))
      .flatMap((file) => checkMemoryIndex(file, scan)),
  ];
  return { findings, sent, filesOf };
}

/** Tool code is left to the pairing check, and memory needs no registration. */
function findUnregistered(
  scan: HarnessScan,
  { entries, allEntries, file: registration, isComplete }: RegistrationCheck,
  imported: ReadonlySet<string>,
): Finding[] {
  if (!isComplete) return [];
  const registered = new Set(allEntries.map(({ file }) => file));
  const hasRules = entries.some(({ component }) => component === 'system_rules');
  const candidates = [
    ...(hasRules ? scan.nonEmptyMembers('system_rules') : []),
    ...(['tool_descriptions', 'skills', 'sub_agents'] as const).flatMap((component) => scan.nonEmptyMembers(component)),
    ...scan.nonEmptyMembers('middleware').filter((file) => !isHelper(file, imported)),
  ];
  // What lies in a dot folder is another agent's, and is not registered here.
  return candidates
    .filter((file) => !registered.has(file) && !file.startsWith('.'))
    .map((file) =>
      warning(
        'unregistered',
        { file, line: 1 },
        'it is present but not registered, so nothing loads it',
        `Register it in ${registration}, or delete it.`,
      ),
    );
}
