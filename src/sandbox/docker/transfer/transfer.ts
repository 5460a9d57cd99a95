// Pulls and pushes of images, with the user's registry logins.

import type { ImageProgress } from '../../../support/events.js';
import { SandboxError } from '../../sandbox.js';
import { type EngineEvent, readEngineEvents } from '../engine/events.js';
import { findLogin, type RegistryCredentials } from './credentials.js';
import { parseReference } from './reference.js';
import { registryFailure } from './registry-errors.js';

const STALL_MS = 600_000;

export interface ImageTransferOptions {
  /** How long it may go without moving. One that moves has no time limit. */
  stallMs?: number;
  report?(progress: ImageProgress): void;
}

type Request = (
  credentials: RegistryCredentials | undefined,
  abortSignal: AbortSignal,
) => Promise<NodeJS.ReadableStream>;

/** Sees a pull or a push through, with the user's login, and gives the digest that the engine named. */
export async function transferImage(
  action: 'pull' | 'push',
  name: string,
  request: Request,
  callerSignal: AbortSignal,
  { stallMs = STALL_MS, report }: ImageTransferOptions,
): Promise<string | undefined> {
  const { registry } = parseReference(name);
  const login = await findLogin(registry);
  const stalled = new AbortController();
  const stall = `Docker cannot ${action} ${name}: nothing moved for ${stallMs / 1000} s. Check the way to ${registry}.`;
  const timer = setTimeout(() => stalled.abort(new SandboxError(stall)), stallMs);
  const signal = AbortSignal.any([callerSignal, stalled.signal]);
  const layers = new Layers();
  const reportState = (state: ImageProgress['state']) => report?.({ action, name, state, ...layers.size() });
  let digest: string | undefined;
  const onEvent = (event: EngineEvent) => {
    digest = /digest: (sha256:[0-9a-f]{64})/i.exec(event.status ?? '')?.[1] ?? digest;
    if (!layers.advance(event)) return;
    timer.refresh();
    reportState('running');
  };
  reportState('started');
  try {
    const { failure } = await readEngineEvents(() => request(login.credentials, signal), signal, onEvent);
    if (failure !== undefined) throw registryFailure(action, name, failure, login);
    reportState('done');
    return digest;
  } catch (error) {
    reportState('failed');
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

/** The engine gives a layer's size only once that layer is on its way, so the total grows. */
class Layers {
  readonly #states = new Map<string, string>();
  readonly #sizes = new Map<string, { current: number; total: number }>();

  /** Whether the event is news. An engine may repeat itself, or count down to a retry, while nothing moves. */
  advance({ id = '', status = '', progressDetail }: EngineEvent): boolean {
    const { current = 0, total = 0 } = progressDetail ?? {};
    const state = `${status} ${current}`;
    if (status.startsWith('Retrying') || this.#states.get(id) === state) return false;
    this.#states.set(id, state);
    const known = this.#sizes.get(id);
    if (status === 'Downloading' || status === 'Pushing') {
      this.#sizes.set(id, { current, total: Math.max(current, total) });
    } else if (known) known.current = known.total;
    return true;
  }

  size(): { bytes: number; total_bytes: number } {
    const sum = (key: 'current' | 'total') => [...this.#sizes.values()].reduce((all, size) => all + size[key], 0);
    return { bytes: sum('current'), total_bytes: sum('total') };
  }
}
