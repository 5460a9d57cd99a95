// The isolate and ahe exchange only JSON text. These are its shapes; the host checks all that it receives.

/** What a stack trace from the isolate calls its script. */
export const BUNDLE_NAME = 'bundle.js';

export type ToGuest =
  | { type: 'invoke'; id: number; method: string; args: unknown[] }
  | { type: 'settle'; id: number; value?: unknown; error?: { message: string; code?: string; status?: number } };

export type ToHost =
  | { type: 'call'; id: number; method: string; args: unknown[] }
  | { type: 'return'; id: number; value?: unknown }
  /** `call` is set when the error came from that call to the host, and was not caught. */
  | { type: 'throw'; id: number; message: string; stack: string; call?: number };

/** The globals through which they meet. `ask` is answered at once; what is sent waits until the guest rests. */
export interface GuestGlobals {
  __send(json: string): void;
  __ask(method: string, json: string): string;
  __receive(json: string): void;
}

/** A message that the other side already holds is sent as its number, so a long history costs little. */
export type WireMessage<Body> = number | (Body & { ref?: number });
