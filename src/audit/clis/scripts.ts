// Hooks, MCP servers and status lines whose script cannot start.

import { existsSync, statSync } from 'node:fs';
import path from 'node:path';
import type { SettingKeys } from '../../harness/external/loading/loading.js';
import { isInBuildFolder, type NeededScript, scriptsNeededBy } from '../../harness/external/loading/scripts.js';
import { isInAgentFolder } from '../../harness/external/mentions.js';
import { hooksAndServersIn } from '../../harness/external/settings.js';
import { agentTitle, cliFactsOf } from '../../harness/profiles/cli-facts.js';
import { isProjectRoot } from '../../harness/snapshot.js';
import { isAtOrBelow, isInside, relativeAncestorsOf } from '../../support/files/files.js';
import { isRecord } from '../../support/formats/schema.js';
import { isUtf16 } from '../../support/text/encoding.js';
import { shellWord } from '../../support/text/text.js';
import { error, type Finding, type FindingLocation, warning } from '../finding.js';
import type { ProjectFiles } from '../project/project.js';
import { RunnerTasks } from '../rules/references/dead-commands.js';
import { taskCallOf } from '../rules/references/runners.js';
import { parseRuleCommands as shellCommandsIn } from '../rules/references/shell.js';
import type { HarnessScan } from '../scan.js';
import { checkSyntax } from '../syntax.js';
import { checkHelpers } from './helpers.js';
import { isMissing } from './missing.js';
import type { SettingsSource } from './source.js';

const RULE = 'script-cannot-run';
/** Without a first line that says otherwise, the shell takes each of these for a shell script. */
const NEEDS_INTERPRETER = /\.(py|[cm]?[jt]s|rb|pl|php)$/;
/** One person's checkout. A container's user is the same for all, and a dot folder there holds personal tools. */
const IN_HOME_FOLDER =
  /^\/(Users|home)\/(?!(node|vscode|ubuntu|runner|user|agent|linuxbrew)\/)[^/]+\/(?!\.|dotfiles\/)/;
const FROM_VARIABLE = /\$\{?((?:CLAUDE|CODEX|GEMINI)_(?:PROJECT|PLUGIN|WORK|ROOT|REPO)\w*)\}?"?\/([\w./-]+)/;
const FOR_WINDOWS = /\.(cmd|bat|exe|ps1)$/i;

interface ConfiguredCommand {
  source: SettingsSource;
  keys: SettingKeys;
  /** Such as "a Stop hook". */
  subject: string;
  command: string;
  settings: Record<string, unknown>;
}

export function configuredCommands(scan: HarnessScan, sources: readonly SettingsSource[]): ConfiguredCommand[] {
  const others = cliFactsOf(scan.profile).loading?.command_settings ?? [];
  return sources.flatMap((source) => [
    ...hooksAndServersIn(new Map([[source.file, source.content]])).map(({ component, name, ...launch }) => ({
      ...launch,
      source,
      subject: component === 'middleware' ? `the ${name} hook` : `the MCP server ${name}`,
    })),
    ...others.flatMap((key) => {
      const settings = source.content[key];
      if (!isRecord(settings) || typeof settings.command !== 'string') return [];
      return { source, keys: [key], subject: key, command: settings.command, settings };
    }),
  ]);
}

export async function checkScripts(
  scan: HarnessScan,
  sources: readonly SettingsSource[],
  project: ProjectFiles,
): Promise<Finding[]> {
  const findings: Finding[] = [];
  const checked = new Set<string>();
  const tasks = new RunnerTasks(project);
  for (const command of configuredCommands(scan, sources)) {
    const { source, subject } = command;
    findings.push(...checkVariables(command, scan), ...checkTasks(command, tasks, scan));
    for (const given of scriptsNeededBy(command, source.plugin)) {
      const root = [scan.dir, scan.root].find((each) => path.isAbsolute(given.file) && isInside(each, given.file));
      const script = root ? { ...given, file: path.relative(root, given.file) } : given;
      const { file } = script;
      const isThere = path.isAbsolute(file) ? existsSync(file) : project.has(file);
      const key = JSON.stringify(isThere ? script : [source.file, file]);
      if (checked.has(key)) continue;
      checked.add(key);
      if (path.isAbsolute(file)) {
        if (isThere || !IN_HOME_FOLDER.test(file)) continue;
        const message = `${subject} runs ${file}, which is in one person's home folder and not on this machine`;
        findings.push(warning(RULE, placeOf(command), message, "Give the path from the project's top."));
      } else if (isThere) {
        findings.push(...(await checkScript(script, subject, scan)), ...checkHelpers(file, scan, project));
      } else if (
        (isMissing(file, project) || isIgnoredWith(source, file, scan, project)) &&
        !mayBeElsewhere(file, source, scan, project.above) &&
        // A plugin's release may bring a program that its source lacks.
        !(source.plugin && !path.posix.extname(file))
      ) {
        const message = `${subject} runs ${file}, which does not exist`;
        findings.push(error('broken-registration', placeOf(command), message, 'Add the file, or fix the path.'));
      }
    }
  }
  return findings;
}

