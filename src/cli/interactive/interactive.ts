// How `ahe run` talks to whoever started it: a person at a terminal, or a program that speaks JSON.

import type { PermissionMode } from '../../config/schema/permissions.js';
import { shellWord } from '../../support/text/text.js';
import type { SharedFlags } from '../flags/settings.js';
import type { Terminal } from '../terminal/terminal.js';
import type { ConversationInterface } from './interface.js';
import { JsonInterface } from './json-interface.js';
import { TerminalInterface } from './terminal-interface.js';

export interface InteractiveFlags extends SharedFlags {
  dir?: string;
  continue?: boolean;
  permissionMode?: PermissionMode;
  allow?: string[];
  deny?: string[];
  askOnStdin?: boolean;
}

/** `interrupt` is called when a program asks for the agent to be stopped. */
export function openInterface(
  flags: InteractiveFlags,
  terminal: Terminal,
  interrupt: () => void,
): ConversationInterface {
  return flags.json
    ? new JsonInterface(terminal, { answers: flags.askOnStdin ?? false, interrupt })
    : new TerminalInterface(terminal, (name) => formatContinueCommand(name, flags));
}

/** A conversation remembers no flag, so the command repeats them. */
function formatContinueCommand(name: string, flags: InteractiveFlags): string {
  const { run: _name, continue: _continue, ...others } = flags;
  const words = Object.entries({ run: name, ...others }).flatMap(([key, values]) =>
    [values].flat().map((value) => `--${key.replace(/[A-Z]/g, '-$&').toLowerCase()} ${shellWord(String(value))}`),
  );
  return `ahe run --continue ${words.join(' ')}`;
}
