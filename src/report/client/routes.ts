import { useMemo } from 'preact/hooks';
import { findLinks, formatLink, type TraceLink } from '../../trace/link.js';
import { useVisit } from './view-state/scroll-position.js';

export const hrefTo = {
  overview: '#/',
  tasks: '#/tasks',
  changes: (id = '') => `#/changes/${encodeURIComponent(id)}`,
  digest: (id = '', slug = '') => `#/digests/${id}${slug && `/${slug}`}`,
  trace: (link: TraceLink) => `#${formatLink(link)}`,
  pair: (failing: TraceLink, passing: TraceLink) => `#/compare/${formatLink(failing)},${formatLink(passing)}`,
};

export interface PageRoute {
  page: string;
  names: string[];
  links: TraceLink[];
}

function routeOf(hash: string): PageRoute {
  // Unlike decodeURIComponent, this does not throw on an address that was cut short.
  const decoded = new URLSearchParams(`at=${hash.replace(/[&+]/g, encodeURIComponent)}`).get('at') ?? '';
  const [, page = '', ...names] = decoded.split('/');
  return { page: decoded.startsWith('#trace:') ? 'trace' : page, names, links: findLinks(decoded) };
}

export function useRoute(): PageRoute {
  return useMemo(() => routeOf(location.hash), [useVisit()]);
}
