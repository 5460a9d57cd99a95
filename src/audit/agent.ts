// The audit of a workspace for one agent.

import { COMPONENTS, type Component } from '../harness/components.js';
import type { WorkspaceProfile } from '../harness/profiles/workspace-profile.js';
import { error, type Finding, warning } from './finding.js';
import type { ProjectFiles } from './project/project.js';
import { HarnessScan } from './scan.js';
import { type FileTokens, tokensByFile } from './tokens.js';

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

/** `project` gives the repository's files and history, which several agents share. */
export async function auditAgent(dir: string, chosen: WorkspaceProfile, project: () => Promise<ProjectFiles>) {
  const { profile, reason, isGuess } = chosen;
  const scan = new HarnessScan(dir, profile);
  const { isCli } = scan;
  // Each kind of layout has much code of its own, which a short command should not load for nothing.
  const { findings, sent, filesOf } = isCli
    ? await (await import('./clis/clis.js')).reviewCliLayout(scan, await project())
    : await (await import('./checks/checks.js')).reviewGenericLayout(scan, chosen);
  // Its tools/ and middleware/, if it has those, are then the project's own code.
  const hasNoHarness =
    isGuess && !filesOf('system_rules') && !filesOf('skills') && (await holdsProject(await project(), scan));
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

async function holdsProject(project: ProjectFiles, scan: HarnessScan): Promise<boolean> {
  const { classifyFolder, isProject } = await import('./project/contents.js');
  return isProject(classifyFolder(project, scan));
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
