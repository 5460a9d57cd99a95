import { createContext } from 'preact';
import { useContext, useEffect, useMemo, useState } from 'preact/hooks';
import { messageOf } from '../../support/errors.js';
import { DATA_PATHS } from '../data.js';

const POLL_MS = 2000;

/** Requests that got no answer. They count in the version, so that each is made again once the server answers. */
let failures = 0;

const blockOf = (name: string) => document.getElementById(encodeURIComponent(name));

/** A report file holds its parts. Under `ahe view` they are fetched. */
export const isFile = () => blockOf(DATA_PATHS.report) !== null;

async function read(name: string): Promise<string | undefined> {
  if (isFile()) {
    const data = blockOf(name)?.textContent;
    if (!data) return undefined;
    const bytes = Uint8Array.from(atob(data), (character) => character.charCodeAt(0));
    return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'))).text();
  }
  const response = await fetch(name, { cache: 'no-store' }).catch(() => {
    failures += 1;
    throw new Error('This cannot be loaded until ahe view is running again.');
  });
  if (response.status === 404) return undefined;
  if (!response.ok) throw new Error(await response.text());
  return response.text();
}

/** `version` changes when the run does. */
export const LiveVersion = createContext({ version: '', isCutOff: false });

/** Whether the page shows the run as it is now. */
export function useIsLive(): boolean {
  return !useContext(LiveVersion).isCutOff && !isFile();
}

/** With neither a value nor an error once loaded, there is no such part. */
export interface Loaded<T> {
  isLoading: boolean;
  value?: T;
  error?: string;
}

/** What was loaded stays on show until its successor is in, so that the reader keeps their place. */
export function useData<T>(name: string): Loaded<T> {
  const { version } = useContext(LiveVersion);
  const [loaded, setLoaded] = useState<{ name: string; version: string; text?: string; error?: string }>();
  const [isBusy, setBusy] = useState(false);
  const isCurrent = loaded?.name === name;
  useEffect(() => {
    // One request at a time: a large run may change faster than it can be read.
    if (isBusy || (isCurrent && loaded.version === version)) return;
    setBusy(true);
    void read(name)
      .then(
        (text) => setLoaded({ name, version, text }),
        (error) => setLoaded({ name, version, text: isCurrent ? loaded.text : undefined, error: messageOf(error) }),
      )
      .finally(() => setBusy(false));
  }, [name, version, isBusy]);
  const text = isCurrent ? loaded.text : undefined;
  const value = useMemo(() => (text === undefined ? undefined : (JSON.parse(text) as T)), [text]);
  return { isLoading: !isCurrent, value, error: isCurrent ? loaded.error : undefined };
}

export function useLiveVersion(): { version: string; isCutOff: boolean } | undefined {
  const [version, setVersion] = useState(isFile() ? '' : undefined);
  const [isCutOff, setCutOff] = useState(false);
  useEffect(() => {
    const poll = async () => {
      const latest = await read(DATA_PATHS.version).catch(() => undefined);
      setVersion((known) => (latest === undefined ? (known ?? '') : `${latest} ${failures}`));
      setCutOff(latest === undefined);
      setTimeout(poll, POLL_MS);
    };
    if (!isFile()) void poll();
  }, []);
  return useMemo(() => (version === undefined ? undefined : { version, isCutOff }), [version, isCutOff]);
}
