// What the reader has set: it outlives its page, and a reload.

import { useState } from 'preact/hooks';

type Lifetime = 'sessionStorage' | 'localStorage';

/** Also all that there is in a sandboxed frame, where a browser refuses its storage. */
const known = new Map<string, unknown>();

/** Report files share one storage, so what a tab keeps goes under the file's path. */
const keyOf = (name: string, lifetime: Lifetime) =>
  lifetime === 'localStorage' ? `ahe ${name}` : `ahe ${location.pathname} ${name}`;

export function recall<T>(name: string, lifetime: Lifetime = 'sessionStorage'): T | undefined {
  try {
    if (!known.has(name)) known.set(name, JSON.parse(window[lifetime].getItem(keyOf(name, lifetime)) ?? 'null'));
  } catch {
    // It was refused, so nothing was stored either.
  }
  return (known.get(name) ?? undefined) as T | undefined;
}

export function remember(name: string, value: unknown, lifetime: Lifetime = 'sessionStorage'): void {
  known.set(name, value);
  try {
    window[lifetime].setItem(keyOf(name, lifetime), JSON.stringify(value));
  } catch {
    // It then lasts until a reload.
  }
}

/** State such as a filter, which is still set when the reader comes back from a trace. */
export function useRemembered<T>(name: string, initial: T): [T, (value: T) => void] {
  const [, redraw] = useState({});
  const set = (value: T) => {
    remember(name, value);
    redraw({});
  };
  return [recall<T>(name) ?? initial, set];
}
