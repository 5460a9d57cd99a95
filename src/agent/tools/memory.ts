import type { Harness } from '../../harness/load/load.js';
import { fileText } from '../../harness/snapshot.js';
import { renderPrompt } from '../../support/assets.js';
import { didYouMean, listSome } from '../../support/text/text.js';
import type { AgentAdditions } from './agent-additions.js';
import { hostTool, ToolError } from './tools.js';

const MAX_TOPICS_LISTED = 100;
const MAX_NOTE_CHARS = 10_000;

/** `deploy`, `deploy.md` and `memory/deploy.md` are one topic. */
export const topicOf = (name: string) => name.replace(/^(\.\/)?memory\/|\.md$/g, '');

/** The index goes in the prompt, and topics are read on demand. Notes are held here, so they end with the trial. */
export function memoryParts({ memory, topics: topicFiles, files }: Harness): AgentAdditions {
  const index = memory ? [renderPrompt('agent/memory', { memory })] : [];
  if (topicFiles.length === 0) return { rules: index[0] };
  const topics = new Map(topicFiles.map((file) => [topicOf(file), fileText(files, file)?.trim() ?? '']));
  const listed = () => listSome([...topics.keys()], MAX_TOPICS_LISTED);
  const topic = { type: 'string', minLength: 1, maxLength: 200 };
  const read = hostTool<{ topic: string }>(
    {
      name: 'read_memory',
      description: 'Reads one topic of the long-term memory.',
      readOnly: true,
      inputSchema: { type: 'object', required: ['topic'], properties: { topic } },
    },
    (args) => {
      const text = topics.get(topicOf(args.topic));
      if (text !== undefined) return text;
      const hint = didYouMean(topicOf(args.topic), [...topics.keys()]) ?? `The topics are: ${listed()}.`;
      throw new ToolError(`There is no topic ${args.topic}. ${hint}`);
    },
  );
  const note = { type: 'string', minLength: 1, maxLength: MAX_NOTE_CHARS };
  const write = hostTool<{ topic: string; note: string }>(
    {
      name: 'write_memory',
      description:
        'Adds a note to a topic, new or old, to be read again later in this task. It is not kept after that.',
      inputSchema: { type: 'object', required: ['topic', 'note'], properties: { topic, note } },
    },
    (args) => {
      const name = topicOf(args.topic);
      topics.set(name, `${topics.get(name) ?? ''}\n\n${args.note}`.trim());
      return `Added to ${name}.`;
    },
  );
  return { rules: [...index, renderPrompt('agent/topics', { topics: listed() })].join('\n\n'), tools: [read, write] };
}
