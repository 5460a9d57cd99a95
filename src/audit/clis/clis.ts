import { isAtOrBelow } from '../../support/files/files.js';
import type { LayoutReview } from '../review.js';
import { reviewRules } from '../rules/rules.js';
import { checkSyntax } from '../syntax.js';
import { type SentText, sentByCli } from '../tokens.js';

// A repository as one agent CLI sees it. Only that CLI's needs count here, and none of ahe's own conventions.

import type { Component } from '../../harness/components.js';
import { definitionFaults } from '../../harness/external/loading/definitions.js';
import { settingsFaults } from '../../harness/external/loading/settings-faults.js';
import { isAutoLoadedModule } from '../../harness/external/roles.js';
import { hooksAndServersIn, isSettingsFile } from '../../harness/external/settings.js';
import { cliFactsOf } from '../../harness/profiles/cli-facts.js';
import type { Finding } from '../finding.js';
import type { ProjectFiles } from '../project/project.js';
import type { HarnessScan } from '../scan.js';
import { checkDefinitionFile, findMisplacedDefinitions, isSampleSkill } from './definitions.js';
import { checkEncodings } from './encodings.js';
import { checkListedFiles } from './listed-files.js';
import { checkLinks } from './missing.js';
import { readPlugins } from './plugins.js';
import { checkScripts } from './scripts.js';
import { frontMatterSource, readSettingsSource, type SettingsSource, toFinding } from './source.js';
import { findMisplacedFiles, findUnusedScripts } from './unused-files.js';

const RUNS_CODE: Component[] = ['middleware', 'tool_implementations'];

interface CliReview {
  findings: Finding[];
  /** The files of components that lie outside the profile's places: settings with hooks or servers, and plugins. */
  files: [file: string, Component][];
  /** The project's own settings. */
  settings: SettingsSource[];
}

export async function reviewCliLayout(scan: HarnessScan, project: ProjectFiles): Promise<LayoutReview> {
  await scan.widen();
  const cli = await reviewCliFiles(scan, project);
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

/** All but the text of its rules. */
async function reviewCliFiles(scan: HarnessScan, project: ProjectFiles): Promise<CliReview> {
  const { profile } = scan;
  const { local = [], loading } = cliFactsOf(profile);
  const plugins = readPlugins(scan, project);
  const findings = [...plugins.findings];
  const settingsFiles = [...profile.registration, ...local].filter(isSettingsFile);
  const settings = settingsFiles
    // A plugin at the top has the project's .mcp.json for its own, and may write it in another way.
    .filter((file) => !plugins.sources.some((source) => source.file === file))
    .flatMap((file) => readSettingsSource(scan, file, findings) ?? []);
  const isRead = (file: string) => [...settings, ...plugins.sources].some((source) => source.file === file);
  // Shared settings that git ignores may register a hook on each developer's machine.
  const mayExist = (file: string) =>
    scan.resolve(file) || (scan.profile.registration.includes(file) && project.isIgnored(file));
  const areHooksKnown = settingsFiles.every((file) => isRead(file) || !mayExist(file));
  const definitions = [...scan.definitions(), ...plugins.definitions];
  const inFrontMatter = loading?.hooks?.in_front_matter ? scan.definitions().flatMap(frontMatterSource) : [];
  const sources = [...settings, ...inFrontMatter, ...plugins.sources];

  const byFile = new Map(settings.map(({ file, content }) => [file, content]));
  for (const definition of definitions.filter(({ file }) => !isSampleSkill(file, scan))) {
    const faults = definitionFaults(definition, profile, byFile);
    findings.push(...faults.map((fault) => toFinding(fault)), ...checkDefinitionFile(definition, scan));
  }
  for (const source of sources.filter(({ isForSeveralClis }) => !isForSeveralClis))
    findings.push(...settingsFaults(source.file, source.content, profile).map((fault) => toFinding(fault, source)));
  const modules = [...scan.files.keys()].filter((file) => isAutoLoadedModule(profile, file));
  findings.push(
    ...(await checkScripts(scan, sources, project)),
    ...(await Promise.all(modules.map((file) => checkSyntax(file, scan.text(file))))).flat(),
    ...(areHooksKnown ? await findUnusedScripts(scan, sources) : []),
    ...checkListedFiles(scan, settings, project),
    ...checkEncodings(
      [...sources, ...definitions.filter(({ isNote }) => !isNote)].map(({ file }) => file),
      scan,
    ),
    ...(await findMisplacedFiles(scan)).filter(({ file }) => !definitions.some((each) => isAtOrBelow(file, each.file))),
    ...findMisplacedDefinitions(scan),
    ...checkLinks(scan, project),
  );

  const launches = hooksAndServersIn(new Map(sources.map(({ file, content }) => [file, content])));
  const files: CliReview['files'] = [
    ...launches.map(({ file, component }): [string, Component] => [file, component]),
    ...plugins.definitions.map(({ file, kind }): [string, Component] => [file, kind.component ?? 'skills']),
  ];
  return { findings, files, settings };
}
