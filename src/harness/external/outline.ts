import path from 'node:path';
import { AGENT_CLIS, isCliName } from '../../config/agent-clis.js';
import { renderPrompt } from '../../support/assets.js';
import { InputError } from '../../support/errors.js';
import { isAtOrBelow } from '../../support/files/files.js';
import { oneLine } from '../../support/text/text.js';
import type { Component } from '../components.js';
import type { HarnessOutline, LayoutSpec } from '../harness.js';
import { splitFrontMatter } from '../load/skill.js';
import { cliFactsOf } from '../profiles/cli-facts.js';
import { componentIn, type Profile } from '../profiles/profiles.js';
import { fileText, harnessId, type Snapshot } from '../snapshot.js';
import { fixedSettingsIn } from './fixed-settings.js';
import { listedFiles } from './listed-files.js';
import { definitionFaults, definitionKindOf, missingKeys, readDefinition, SKILL_FILE } from './loading/definitions.js';
import type { LoadFault } from './loading/loading.js';
import { isInBuildFolder, scriptsNeededBy } from './loading/scripts.js';
import { settingsFaults } from './loading/settings-faults.js';
import { rulesImportsIn } from './mentions.js';
import { isInProfile, profileInEffect, readsImports } from './places.js';
import { definesComponent, externalRolesOf, isAutoLoadedModule } from './roles.js';
import {
  type AgentSettings,
  componentOfKey,
  type HookOrServer,
  hooksAndServersIn,
  isSettingsFile,
  parseSettings,
} from './settings.js';

/** Checks what can be checked without running the agent. Throws an `InputError` that names the file at fault. */
export function outlineExternalHarness(files: Snapshot, given: LayoutSpec): HarnessOutline {
  const profile = profileInEffect(given.profile, files);
  const spec = { ...given, profile };
  const text = (file: string) => fileText(files, file) ?? '';
  const registrations = spec.is_assumed ? [] : profile.registration.filter((file) => files.has(file));
  const settings = new Map(registrations.filter(isSettingsFile).map((file) => [file, parseSettings(file, text(file))]));
  const launches = hooksAndServersIn(settings);
  const roles = externalRolesOf(files, spec, settings);
  for (const file of registrations) roles.delete(file);
  const usedAs = (component: Component) => [...roles.keys()].filter((file) => roles.get(file) === component).sort();
  const definitions = (component: Component) =>
    usedAs(component).filter((file) => componentIn(profile, file) === component && definesComponent(profile, file));
  const [skills, subAgents] = [definitions('skills'), definitions('sub_agents')];
  const imports = readsImports(spec) ? usedAs('system_rules').flatMap((file) => rulesImportsIn(file, text(file))) : [];
  const atTop = externalRolesOf(files, { ...spec, profile: { ...profile, nested: undefined } }, settings);
  const toleratedFaults = [
    ...launches.flatMap((launch) => checkLaunch(launch, files, profile)),
    ...[...settings].flatMap(([file, content]) => settingsFaults(file, content, profile).map(describeFault)),
    ...[...skills, ...subAgents].flatMap((file) => checkDefinition(file, files, profile, settings)),
    ...listedFiles(profile, settings).flatMap(({ file, by }) =>
      files.has(file) ? [] : `${by} names ${file}, which is not in the harness.`,
    ),
    ...imports.flatMap((file) => (files.has(file) ? [] : `The rules import ${file}, which is not in the harness.`)),
  ];
  const wiring = wiringOf(settings);
  const instructions = Object.values(wiring.system_rules ?? {}).filter((value) => typeof value === 'string');
  const started = (component: Component) => launches.filter((launch) => launch.component === component);
  const code = (component: Component) => (spec.command === undefined ? [] : usedAs(component));
  const modules = (component: Component) =>
    usedAs(component).filter((file) => spec.command !== undefined || isAutoLoadedModule(profile, file));
  const rulesIn = (file: string) =>
    atTop.has(file) ? text(file) : `Only for work in its folder, ${file}:\n${text(file)}`;
  const joined = (texts: string[]) => texts.flatMap((each) => each.trim() || []).join('\n\n');
  return {
    ...{ id: harnessId(files), spec: given, files, roles, registrations, wiring, toleratedFaults },
    needsCheckout: { files: [...roles.keys()].filter((file) => !atTop.has(file)) },
    scriptOfFault: new Map(
      launches.flatMap((each) => each.scripts.map((script) => [describeMissingScript(each, script), script])),
    ),
    mixed: code('middleware').filter((file) => !componentIn(profile, file)),
    rules: joined([...usedAs('system_rules').map(rulesIn), ...instructions]),
    fixed: fixedSettingsIn(profile, files, [...registrations, ...skills, ...subAgents, ...code('middleware')]),
    inventory: {
      agent: describeAgent(spec),
      tools: [
        ...started('tool_implementations').map(({ name }) => ({ name, description: 'an MCP server' })),
        ...modules('tool_implementations').map((name) => ({ name, description: 'code' })),
      ],
      middleware: [
        ...started('middleware').map(({ name, command }) => `${name} hook: ${oneLine(command, 200)}`),
        ...modules('middleware'),
      ],
      skills: skills.map(nameOf),
      subAgents: subAgents.map(nameOf),
      memory: joined(usedAs('long_term_memory').map(text)),
    },
    adviceOn: () => 'Place, name or register it as the guide shows',
  };
}

