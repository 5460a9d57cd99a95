import type { SubAgentDefinition } from '../../harness/load/load.js';
import { renderPrompt } from '../../support/assets.js';
import { bullets, oneLine } from '../../support/text/text.js';
import { type AgentEnding, AgentStop } from '../loop/ending.js';
import type { AgentAdditions } from './agent-additions.js';
import type { AgentTool, CallScope } from './tools.js';

export type RunSubAgent = (
  assignment: { name: string; agent: SubAgentDefinition; task: string },
  scope: CallScope,
) => Promise<{ ending: AgentEnding; lastMessage: string }>;

/** Only a sub-agent's last words come back, so its work takes up none of its parent's context. */
export function delegationParts(
  agents: ReadonlyMap<string, SubAgentDefinition>,
  runSubAgent: RunSubAgent,
): AgentAdditions {
  if (agents.size === 0) return {};
  const list = bullets([...agents].map(([name, { description }]) => `${name}: ${oneLine(description)}`));
  const delegate: AgentTool = {
    name: 'delegate',
    description: renderPrompt('agent/delegate', { agents: list }),
    inputSchema: {
      type: 'object',
      required: ['agent', 'task'],
      properties: { agent: { type: 'string', enum: [...agents.keys()] }, task: { type: 'string', minLength: 1 } },
    },
    origin: 'ahe',
    access: 'none',
    isConcurrent: true,
    async run(args, _ctx, scope) {
      const { agent: name, task } = args as { agent: string; task: string };
      const { ending, lastMessage } = await runSubAgent(
        { name, agent: agents.get(name) as SubAgentDefinition, task },
        scope,
      );
      if (ending.kind === 'harness_crash' || ending.kind === 'refused')
        throw new AgentStop(ending.kind, `in the sub-agent ${name}, ${ending.detail}`);
      if (ending.kind === 'finished') return { content: lastMessage, isError: false };
      const said = lastMessage && `\nIts last words:\n${lastMessage}`;
      return { content: `${name} stopped before it had finished: ${ending.detail}.${said}`, isError: true };
    },
  };
  return { tools: [delegate] };
}
