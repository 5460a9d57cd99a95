import { addAbortSignal } from 'node:stream';
import type { Config } from '../../../config/config.js';
import { checkPermissionsAndHooks } from '../../../config/permission-rules.js';
import type { PermissionMode } from '../../../config/schema/permissions.js';
import { EXIT, InputError } from '../../../support/errors.js';
import { decodeText } from '../../../support/files.js';
import { shellWord } from '../../../support/text.js';
import { type ConversationRequest, runConversation } from '../../../workflows/interactive/interactive.js';
import type { SharedFlags } from '../../flags/settings.js';
import type { ConversationInterface } from '../../interactive/interface.js';
import { JsonInterface } from '../../interactive/json-interface.js';
import { TerminalInterface } from '../../interactive/terminal-interface.js';
import { configFor, type Invocation } from '../../invocation.js';

const MAX_PROMPT_MEGABYTES = 4;

interface RunFlags extends SharedFlags {
  dir?: string;
  continue?: boolean;
  permissionMode?: PermissionMode;
  allow?: string[];
  deny?: string[];
  askOnStdin?: boolean;
}

export async function interactiveCommand(
  given: string | undefined,
  flags: RunFlags,
  invocation: Invocation,
): Promise<void> {
  checkFlags(given, flags);
  const { terminal } = invocation;
  const config = await configFor(flags, invocation);
  const onStdin = new AbortController();
  const signal = AbortSignal.any([invocation.signal, onStdin.signal]);
  let ui: ConversationInterface | undefined;
  try {
    const prompt = given === '-' ? await readPrompt(signal) : given;
    if (prompt?.trim() === '') throw new InputError('The prompt is empty. Say what the agent is to do.');
    ui = flags.json
      ? new JsonInterface(terminal, { answers: flags.askOnStdin ?? false, interrupt: () => onStdin.abort() })
      : new TerminalInterface(terminal, (name) => formatContinueCommand(name, flags));
    process.exitCode = await runConversation({
      ...{ config, prompt, signal, ask: ui.ask, show: ui.show.bind(ui) },
      dir: flags.dir ?? '.',
      conversation: { isContinued: flags.continue ?? false, name: flags.run },
      permissions: permissionsOf(config, flags),
    });
  } catch (error) {
    if (!signal.aborted) throw error;
    terminal.note('Interrupted.');
    process.exitCode = EXIT.interrupted;
  } finally {
    ui?.close();
  }
}

function checkFlags(prompt: string | undefined, flags: RunFlags): void {
  if (prompt === undefined && !flags.continue)
    throw new InputError('Say what to do, as in: ahe run "Fix the failing test". Or pass --continue.');
  if (prompt === '-' && flags.json)
    throw new InputError('With --json, stdin carries messages and not the prompt. Give the prompt as an argument.');
  for (const list of ['allow', 'deny'] as const)
    checkPermissionsAndHooks({ permissions: { [list]: flags[list] } }, `--${list}`);
  if (flags.askOnStdin && !flags.json) throw new InputError('--ask-on-stdin needs --json.');
  if (flags.sandbox === 'docker' || flags.sandbox === 'kubernetes') {
    throw new InputError(
      `ahe run works on your folder in place, which the ${flags.sandbox} sandbox does not do. Leave out --sandbox to use ` +
        'bubblewrap, or pass --sandbox process for no isolation, such as inside a container of your own.',
    );
  }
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

function permissionsOf({ permissions: own = {} }: Config, flags: RunFlags): ConversationRequest['permissions'] {
  return {
    ...own,
    mode: flags.permissionMode ?? own.mode ?? 'default',
    allow: [...(own.allow ?? []), ...(flags.allow ?? [])],
    deny: [...(own.deny ?? []), ...(flags.deny ?? [])],
  };
}

/** A conversation remembers no flag, so the command repeats them. */
function formatContinueCommand(name: string, flags: RunFlags): string {
  const { run: _name, continue: _continue, ...others } = flags;
  const words = Object.entries({ run: name, ...others }).flatMap(([key, values]) =>
    [values].flat().map((value) => `--${key.replace(/[A-Z]/g, '-$&').toLowerCase()} ${shellWord(String(value))}`),
  );
  return `ahe run --continue ${words.join(' ')}`;
}