function describeAgent({ profile: { name }, command }: LayoutSpec): string {
  return command === undefined && isCliName(name)
    ? renderPrompt('debugger/agent-cli', { title: AGENT_CLIS[name].title })
    : renderPrompt('debugger/agent-command');
}

function nameOf(file: string): string {
  const { dir, name } = path.posix.parse(file);
  return /^(SKILL|config|agent)$/.test(name) ? path.posix.basename(dir) : name;
}

function wiringOf(settings: ReadonlyMap<string, AgentSettings>) {
  const wiring: Partial<Record<Component, AgentSettings>> = {};
  for (const [file, content] of settings) {
    for (const [key, value] of Object.entries(content)) {
      const component = componentOfKey(key);
      if (key !== '$schema') wiring[component] = { ...wiring[component], [`${key} in ${file}`]: value };
    }
  }
  return wiring;
}

/** A script that is optional, or that the project may build or install, is only a fault by its absence. */
function checkLaunch(launch: HookOrServer, files: Snapshot, profile: Profile) {
  const { component, command, url, scripts } = launch;
  const subject = describeLaunch(launch);
  const missing = scripts.filter((script) => ![...files.keys()].some((each) => isAtOrBelow(script, each)));
  const complaint = (script: string) => describeMissingScript(launch, script);
  const needed = scriptsNeededBy(launch).flatMap(({ file }) => (isInBuildFolder(file) ? [] : file));
  const own = missing.find((script) => isInProfile(profile, script) && needed.includes(script));
  if (own) throw new InputError(complaint(own));
  return [
    ...missing.map(complaint),
    ...(component === 'tool_implementations' && !command && !url ? [`${subject} has no command.`] : []),
    ...(command.includes('AHE_WORKSPACE') ? [`${subject} uses AHE_WORKSPACE, which is set only in trials.`] : []),
  ];
}

function describeLaunch({ file, component, name }: HookOrServer): string {
  return `${file}: the ${component === 'middleware' ? `${name} hook` : `MCP server ${name}`}`;
}

function describeMissingScript(launch: HookOrServer, script: string): string {
  return `${describeLaunch(launch)} runs ${script}, which is not in the harness. Add the file, or fix the path.`;
}

function describeFault({ file, problem, fix }: LoadFault): string {
  return `${file}: ${problem}. ${fix}`;
}

/** Refuses a definition that lacks a key which the agent requires. A change is held to more than the agent requires. */
function checkDefinition(
  file: string,
  files: Snapshot,
  profile: Profile,
  settings: ReadonlyMap<string, AgentSettings>,
): string[] {
  const text = fileText(files, file) ?? '';
  if (!cliFactsOf(profile).loading?.definitions) return checkGenericDefinition(file, text);
  const kind = definitionKindOf(profile, file, (each) => files.has(each));
  if (!kind) return [];
  const definition = readDefinition(file, text, kind);
  const faults = definitionFaults(definition, profile, settings);
  if (!file.endsWith('.md')) return faults.map(describeFault);
  const given: AgentSettings = splitFrontMatter(text);
  const error = faults.find(({ severity }) => severity === 'error');
  if (error && !definition.fault && kind.requires?.some((key) => !given[key]) && (given.name || !kind.among_notes))
    throw new InputError(describeFault(error));
  if (faults.length > 0) return faults.map(describeFault);
  const wanted = file.endsWith(SKILL_FILE) ? ['name', 'description'] : (kind.requires ?? ['description']);
  return describeMissingKeys(file, missingKeys(definition, wanted));
}

/** For an agent whose needs are not known. */
function checkGenericDefinition(file: string, text: string): string[] {
  const given: AgentSettings = isSettingsFile(file) ? parseSettings(file, text) : splitFrontMatter(text);
  const missing = ['name', 'description'].filter((key) => !given[key]);
  const [complaint] = file.endsWith('.md') ? describeMissingKeys(file, missing) : [];
  if (complaint) throw new InputError(complaint);
  return [];
}

function describeMissingKeys(file: string, missing: readonly string[]): string[] {
  const fix = 'Start it with a block between --- lines that gives name and description.';
  return missing.length > 0 ? [`${file} has no ${missing.join(' or ')}. ${fix}`] : [];
}
