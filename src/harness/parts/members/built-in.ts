import { type CommandHooks, hooksSchema } from '../../../config/schema/permissions.js';
import { parseYaml } from '../../../support/formats/yaml.js';
import { toolListing } from '../../always-loaded.js';
import { type Harness, readHarness, type SubAgentDefinition } from '../../load/load.js';
import type { Registration } from '../../load/registration.js';
import { skillFiles } from '../../load/roles.js';
import { fileText, type Snapshot } from '../../snapshot.js';
import { filesUnderWorkspacePaths, type Member, type Members, type SettingsEntry, withLoadedFiles } from './member.js';

type MemberWithoutFiles = Omit<Member, 'files'>;

/** The members of a harness of the built-in agent. */
export function builtInAgentMembers(files: Snapshot): Members {
  const harness = readHarness(files);
  const { rules, rulesFiles, memoryFiles, permissions, maxDepth } = harness;
  const drafts = [toolsOf, serversOf, middlewareOf, hooksOf, skillsOf, topicsOf, subAgentsOf].flatMap((of) =>
    of(harness),
  );
  return {
    members: drafts.map((draft) => ({
      ...draft,
      files: draft.kind === 'memory' ? draft.own : withLoadedFiles(files, draft.own),
    })),
    rules: [...rulesFiles, ...memoryFiles],
    settings: [rulesFiles.length > 0 ? rulesFiles : rules, permissions, maxDepth],
  };
}

/** With no registration, this is the entry in the one that its conventions amount to. */
function entryAt({ registrationFile = 'code_agent.yaml' }: Harness, ...path: SettingsEntry['path']) {
  return { file: registrationFile, entries: [{ file: registrationFile, path }] };
}

function toolsOf(harness: Harness): MemberWithoutFiles[] {
  return harness.tools.map((tool, index) => {
    const { name, description, inputSchema, file, descriptionFile, origin } = tool;
    return {
      ...{ kind: 'tool', key: `tool ${name}`, name, ...entryAt(harness, 'tools', index), settings: tool },
      ...(origin === 'workspace' && { file: descriptionFile }),
      own: [file, descriptionFile],
      offer: [description, inputSchema],
      listing: toolListing(tool),
    };
  });
}

function serversOf(harness: Harness): MemberWithoutFiles[] {
  const { files } = harness;
  return harness.mcpServers.map((server, index) => {
    const [{ name }, own] = [server, filesUnderWorkspacePaths(files, server)];
    return {
      ...{ kind: 'mcp_server', key: `server ${name}`, name, ...entryAt(harness, 'mcp_servers', index), own },
      // Its code writes its tools' descriptions.
      offer: [server, withLoadedFiles(files, own).map((file) => fileText(files, file))],
    };
  });
}

function middlewareOf(harness: Harness): MemberWithoutFiles[] {
  const { files, registrationFile: file, middleware: all } = harness;
  const written = file ? (parseYaml(fileText(files, file) ?? '', file) as Registration).middlewares : undefined;
  const places = written?.flatMap(({ enabled }, index) => (enabled === false ? [] : index));
  return all.map((middleware, index) => {
    const { name, file, origin } = middleware;
    const key = `middleware ${name} ${all.filter((each) => each.name === name).indexOf(middleware)}`;
    return {
      ...{ kind: 'middleware', key, name, ...entryAt(harness, 'middlewares', places?.[index] ?? index) },
      ...(origin === 'workspace' && { file }),
      ...{ own: [file], settings: middleware, decidesToAct: true },
    };
  });
}

function hooksOf(harness: Harness): MemberWithoutFiles[] {
  const events = Object.keys(hooksSchema.properties) as (keyof CommandHooks)[];
  return events.flatMap((event) =>
    (harness.hooks?.[event] ?? []).map((settings, index): MemberWithoutFiles => {
      const { matcher, command } = settings;
      return {
        ...{ kind: 'hook', key: JSON.stringify([event, matcher, command]), name: command },
        ...entryAt(harness, 'hooks', event, index),
        ...{
          own: filesUnderWorkspacePaths(harness.files, settings),
          hook: { event, matcher, command },
          settings,
          decidesToAct: true,
        },
      };
    }),
  );
}

function skillsOf(harness: Harness): MemberWithoutFiles[] {
  return harness.skills.map((skill, index) => {
    const { name, description, body, file } = skill;
    return {
      ...{ kind: 'skill', key: `skill ${name}`, name, ...entryAt(harness, 'skills', index), file },
      ...{
        own: skillFiles([skill]),
        offer: description,
        listing: `${name}: ${description}`,
        text: body,
        settings: file,
      },
    };
  });
}

function topicsOf({ topics, files }: Harness): MemberWithoutFiles[] {
  return topics.map((file) => {
    const name = file.slice('memory/'.length, -'.md'.length);
    return {
      kind: 'memory',
      key: `topic ${name}`,
      name,
      file,
      own: [file],
      listing: name,
      text: fileText(files, file),
    };
  });
}

/** All that a sub-agent brings acts only while it runs. Those that only another one starts have no entry. */
function subAgentsOf(harness: Harness): MemberWithoutFiles[] {
  return [harness, ...harness.subAgents.values()].flatMap((parent) =>
    [...parent.delegates].map(([name, file], index): MemberWithoutFiles => {
      const agent = harness.subAgents.get(file) as SubAgentDefinition;
      const own = [
        ...[file, ...agent.rulesFiles, ...skillFiles(agent.skills)],
        ...agent.tools.flatMap(({ file, descriptionFile }) => [file, descriptionFile]),
        ...agent.middleware.map(({ file }) => file),
        ...filesUnderWorkspacePaths(harness.files, [agent.hooks, agent.mcpServers]),
      ];
      return {
        ...{
          kind: 'sub_agent',
          key: `sub-agent ${name} ${parent === harness ? '' : parent.registrationFile}`,
          name,
        },
        ...(parent === harness && entryAt(harness, 'sub_agents', index)),
        ...{ file, own, offer: agent.description, listing: `${name}: ${agent.description}`, settings: file },
        starts: [...agent.delegates.values()],
      };
    }),
  );
}
