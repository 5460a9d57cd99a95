import { createContext } from 'preact';
import { useContext, useEffect, useLayoutEffect, useState } from 'preact/hooks';
import { findLinks, formatLink, type TraceLink } from '../../trace/link.js';

export const hrefTo = {
  overview: '#/',
  tasks: '#/tasks',
  changes: (id = '') => `#/changes/${encodeURIComponent(id)}`,
  digest: (id = '', slug = '') => `#/digests/${id}${slug && `/${slug}`}`,
  trace: (link: TraceLink) => `#${formatLink(link)}`,
  pair: (failing: TraceLink, passing: TraceLink) => `#/compare/${formatLink(failing)},${formatLink(passing)}`,
};

export interface Route {
  hash: string;
  page: string;
  names: string[];
  links: TraceLink[];
}

function routeOf(hash: string): Route {
  // Unlike decodeURIComponent, this does not throw on an address that was cut short.
  const decoded = new URLSearchParams(`at=${hash.replace(/[&+]/g, encodeURIComponent)}`).get('at') ?? '';
  const [, page = '', ...names] = decoded.split('/');
  return { hash, page: decoded.startsWith('#trace:') ? 'trace' : page, names, links: findLinks(decoded) };
}

/** Going back returns to where the reader was on that page. */
export function useRoute(): Route {
  const [route, setRoute] = useState(() => routeOf(location.hash));
  useEffect(() => {
    const follow = () => setRoute(routeOf(location.hash));
    const markPlace = () => history.replaceState({ top: scrollY }, '');
    addEventListener('hashchange', follow);
    addEventListener('click', markPlace, { capture: true });
    follow();
  }, []);
  useLayoutEffect(() => scrollTo(0, history.state?.top ?? 0), [route.hash]);
  return route;
}

const Memory = createContext(new Map<string, unknown>());

/** State that outlives its page, such as a filter while a trace is read. */
export function useRemembered<T>(key: string, initial: T): [T, (value: T) => void] {
  const memory = useContext(Memory);
  const [, redraw] = useState({});
  const set = (value: T) => {
    memory.set(key, value);
    redraw({});
  };
  return [memory.has(key) ? (memory.get(key) as T) : initial, set];
}
