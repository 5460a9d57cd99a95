// Checks a workspace's harness without calling a model. checks/ serves the built-in agent's layout, clis/ the
// settings, hooks and skills of an agent CLI, and rules/ the text of its rules.

import path from 'node:path';
import { locateProject, type ProjectQuery } from '../config/project.js';
import { treeOnDisk } from '../harness/file-tree.js';
import { type ManifestReading, readManifests } from '../harness/manifest/read.js';
import { agentTitle } from '../harness/profiles/cli-facts.js';
import { cliMarkerIn } from '../harness/profiles/profiles.js';
import { profilesOfWorkspace } from '../harness/profiles/workspace-profile.js';
import { redact } from '../support/secrets.js';
import { type AgentReport, auditAgent, type ComponentReport } from './agent.js';
import { checkManifest } from './checks/manifests.js';
import { checkSecrets } from './checks/secrets.js';
import { error, type Finding } from './finding.js';
import { ProjectFiles } from './project/project.js';
import type { HarnessScan, HarnessScans } from './scan.js';

const MANIFEST_KEY = /"(changes|harness_spec_version)"|^<{7} /m;

export interface AuditOptions extends ProjectQuery {
  /** A name or a file. By default, the config's, or else each one that fits. */
  profile?: string;
}

/** The keys that it shares with `AgentReport` are those of the first of `agents`. */
export interface AuditReport extends AgentReport {
  workspace: string;
  /** Out of 10, to one decimal. */
  score: number;
  manifests: number;
  /** Each agent that the workspace has files for. */
  agents: AgentReport[];
  /** For all of them. */
  findings: Finding[];
}

/** All that `audit` and `validate` share: everything that needs no history. */
export async function inspectWorkspace(options: AuditOptions & { strict?: boolean }) {
  const project = await locateProject(options);
  const { workspace, runs, secrets } = project;
  const tree = treeOnDisk(workspace);
  const [profile, ...others] = await profilesOfWorkspace(project, options.profile, tree);
  let listing: Promise<ProjectFiles> | undefined;
  const listed = () => (listing ??= ProjectFiles.at(tree));
  const first = await auditAgent(workspace, profile, listed);
  const audits = [first];
  for (const other of others) audits.push(await auditAgent(workspace, other, listed));
  const scans: HarnessScans = [first.scan, ...audits.slice(1).map(({ scan }) => scan)];

  const { isCli } = first.scan;
  const isOwnLayout = !isCli && first.report.has_harness;
  // A project that has never met ahe may have a manifests/ of its own.
  const isOurs = ({ file, manifest, folded }: ManifestReading) =>
    manifest || folded || MANIFEST_KEY.test(first.scan.read(path.relative(workspace, file)) ?? '');
  const manifests = (await readManifests(workspace)).filter((each) => isOwnLayout || project.file || isOurs(each));
  const rules = { dir: workspace, runs, strict: options.strict };
  const findings = [
    ...(isCli &&
    !cliMarkerIn(workspace, profile.profile) &&
    !profile.reason &&
    first.report.components.every(({ present }) => !present) &&
    first.scan.files.size === 0
      ? [noHarnessFinding(first.scan)]
      : []),
    ...withoutRepeats(
      audits.map((each) => each.findings),
      first.scan,
    ),
    ...(await Promise.all(manifests.map((reading) => checkManifest(reading, rules)))).flat(),
    ...(await (first.report.has_harness ? checkSecrets(scans, secrets) : [])),
  ];
  const valid = manifests.filter(({ manifest }) => manifest).length;
  const report: AuditReport = {
    workspace,
    ...first.report,
    score: scoreOf(first.report.components, valid > 0),
    manifests: valid,
    agents: audits.map((each) => each.report),
    findings: findings.map((finding) => ({
      ...finding,
      message: redact(finding.message, secrets),
      fix: redact(finding.fix, secrets),
    })),
  };
  return { report, scans, manifests };
}

function noHarnessFinding({ profile }: HarnessScan): Finding {
  const file = profile.check.system_rules?.files[0] ?? '.';
  const message = `there are no rules, skills or settings for ${agentTitle(profile)} here`;
  return error('missing-component', { file }, message, `Write ${file}, or name another folder or profile.`);
}

/** Agents share files, often through links. A line's finding is given for the first agent only, unless a later one's is an error. */
function withoutRepeats(byAgent: readonly Finding[][], scan: HarnessScan): Finding[] {
  const byPlace = new Map<string, { agent: number; findings: Finding[] }>();
  const hasError = (findings: readonly Finding[]) => findings.some(({ severity }) => severity === 'error');
  for (const [agent, findings] of byAgent.entries()) {
    for (const finding of findings) {
      const place = [finding.rule, scan.resolve(finding.file) ?? finding.file, finding.line].join('\0');
      const said = byPlace.get(place);
      if (said?.agent === agent) {
        if (said.findings.every(({ message }) => message !== finding.message)) said.findings.push(finding);
      } else if (!said || (hasError([finding]) && !hasError(said.findings)))
        byPlace.set(place, { agent, findings: [finding] });
    }
  }
  return [...byPlace.values()].flatMap(({ findings }) => findings);
}

function scoreOf(components: readonly ComponentReport[], hasManifests: boolean): number {
  const weigh = (some: readonly ComponentReport[]) => some.reduce((sum, { weight }) => sum + weight, 0);
  const earned = weigh(components.filter(({ present }) => present)) + Number(hasManifests);
  return Math.round((100 * earned) / (weigh(components) + 1)) / 10;
}
