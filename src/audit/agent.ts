// The audit of a workspace for one agent.

import { COMPONENTS, type Component } from '../harness/components.js';
import type { WorkspaceProfile } from '../harness/profiles/workspace-profile.js';
import { checkDefinitions } from './checks/definitions.js';
import { checkModules } from './checks/modules.js';
import { checkMemoryIndex, checkPastedContent } from './checks/prose.js';
import { RegistrationCheck } from './checks/registration.js';
import { checkParses } from './checks/settings.js';
import { importedNames, isHelper, reviewTools } from './checks/tools.js';
import { reviewCli } from './clis/clis.js';
import { error, type Finding, warning } from './finding.js';
import { classifyFolder, isProject } from './project/contents.js';
import type { ProjectFiles } from './project/project.js';
import { reviewRules } from './rules/rules.js';
import { HarnessScan } from './scan.js';
import { type FileTokens, isMemoryIndex, type SentText, sentByCli, sentPartOf, tokensByFile } from './tokens.js';

const RUNS_CODE: Component[] = ['middleware', 'tool_implementations'];

export interface ComponentReport {
  component: Component;
  present: boolean;
  required: boolean;
  weight: number;
  files: string[];
  /** An estimate of what it adds to each call of the model. */
  tokens: number;
}

export interface AgentReport {
  profile: string;
  /** Why that profile was picked, when none was named. */
  profile_reason?: string;
  /** False for an ordinary project with no rules or skills for any agent. */
  has_harness: boolean;
  components: ComponentReport[];
  tokens: number;
  /** Each file of which the model is sent something with every call, the largest first. */
  tokens_by_file: FileTokens[];
}

interface Review {
  findings: Finding[];
  sent: SentText[];
  /** Nothing if the component is absent. One that is present may have no file, as with stock middleware. */
  filesOf(component: Component): string[] | undefined;
}

/** `project` gives the repository's files and history, which several agents share. */
export async function auditAgent(dir: string, chosen: WorkspaceProfile, project: () => Promise<ProjectFiles>) {
  const { profile, reason, isGuess } = chosen;
  const scan = new HarnessScan(dir, profile);
  const { isCli } = scan;
  const { findings, sent, filesOf } = await (isCli
    ? reviewCliLayout(scan, await project())
    : reviewGenericLayout(scan, chosen));
  // Its tools/ and middleware/, if it has those, are then the project's own code.
  const hasNoHarness =
    isGuess && !filesOf('system_rules') && !filesOf('skills') && isProject(classifyFolder(await project(), scan));
  const byFile = tokensByFile(hasNoHarness ? [] : sent, scan);
  const total = (files: readonly FileTokens[]) => files.reduce((sum, { tokens }) => sum + tokens, 0);
  const components = COMPONENTS.map((component): ComponentReport => {
    const { required = false, weight = 0 } = profile.check[component] ?? {};
    const files = hasNoHarness ? undefined : filesOf(component);
    const tokens = total(byFile.filter((each) => each.component === component));
    // No CLI needs any one component.
    return {
      component,
      present: Boolean(files),
      required: required && !isCli && !hasNoHarness,
      weight,
      files: files ?? [],
      tokens,
    };
  });
  const report: AgentReport = {
    ...{ profile: profile.name, profile_reason: reason, has_harness: !hasNoHarness, components },
    ...{ tokens: total(byFile), tokens_by_file: byFile },
  };
  if (hasNoHarness) return { report, scan, findings: [] };
  // A collection of skills has no rules.
  const isExempt = isCli || (isGuess && filesOf('skills'));
  const absences = isExempt ? [] : components.flatMap((component) => checkPresence(component, scan));
  return { report, scan, findings: [...absences, ...findings, ...scan.findings] };
}

async function reviewCliLayout(scan: HarnessScan, project: ProjectFiles): Promise<Review> {
  await scan.widen();
  const cli = await reviewCli(scan, project);
  const rules = await reviewRules(scan, project);
  const skipped = new Set(
    cli.findings.flatMap(({ rule, severity, file }) => (severity === 'error' && /^invalid-/.test(rule) ? file : [])),
  );
  const sent = [
    ...rules.sent.map((each): SentText => ({ ...each, component: 'system_rules' })),
    ...sentByCli(scan, cli.settings, skipped),
  ];
  const filesOf = (component: Component) => {
    const files = new Set([
      ...scan.nonEmptyMembers(component).filter((file) => !(RUNS_CODE.includes(component) && file.endsWith('.md'))),
      ...sent.flatMap((each) => (each.component === component && each.text.trim() ? each.file : [])),
      // A server describes its own tools.
      ...cli.files.flatMap(([file, role]) =>
        role === component.replace('descriptions', 'implementations') ? file : [],
      ),
    ]);
    return files.size > 0 ? [...files] : undefined;
  };
  return { findings: [...cli.findings, ...rules.findings], sent, filesOf };
}

/** ahe's own, those of its kin, and one that a profile file describes. */
async function reviewGenericLayout(
  scan: HarnessScan,
  { inSubfolders = [], isGuess }: WorkspaceProfile,
): Promise<Review> {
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

function checkPresence({ component, present, required }: ComponentReport, scan: HarnessScan): Finding[] {
  const empty = scan.members(component).filter((file) => !scan.text(file).trim());
  const findings = empty.map((file) =>
    warning('empty-file', { file, line: 1 }, 'it is empty, so it does not count', 'Fill it in, or delete it.'),
  );
  if (present || !required) return findings;
  const { files = [], dirs = [] } = scan.profile.check[component] ?? {};
  const places = [...files, ...dirs.map((dir) => `${dir}/`)];
  const message = `the ${scan.profile.name} profile requires ${component}, and there is none`;
  return [
    ...findings,
    error('missing-component', { file: empty[0] ?? places[0] ?? '.' }, message, `Write it in ${places.join(' or ')}.`),
  ];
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