/** Some keep the agent's whole folder out of git. Where its settings are, its scripts should then be too. */
function isIgnoredWith(source: SettingsSource, file: string, scan: HarnessScan, project: ProjectFiles): boolean {
  const isLinked = scan.deadLinks.some((link) => isAtOrBelow(link, file));
  return (
    !isInBuildFolder(file) &&
    !isLinked &&
    relativeAncestorsOf(source.file).some((each) => isAtOrBelow(each, file) && project.isIgnored(each))
  );
}

function placeOf({ source, keys }: ConfiguredCommand): FindingLocation {
  return { file: source.file, line: source.lineOf([...keys, 'command']) };
}

/** A path that starts with a variable which looks like the CLI's own, such as $CLAUDE_PROJECT_ROOT, and is not. */
function checkVariables(command: ConfiguredCommand, scan: HarnessScan): Finding[] {
  const { source, subject } = command;
  const { project_variables: known = [] } = cliFactsOf(scan.profile);
  // A skill's hooks are given its folder, as a plugin's are.
  if (source.plugin || source.file.endsWith('.md')) return [];
  const [, name = '', file = ''] = FROM_VARIABLE.exec(command.command) ?? [];
  const isSet = known.includes(name) || new RegExp(`${name}(=|":|:-)`).test(JSON.stringify(source.content));
  if (!name || isSet || !scan.resolve(file)) return [];
  const message = `${subject} looks for ${file} in $${name}, which ${agentTitle(scan.profile)} does not set`;
  return [warning(RULE, placeOf(command), message, `Write $${known[0] ?? '(git rev-parse --show-toplevel)'}.`)];
}

/** A hook such as `npm run lint`. A plugin's runs in another project. */
function checkTasks(command: ConfiguredCommand, tasks: RunnerTasks, scan: HarnessScan): Finding[] {
  if (
    command.source.plugin ||
    command.settings.cwd ||
    isInAheProject(scan) ||
    /\bcd\s+[~/]|--if-present|\|\||\bif\b/.test(command.command)
  )
    return [];
  return shellCommandsIn(command.command).flatMap(({ words }) => {
    const call = taskCallOf(words);
    const dead = call && tasks.check(call, '.');
    if (!dead?.hasFile) return [];
    return warning(
      'dead-command',
      placeOf(command),
      `${command.subject} fails: ${dead.message}`,
      'Define it, or fix the command.',
    );
  });
}

/** A harness in an ahe project works on its tasks' files. */
function isInAheProject({ dir }: HarnessScan): boolean {
  return isProjectRoot(path.dirname(dir));
}

/** Whether the command may start in another folder than the workspace's top, and find its script there. */
function mayBeElsewhere(file: string, source: SettingsSource, scan: HarnessScan, above: readonly string[]): boolean {
  const folders = [...above, ...(source.file.endsWith('.md') ? [path.posix.dirname(source.file)] : [])];
  return (
    (isInAheProject(scan) && !isInAgentFolder(file)) ||
    folders.some((folder) => scan.resolve(path.posix.join(folder, file)))
  );
}

async function checkScript(
  { file, interpreter }: NeededScript,
  subject: string,
  scan: HarnessScan,
): Promise<Finding[]> {
  const bytes = scan.bytes(file);
  if (!bytes || FOR_WINDOWS.test(file)) return [];
  if (isUtf16(bytes))
    return [error(RULE, { file, line: 1 }, `${subject} runs it, but it is saved as UTF-16`, 'Save the file as UTF-8.')];
  const text = String(bytes);
  const [firstLine = ''] = text.split('\n', 1);
  const place = { file, line: 1 };
  const findings = /\.[cm]?[jt]s$/.test(file) ? await checkSyntax(file, text) : [];
  const toPlainLineEnds = 'Save it with LF line ends, and keep them with `eol=lf` in .gitattributes.';
  if (interpreter) {
    const isShell = /sh$|^source$|^\.$/.test(interpreter) && interpreter !== 'pwsh';
    const message = `${subject} runs it, but a shell takes its Windows line ends for part of each command`;
    return isShell && firstLine.endsWith('\r') ? [warning(RULE, place, message, toPlainLineEnds)] : findings;
  }
  const faults: [cause: string, fix: string][] = [];
  const fail = (cause: string, fix: string) => faults.push([cause, fix]);
  if (process.platform !== 'win32' && (statSync(path.join(scan.dir, file)).mode & 0o111) === 0)
    fail('it is not executable', `Run \`chmod +x ${shellWord(file)}\`, and commit that.`);
  if (!firstLine.startsWith('#!') && NEEDS_INTERPRETER.test(file))
    fail(
      'it does not start with #!',
      'Name its interpreter on the first line, such as #!/usr/bin/env python3, with no byte order mark.',
    );
  // `env -S`, and an option after the interpreter, take the carriage return for a space or ignore it.
  if (/^#!\s*(\S*env\s+)?[^\s-]\S*\r$/.test(firstLine))
    fail('its Windows line end becomes part of the name of its interpreter', toPlainLineEnds);
  if (faults.length === 0) return findings;
  const message = `${subject} runs it, but ${faults.map(([cause]) => cause).join(', and ')}`;
  return [...findings, error(RULE, place, message, faults.map(([, fix]) => fix).join(' '))];
}
