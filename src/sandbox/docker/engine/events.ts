import { createInterface } from 'node:readline';
import { addAbortSignal, type Readable } from 'node:stream';
import { messageOf } from '../../../support/errors.js';
import { engineStatusOf } from './engine.js';

export const KEPT_LOG_CHARACTERS = 10_000;

/** One line of the engine's reply to a build, pull, push or import. */
export interface EngineEvent {
  stream?: string;
  /** The layer that `status` is about. */
  id?: string;
  status?: string;
  progressDetail?: { current?: number; total?: number };
  error?: string;
  errorDetail?: { message?: string };
}

export interface EngineReply {
  failure?: string;
  log: string;
}

/** The engine reports a failure either by refusing the request, or as an event in a reply that began well. */
export async function readEngineEvents(
  begin: () => Promise<NodeJS.ReadableStream>,
  signal: AbortSignal,
  onEvent?: (event: EngineEvent) => void,
): Promise<EngineReply> {
  let log = '';
  let failure: string | undefined;
  try {
    const input = addAbortSignal(signal, (await begin()) as Readable);
    for await (const line of createInterface({ input, crlfDelay: Infinity })) {
      const event: EngineEvent = JSON.parse(line || '{}');
      log = `${log}${event.stream ?? ''}`.slice(-KEPT_LOG_CHARACTERS);
      failure ??= event.errorDetail?.message ?? event.error;
      onEvent?.(event);
    }
  } catch (error) {
    signal.throwIfAborted();
    if (!engineStatusOf(error)) throw error;
    failure = messageOf(error).replace(/^\(HTTP code \d+\) .*? - /, '');
  }
  return { failure, log };
}
