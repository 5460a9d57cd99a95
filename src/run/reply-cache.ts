import path from 'node:path';
import type { Model, ModelReply } from '../model/model.js';
import { wrapModel } from '../model/wrap.js';
import { FORMAT_VERSION, formatVersionSchema, readStored, sha256, writeJson } from '../support/files/files.js';
import { Schema } from '../support/formats/schema.js';

const replyFormat = new Schema<{ reply: ModelReply }>({
  type: 'object',
  required: ['format_version', 'reply'],
  properties: { format_version: formatVersionSchema, reply: { type: 'object', required: ['message', 'stop'] } },
});

interface ToolAnswer {
  content: string;
  is_refusal: boolean;
}

const answerFormat = new Schema<{ answer: ToolAnswer }>({
  type: 'object',
  required: ['format_version', 'answer'],
  properties: {
    format_version: formatVersionSchema,
    answer: {
      type: 'object',
      required: ['content', 'is_refusal'],
      properties: { content: { type: 'string' }, is_refusal: { type: 'boolean' } },
    },
  },
});

export const replyCacheIn = (dir: string) => path.join(dir, 'replies');

const fileFor = (dir: string, key: unknown) => path.join(dir, `${sha256(JSON.stringify(key)).slice(0, 32)}.json`);

/** For a tool that costs something, or would not say the same twice. Its answer is a part of every later request. */
export async function cachedToolAnswer(
  dir: string,
  key: unknown,
  work: () => Promise<ToolAnswer>,
): Promise<ToolAnswer> {
  const file = fileFor(dir, key);
  const known = await readStored(file, answerFormat);
  if (known) return known.answer;
  const answer = await work();
  await writeJson(file, { format_version: FORMAT_VERSION, answer });
  return answer;
}

/**
 * A model that is never asked the same thing twice. The debugger and the Evolve Agent resume by starting
 * over: their requests come out the same, and are answered from disk up to where they were stopped.
 */
export function withReplyCache(model: Model, dir: string): Model {
  return wrapModel(model, (inner) => async (request, options) => {
    // A fallback's reply is filed as the main model's, so it is found whichever is up on a resume.
    const file = fileFor(dir, [model.name, request]);
    const known = await readStored(file, replyFormat);
    if (known) return known.reply;
    const reply = await inner.complete(request, options);
    // No reply to an opening request stops the run, so a resume has to ask again.
    if (reply.stop === 'unfinished' && !request.messages.some(({ role }) => role === 'assistant')) return reply;
    await writeJson(file, { format_version: FORMAT_VERSION, reply });
    return reply;
  });
}
