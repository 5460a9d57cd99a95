import type { UserControls } from '../../agent/user-controls.js';
import type { ConversationEvent } from '../../workflows/interactive/events.js';

/** The side of `ahe run` that faces whoever started it: a person or a program. */
export interface ConversationInterface {
  ask?: UserControls['ask'];
  show(event: ConversationEvent): void;
  /** Lets go of stdin and the terminal. */
  close(): void;
}

export type PermissionReply = Awaited<ReturnType<NonNullable<UserControls['ask']>>>;
