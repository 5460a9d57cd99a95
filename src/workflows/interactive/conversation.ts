import { existsSync } from 'node:fs';
import { mkdir, readdir } from 'node:fs/promises';
import path from 'node:path';
import type { FromSchema } from 'json-schema-to-ts';
import type { ModelMessage } from '../../model/model.js';
import { freshRunName, runFolder } from '../../run/run.js';
import { hasCode, InputError, inputFaultOf } from '../../support/errors.js';
import { displayPath, formatVersionSchema, ifPresent, readStored, writeAtomically } from '../../support/files/files.js';
import { Schema } from '../../support/formats/schema.js';
import { didYouMean, shellWord } from '../../support/text/text.js';
import type { Warn } from '../../support/warning.js';

export const CONVERSATION_FILE = 'conversation.json';

const text = { type: 'string' } as const;
const toolCall = {
  type: 'object',
  required: ['id', 'name', 'arguments'],
  properties: { id: text, name: text, arguments: { type: 'object' } },
} as const;
const requiredForRole = (role: string, required: string[]) => ({
  if: { properties: { role: { const: role } } },
  // biome-ignore lint/suspicious/noThenProperty: it is a keyword of JSON Schema.
  then: { required },
});

const headSchema = {
  type: 'object',
  required: ['format_version', 'updated_at', 'folder', 'harness', 'model'],
  properties: {
    format_version: formatVersionSchema,
    updated_at: text,
    folder: { ...text, description: 'The absolute path that the agent works on.' },
    harness: { ...text, description: 'The id of the harness that was used last.' },
    model: { ...text, description: 'The model that was used last.' },
  },
} as const;

export const conversationSchema = {
  title: CONVERSATION_FILE,
  ...headSchema,
  required: [...headSchema.required, 'messages'],
  properties: {
    ...headSchema.properties,
    messages: {
      description: 'The history as the harness API has it, with what the server needs sent back.',
      type: 'array',
      items: {
        type: 'object',
        required: ['role', 'content'],
        properties: {
          role: { enum: ['user', 'assistant', 'tool'] },
          content: text,
          toolCalls: { type: 'array', items: toolCall },
          toolCallId: text,
        },
        allOf: [requiredForRole('assistant', ['toolCalls']), requiredForRole('tool', ['toolCallId'])],
      },
    },
  },
} as const;

export type Conversation = FromSchema<typeof headSchema> & { messages: readonly ModelMessage[] };
const conversationFormat = new Schema<Conversation>(conversationSchema);

/** No run can have this name, so no command takes it for one. */
export function conversationsDir(runs: string): string {
  return path.join(runs, '.conversations');
}

export function readConversation(dir: string): Promise<Conversation | undefined> {
  return readStored(path.join(dir, CONVERSATION_FILE), conversationFormat);
}

export async function makeConversationsDir(runs: string): Promise<void> {
  // The runs folder is often inside the very repository that the agent works on.
  await writeAtomically(path.join(conversationsDir(runs), '.gitignore'), '*\n');
}

/** Where a new conversation is to be kept. Two commands that start in the same second get a folder each. */
export async function newConversationDir(runs: string, name: string | undefined): Promise<string> {
  const parent = conversationsDir(runs);
  const dir = runFolder(parent, name ?? freshRunName('run', parent));
  if (name !== undefined && existsSync(path.join(dir, CONVERSATION_FILE))) {
    throw new InputError(`The conversation ${name} exists. Add --continue to go on with it, or choose another name.`);
  }
  try {
    await mkdir(dir, { recursive: name !== undefined, mode: 0o700 });
    return dir;
  } catch (error) {
    if (name !== undefined || !hasCode(error, 'EEXIST')) throw error;
    return newConversationDir(runs, name);
  }
}

export async function namedConversationDir(runs: string, name: string, folder: string): Promise<string> {
  const dir = runFolder(conversationsDir(runs), name);
  const conversation = await readConversation(dir);
  if (!conversation) {
    const hint =
      didYouMean(name, await listConversations(runs)) ?? 'Check --runs-dir, or leave out --continue to start it.';
    throw new InputError(`${displayPath(runs)} has no conversation named ${name}. ${hint}`);
  }
  if (conversation.folder === folder) return dir;
  throw new InputError(`The conversation ${name} works on another folder. Add --dir ${shellWord(conversation.folder)}`);
}

/** One that cannot be read is reported, and does not hide the rest. */
export async function newestConversationDir(runs: string, folder: string, warn: Warn) {
  let newest: { dir: string; time: string } | undefined;
  for (const name of await listConversations(runs)) {
    const dir = path.join(conversationsDir(runs), name);
    const reading = readConversation(dir);
    const fault = await inputFaultOf(reading);
    if (fault) warn({ code: 'damaged_record', subject: name, message: fault });
    const conversation = fault ? undefined : await reading;
    if (conversation?.folder !== folder || (newest && newest.time > conversation.updated_at)) continue;
    newest = { dir, time: conversation.updated_at };
  }
  if (newest) return newest.dir;
  throw new InputError(
    `${displayPath(runs)} has no conversation about ${folder}. Check --dir and --runs-dir, or leave out --continue.`,
  );
}

async function listConversations(runs: string): Promise<string[]> {
  return ((await ifPresent(readdir(conversationsDir(runs)))) ?? []).filter((name) => !name.startsWith('.'));
}
