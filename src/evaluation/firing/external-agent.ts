import { isCodeFile } from '../../harness/external/mentions.js';
import { splitFrontMatter } from '../../harness/load/skill.js';
import type { Member } from '../../harness/parts/members/member.js';
import type { TraceFacts } from '../../harness/profiles/cli-facts.js';
import { fileText, type Snapshot } from '../../harness/snapshot.js';
import type { TraceEvidence, UsageCheck } from './evidence.js';
import { fillTemplate, hookUsageCheck, mcpServerUsageCheck, pluginUsageCheck } from './external-extensions.js';

/** How a trace of an agent CLI shows that a member of the harness was used. */
export function externalUsageCheck(member: Member, files: Snapshot, facts: TraceFacts): UsageCheck {
  const { kind, name, file, own } = member;
  const askedFor = (evidence: TraceEvidence, call: TraceFacts['skill']) =>
    call ? evidence.valuesOf(call.tools, call.argument) : [];
  switch (kind) {
    case 'hook':
      return hookUsageCheck(member, files, facts);
    case 'middleware':
      return pluginUsageCheck(member, files);
    case 'mcp_server':
      return mcpServerUsageCheck(member, files, facts);
    case 'tool':
      // Each export but the default is a tool that has the export's name after the file's.
      return (evidence) => evidence.calls.some((call) => `${call.function_name}_`.startsWith(`${name}_`));
    case 'rules_file':
      // Some agents leave it to the model to open them.
      return (evidence) => evidence.shows(fillTemplate(facts.rules_heading, `/${file}`)) || evidence.touches(own);
    case 'skill':
    case 'command': {
      const names = [name, splitFrontMatter(fileText(files, file) ?? '').name].map((each) => each.toLowerCase());
      // A command in a folder is called as `folder:name`.
      const isThis = (asked: string) =>
        [asked, asked.trim().split(/[:/]/).at(-1)].some((each) => each && names.includes(each.toLowerCase()));
      return (evidence) => askedFor(evidence, facts.skill).some(isThis) || evidence.touches(own);
    }
    case 'sub_agent':
      return (evidence) => askedFor(evidence, facts.sub_agent).includes(name);
    default:
      // The project's own commands may run a script unseen.
      return (evidence) => evidence.touches(own) || (isCodeFile(file) ? undefined : false);
  }
}
