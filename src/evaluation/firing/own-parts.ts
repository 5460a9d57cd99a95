import { topicOf } from '../../agent/memory.js';
import { HOOK_EVENTS } from '../../agent/oversight/hook.js';
import { hookName } from '../../agent/oversight/hooks.js';
import type { HarnessMiddleware, HarnessTool } from '../../harness/bindings.js';
import { type Harness, readHarness, type SubAgent } from '../../harness/harness.js';
import type { Outline } from '../../harness/layout.js';
import type { McpServer } from '../../harness/registration.js';
import { skillFiles } from '../../harness/roles.js';
import type { Skill } from '../../harness/skill.js';
import { type Snapshot, textOf } from '../../harness/snapshot.js';
import { renderPrompt } from '../../support/assets.js';
import type { Evidence } from './evidence.js';
import { filesNamedIn, isToolOfServer, type Part, type Parts, withLoaded } from './parts.js';

/** The parts of a harness of ahe's own agent. */
export function ownParts({ files }: Outline): Parts {
  const harness = readHarness(files);
  const { rules, rulesFiles, memoryFiles, permissions, maxDepth } = harness;
  return {
    parts: [
      ...harness.tools.map((tool) => toolPart(tool, files)),
      ...harness.mcpServers.map((server) => serverPart(server, files)),
      ...harness.middleware.map((middleware) => middlewarePart(middleware, harness)),
      ...hookParts(harness),
      ...harness.skills.map((skill) => skillPart(skill, files)),
      ...harness.topics.map((file) => topicPart(file, files)),
      ...subAgentParts(harness),
    ],
    rules: [...rulesFiles, ...memoryFiles],
    settings: [rulesFiles.length > 0 ? rulesFiles : rules, permissions, maxDepth],
  };
}

function toolPart(tool: HarnessTool, files: Snapshot): Part {
  const { name, description, inputSchema, file, descriptionFile } = tool;
  return {
    ...{ id: `tool ${name}`, name, description: `the tool \`${name}\` is called` },
    files: withLoaded(files, [file, descriptionFile]),
    offer: [description, inputSchema],
    settings: tool,
    sign: (evidence) =>
      evidence.calls.some((call) => call.function_name === name) ||
      evidence.wasRedirectedTo(` ran ${name} `) ||
      evidence.touches([file]),
  };
}

function serverPart(server: McpServer, files: Snapshot): Part {
  const { name } = server;
  const own = withLoaded(files, filesNamedIn(files, server));
  const instructions = renderPrompt('agent/mcp-server', { name, text: '' }).trim();
  return {
    ...{ id: `server ${name}`, name, description: `a tool of the MCP server \`${name}\` is called`, files: own },
    // Its code writes its tools' descriptions.
    offer: [server, own.map((file) => textOf(files, file))],
    sign: (evidence) =>
      evidence.calls.some((call) => isToolOfServer(call.function_name, name)) ||
      (evidence.shows([instructions]) || evidence.wasRedirectedTo(' ran mcp__') ? undefined : false),
  };
}

function middlewarePart(middleware: HarnessMiddleware, { files, tools, middleware: all }: Harness): Part {
  const { name, file, origin } = middleware;
  const own = withLoaded(files, [file]);
  const namesakes = all.filter((each) => each.name === name);
  // Modules share their variables, so it may act through another's code.
  const sharesCode = [...tools, ...all].some(
    (other) =>
      origin === 'workspace' &&
      other !== middleware &&
      withLoaded(files, [other.file]).some((each) => own.includes(each)),
  );
  return {
    ...{ id: `middleware ${name} ${namesakes.indexOf(middleware)}`, name, files: own, settings: middleware },
    description: `the middleware \`${name}\` acts`,
    decidesToAct: true,
    sign: (evidence) => evidence.hasActed(name) || (sharesCode ? undefined : evidence.hasActed(name)),
  };
}

function hookParts({ hooks = {}, files }: Harness): Part[] {
  return HOOK_EVENTS.flatMap((event) =>
    (hooks[event] ?? []).map((hook): Part => {
      const id = hookName(event, hook);
      return {
        ...{ id, name: hook.command, description: `the \`${event}\` hook acts`, settings: hook, decidesToAct: true },
        files: withLoaded(files, filesNamedIn(files, hook)),
        sign: (evidence) => evidence.hasActed(id),
      };
    }),
  );
}

function skillPart(skill: Skill, files: Snapshot): Part {
  const { name, description, body } = skill;
  const own = skillFiles([skill]);
  return {
    ...{ id: `skill ${name}`, name, description: `the skill \`${name}\` is read`, offer: description, text: body },
    files: withLoaded(files, own),
    settings: skill.file,
    sign: (evidence) => isAskedFor(evidence, 'load_skill', 'name', name) || evidence.touches(own),
  };
}

function topicPart(file: string, files: Snapshot): Part {
  const name = topicOf(file);
  return {
    ...{ id: `topic ${name}`, name, description: `the memory topic \`${name}\` is read`, files: [file] },
    text: textOf(files, file),
    sign: (evidence) =>
      evidence.valuesOf(['read_memory'], 'topic').map(topicOf).includes(name) || evidence.touches([file]),
  };
}

/** All that a sub-agent brings acts only while it runs. */
function subAgentParts(harness: Harness): Part[] {
  const delegates = [harness, ...harness.subAgents.values()].flatMap(({ registrationFile, delegates }) =>
    [...delegates].map(([name, config]) => ({
      superior: delegates === harness.delegates ? '' : registrationFile,
      name,
      config,
    })),
  );
  return delegates.map(({ superior, name, config }) => {
    const agent = harness.subAgents.get(config) as SubAgent;
    const own = [
      ...[config, ...agent.rulesFiles, ...skillFiles(agent.skills)],
      ...agent.tools.flatMap(({ file, descriptionFile }) => [file, descriptionFile]),
      ...agent.middleware.map(({ file }) => file),
      ...filesNamedIn(harness.files, [agent.hooks, agent.mcpServers]),
    ];
    return {
      ...{ id: `sub-agent ${name} ${superior}`, name, description: `the sub-agent \`${name}\` is used` },
      ...{ files: withLoaded(harness.files, own), offer: agent.description, settings: config },
      sign: (evidence) => isAskedFor(evidence, 'delegate', 'agent', name),
    };
  });
}

function isAskedFor(evidence: Evidence, tool: string, argument: string, name: string): boolean {
  return evidence.valuesOf([tool], argument).includes(name) || evidence.wasRedirectedTo(`"${argument}":"${name}"`);
}
