import { isCode } from '../../harness/outside/mentions.js';
import type { Member } from '../../harness/parts/member.js';
import { splitFrontMatter } from '../../harness/skill.js';
import { type Snapshot, textOf } from '../../harness/snapshot.js';
import type { Sign } from './evidence.js';
import { hookSign, serverSign } from './launch-signs.js';

/** How a trace of Claude Code or Codex shows that a member of the harness was used. */
export function externalSign(member: Member, files: Snapshot, agent: string): Sign {
  const { kind, name, file, own } = member;
  switch (kind) {
    case 'hook':
      return hookSign(member, files, agent);
    case 'mcp_server':
      return serverSign(member, files, agent);
    case 'rules_file':
      // Claude Code heads them "Contents of <path>:". Codex leaves it to the model to open them.
      return (evidence) => evidence.shows([`/${file}:\n\n`]) || evidence.touches(own);
    case 'skill':
    case 'command': {
      const names = [name, splitFrontMatter(textOf(files, file) ?? '').name];
      // A command in a folder is called as `folder:name`.
      const isThis = (asked: string) => names.includes(asked.trim().split(/[:/]/).at(-1) || asked);
      return (evidence) => evidence.valuesOf(['Skill'], 'skill').some(isThis) || evidence.touches(own);
    }
    case 'sub_agent':
      return (evidence) =>
        [
          ...evidence.valuesOf(['Agent', 'Task'], 'subagent_type'),
          ...evidence.valuesOf(['spawn_agent'], 'agent_type'),
        ].includes(name);
    default:
      // The project's own commands may run a script unseen.
      return (evidence) => evidence.touches(own) || (isCode(file) ? undefined : false);
  }
}
