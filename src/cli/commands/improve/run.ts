import { addAbortSignal } from 'node:stream';
import { EXIT, InputError } from '../../../support/errors.js';
import { decodeText } from '../../../support/text/encoding.js';
import { runConversation } from '../../../workflows/interactive/interactive.js';
import { checkPermissionFlags, mergePermissions } from '../../../workflows/interactive/permissions.js';
import type { InteractiveFlags } from '../../interactive/interactive.js';
import { openInterface } from '../../interactive/interactive.js';
import type { ConversationInterface } from '../../interactive/interface.js';
import { configFor, type Invocation } from '../../invocation.js';

const MAX_PROMPT_MEGABYTES = 4;

export async function interactiveCommand(
  given: string | undefined,
  flags: InteractiveFlags,
  invocation: Invocation,
): Promise<void> {
  checkFlags(given, flags);
  const { terminal } = invocation;
  const config = await configFor(flags, invocation);
  const stdinInterrupt = new AbortController();
  const signal = AbortSignal.any([invocation.signal, stdinInterrupt.signal]);
  let ui: ConversationInterface | undefined;
  try {
    const prompt = given === '-' ? await readPrompt(signal) : given;
    if (prompt?.trim() === '') throw new InputError('The prompt is empty. Say what the agent is to do.');
    ui = openInterface(flags, terminal, () => stdinInterrupt.abort());
    process.exitCode = await runConversation({
      ...{ config, prompt, signal, ask: ui.ask, show: ui.show.bind(ui) },
      dir: flags.dir ?? '.',
      conversation: { isContinued: flags.continue ?? false, name: flags.run },
      permissions: mergePermissions(config, { mode: flags.permissionMode, allow: flags.allow, deny: flags.deny }),
    });
  } catch (error) {
    if (!signal.aborted) throw error;
    terminal.note('Interrupted.');
    process.exitCode = EXIT.interrupted;
  } finally {
    ui?.close();
  }
}

function checkFlags(prompt: string | undefined, flags: InteractiveFlags): void {
  if (prompt === undefined && !flags.continue)
    throw new InputError('Say what to do, as in: ahe run "Fix the failing test". Or pass --continue.');
  if (prompt === '-' && flags.json)
    throw new InputError('With --json, stdin carries messages and not the prompt. Give the prompt as an argument.');
  checkPermissionFlags(flags);
  if (flags.askOnStdin && !flags.json) throw new InputError('--ask-on-stdin needs --json.');
}

async function readPrompt(signal: AbortSignal): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of addAbortSignal(signal, process.stdin)) {
    bytes += chunk.length;
    if (bytes > MAX_PROMPT_MEGABYTES * 2 ** 20)
      throw new InputError(`The prompt is over ${MAX_PROMPT_MEGABYTES} MB. Put it in a file for the agent to read.`);
    chunks.push(chunk);
  }
  return decodeText(Buffer.concat(chunks)).trimEnd();
}
