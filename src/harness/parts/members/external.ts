import path from 'node:path';
import { isAtOrBelow } from '../../../support/files/files.js';
import { isRecord } from '../../../support/formats/schema.js';
import type { Component } from '../../components.js';
import { listedFiles, rulePatterns, rulesMatching } from '../../external/listed-files.js';
import { isCodeFile, rulesImportsIn } from '../../external/mentions.js';
import { profileInEffect, readsImports } from '../../external/places.js';
import { definesComponent, isAutoLoadedModule } from '../../external/roles.js';
import { type AgentSettings, type HookOrServer, hooksAndServersIn, readableSettings } from '../../external/settings.js';
import type { HarnessOutline, LayoutSpec } from '../../harness.js';
import { isInFolders } from '../../paths.js';
import { cliFactsOf, factOfEveryCli } from '../../profiles/cli-facts.js';
import { componentIn, type Profile, subfolderOf } from '../../profiles/profiles.js';
import { fileText, type Snapshot } from '../../snapshot.js';
import { subAgentsOf } from './external-sub-agents.js';
import { type Member, type Members, readMarkdown, withLoadedFiles } from './member.js';

const LAUNCH_KEYS = ['hooks', 'mcp', 'mcpServers', 'mcp_servers'];

/** The members of a harness of an agent CLI or a command. */
export function externalAgentMembers({ files, roles, needsCheckout }: HarnessOutline, spec: LayoutSpec): Members {
  const profile = profileInEffect(spec.profile, files);
  const isCommand = spec.command !== undefined;
  const usedAs = (component: Component) => [...roles.keys()].filter((file) => roles.get(file) === component).sort();
  const definitions = (component: Component) =>
    usedAs(component).filter((file) => componentIn(profile, file) === component && definesComponent(profile, file));

  const settings = spec.is_assumed ? new Map<string, AgentSettings>() : readableSettings(files, profile);
  const listed = rulesMatching(rulePatterns(profile, settings), roles.keys());
  const atTop = isCommand ? usedAs('system_rules') : [...definitions('system_rules'), ...listed];
  const rules = new Set(atTop.filter((file) => !subfolderOf(profile, file) && !isForSomePaths(file, files)));
  for (const file of readsImports(spec) ? rules : [])
    for (const imported of rulesImportsIn(file, fileText(files, file) ?? '')) rules.add(imported);
  const skillFiles = definitions('skills');
  if (isCommand)
    skillFiles.push(...usedAs('skills').filter((file) => file.endsWith('/SKILL.md') && !skillFiles.includes(file)));
  const skills = skillFiles.map((file) => skillOf(file, files));
  for (const skill of skills) if (needsCheckout?.files.includes(skill.file)) skill.listing = undefined;
  const { commands, agents: { settings: agentTables = [] } = {} } = cliFactsOf(profile);
  for (const skill of commands?.for_people ? skills : [])
    if (skill.kind === 'command') Object.assign(skill, { listing: undefined, isForPeople: true });
  const notes = usedAs('skills').filter((file) => !skills.some((skill) => skill.files.includes(file)));
  const agents = subAgentsOf(definitions('sub_agents'), files, profile, settings);
  const withoutMembers = (key: string, value: unknown) =>
    agentTables.includes(key) && isRecord(value)
      ? Object.entries(value).filter(([name]) => !agents.some((agent) => agent.name === name))
      : [value];
  return {
    members: [
      ...usedAs('system_rules').flatMap((file) => (rules.has(file) ? [] : rulesFileOf(file, files))),
      ...skills,
      ...notes.map((file) => noteOf(file, files)),
      ...agents,
      ...modulesOf(files, profile, settings),
      ...hooksAndServersIn(settings).map((launch) => launchMember(launch, files)),
    ],
    rules: [...rules, ...(isCommand ? usedAs('long_term_memory') : [])],
    settings: [...settings].flatMap(([file, content]) =>
      Object.entries(content).flatMap(([key, value]) =>
        LAUNCH_KEYS.includes(key) ? [] : withoutMembers(key, value).map((rest) => ({ file, key, value: rest })),
      ),
    ),
  };
}

function isForSomePaths(file: string, files: Snapshot): boolean {
  return isInFolders(factOfEveryCli('rule_folders'), file) && /^paths:/m.test(readMarkdown(file, files).frontMatter);
}

function rulesFileOf(file: string, files: Snapshot): Member {
  const { body, frontMatter } = readMarkdown(file, files);
  return {
    kind: 'rules_file',
    key: file,
    name: file,
    file,
    own: [file],
    files: [file],
    offer: frontMatter,
    text: body,
  };
}

/** A skill, or a command. */
function skillOf(file: string, files: Snapshot): Member {
  const { description, body, frontMatter } = readMarkdown(file, files);
  const { dir, base, name: stem } = path.posix.parse(file);
  const hasFolder = base === 'SKILL.md';
  const name = hasFolder ? path.posix.basename(dir) : stem;
  const own = hasFolder ? [...files.keys()].filter((each) => isAtOrBelow(dir, each)) : [file];
  const summary = description || body.split('\n\n')[0];
  return {
    ...{
      kind: hasFolder ? 'skill' : 'command',
      key: file,
      name,
      file,
      own,
      files: withLoadedFiles(files, own),
      text: body,
    },
    offer: [frontMatter, summary],
    listing: /^disable-model-invocation: *true/m.test(frontMatter) ? undefined : `${name}: ${summary}`,
  };
}

function noteOf(file: string, files: Snapshot): Member {
  const text = isCodeFile(file) ? undefined : fileText(files, file);
  return { kind: 'note', key: file, name: file, file, own: [file], files: withLoadedFiles(files, [file]), text };
}

function launchMember(
  { file, component, name, command, settings, paths, keys }: HookOrServer,
  files: Snapshot,
): Member {
  const own = [...new Set(paths)].filter((each) => files.has(each));
  const shared = { file, own, files: withLoadedFiles(files, own), entries: [{ file, path: keys }] };
  if (component === 'middleware') {
    const hook = { event: name, matcher: String(settings.matcher ?? ''), command };
    return { ...shared, kind: 'hook', key: JSON.stringify([file, name, settings]), name: command, hook, settings };
  }
  // Its code writes its tools' descriptions.
  const offer = [settings, shared.files.map((each) => fileText(files, each) ?? '')];
  return { ...shared, kind: 'mcp_server', key: `${file} ${name}`, name, offer };
}

/** The plugins and tools that the agent imports. Other code among the tools only serves them. */
function modulesOf(files: Snapshot, profile: Profile, settings: ReadonlyMap<string, AgentSettings>): Member[] {
  const listed = listedFiles(profile, settings).filter(({ component }) => component === 'middleware');
  const modules = [...files.keys()].filter(
    (file) => isAutoLoadedModule(profile, file) || listed.some((each) => each.file === file),
  );
  return modules.sort().flatMap((file): Member | [] => {
    const loaded = withLoadedFiles(files, [file]);
    const sources = loaded.map((each) => fileText(files, each) ?? '');
    // Its code writes its tools' descriptions.
    const offer = sources.some((source) => /(?<![.\w])execute\s*[(:,]/.test(source)) ? sources : undefined;
    const shared = { key: file, name: path.posix.parse(file).name, file, own: [file], files: loaded, offer };
    if (componentIn(profile, file) === 'tool_implementations') return offer ? { ...shared, kind: 'tool' } : [];
    const entries = listed.flatMap((each) => (each.file === file ? { file: each.by, path: each.keys } : []));
    return { ...shared, kind: 'middleware', entries, decidesToAct: true };
  });
}
