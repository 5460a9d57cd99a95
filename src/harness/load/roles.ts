import path from 'node:path';
import { isAtOrBelow } from '../../support/files/files.js';
import { type Component, componentOf } from '../components.js';
import { fileText, type Snapshot } from '../snapshot.js';
import { agentsOf, type Harness } from './load.js';
import { filesInCommands, isIsolateModule } from './references.js';
import type { Skill } from './skill.js';

/**
 * Every workspace file that a harness uses, bar its own registration, with the component that it is used as.
 * `imported` are the files that went into its bundle.
 */
export function rolesOf(harness: Harness, imported: readonly string[]): Map<string, Component> {
  const { files } = harness;
  const roles = new Map<string, Component>();
  const assign = (component: Component, used: readonly (string | undefined)[]) => {
    for (const file of used) if (file && files.has(file) && !roles.has(file)) roles.set(file, component);
  };
  const launched: string[] = [];
  for (const agent of agentsOf(harness)) {
    const [servers, hooks] = [filesNamedByCommands(files, agent.mcpServers), filesNamedByCommands(files, agent.hooks)];
    assign(agent === harness ? 'system_rules' : 'sub_agents', agent.rulesFiles);
    assign(
      'tool_descriptions',
      agent.tools.map((tool) => tool.descriptionFile),
    );
    assign('tool_implementations', [...agent.tools.map((tool) => tool.file), ...servers]);
    assign('middleware', [...agent.middleware.map((each) => each.file), ...hooks]);
    assign('skills', skillFiles(agent.skills));
    launched.push(
      ...servers,
      ...hooks,
      ...agent.tools.map((tool) => tool.file).filter((file) => !isIsolateModule(file)),
    );
  }
  assign('sub_agents', [...harness.subAgents.keys()]);
  assign('long_term_memory', [...harness.memoryFiles, ...harness.topics]);
  const named = filesNamedByCommands(
    files,
    imported.map((file) => fileText(files, file)),
  );
  for (const file of [...imported, ...withHelpers(files, [...launched, ...named])])
    assign(componentOf(file) ?? (harness.middleware.length > 0 ? 'middleware' : 'tool_implementations'), [file]);
  // All that lies in a sub-agent's folder is that one component, so that one change can bring a whole sub-agent.
  for (const file of roles.keys()) if (componentOf(file) === 'sub_agents') roles.set(file, 'sub_agents');
  return roles;
}

export function skillFiles(skills: readonly Skill[]): string[] {
  return skills.flatMap(({ file, resources }) => [
    file,
    ...resources.map((resource) => path.posix.join(path.posix.dirname(file), resource)),
  ]);
}

function filesNamedByCommands(files: Snapshot, settings: unknown): string[] {
  const places = filesInCommands(settings);
  return [...files.keys()].filter((file) => places.some((place) => isAtOrBelow(place, file)));
}

/** What a script loads cannot be known without running it, so it is taken to use each code file that it names. */
function withHelpers(files: Snapshot, scripts: readonly string[]): Set<string> {
  const used = new Set(scripts);
  const code = [...files.keys()].filter((file) => /^(tool_impl|middleware|sub_agents)/.test(componentOf(file) ?? ''));
  for (const script of used) {
    const words = new Set(fileText(files, script)?.match(/[\w-]+/g));
    for (const file of code) {
      const { name, dir } = path.posix.parse(file);
      if (words.has(name === '__init__' ? path.posix.basename(dir) : name)) used.add(file);
    }
  }
  return used;
}
