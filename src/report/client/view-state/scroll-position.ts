// Where the reader is on a page. The browser cannot restore it, as a page's data arrives after the page does.

import { useLayoutEffect, useState } from 'preact/hooks';
import { recall, remember } from './view-state.js';

interface ScrollPosition {
  /** Left and top: of the page, then of each part that scrolls by itself. */
  offsets: [number, number][];
  /** Among the elements that can have the focus. */
  focus: number;
}

const LEAVING = ['popstate', 'pagehide'];

const all = (selector: string) => [...document.querySelectorAll<HTMLElement>(selector)];
const scrollers = () => [document.documentElement, ...all('.scrolls, .side, .long')];
const focusables = () => all('main :is(a, button, input, select, summary, [tabindex])');
const isLoading = () => all('[aria-busy=true]').length > 0;

/** Names the current entry of the browser's history, so that two visits to one address each have their own place. */
function nameVisit(left?: string): string {
  // A link to the page that is open leaves the entry as it was.
  if ([undefined, left].includes(history.state?.visit))
    history.replaceState({ visit: Math.random().toString(36).slice(2) }, '');
  return history.state.visit;
}

/**
 * Changes whenever a link is followed. Back and reload return to where the reader was, and a new visit starts at the
 * step that it names, or at the top.
 */
export function useVisit(): string {
  const [visit, setVisit] = useState(() => nameVisit());
  useLayoutEffect(() => {
    history.scrollRestoration = 'manual';
    let hasArrived = false;
    const arrive = () => {
      if (hasArrived || isLoading()) return;
      hasArrived = true;
      const place = recall<ScrollPosition>(`place ${visit}`);
      if (place) restore(place);
      else start();
    };
    // The page that is left is still on show.
    const leave = ({ type }: Event) => {
      if (hasArrived) remember(`place ${visit}`, measure());
      if (type === 'popstate') setVisit(nameVisit(visit));
    };
    const loading = new MutationObserver(arrive);
    loading.observe(document.body, { childList: true, subtree: true });
    for (const event of LEAVING) addEventListener(event, leave);
    arrive();
    return () => {
      loading.disconnect();
      for (const event of LEAVING) removeEventListener(event, leave);
    };
  }, [visit]);
  return visit;
}

function measure(): ScrollPosition {
  return {
    offsets: scrollers().map(({ scrollLeft, scrollTop }) => [scrollLeft, scrollTop]),
    focus: focusables().indexOf(document.activeElement as HTMLElement),
  };
}

function restore({ offsets, focus }: ScrollPosition): void {
  (focusables()[focus] ?? all('main')[0])?.focus({ preventScroll: true });
  for (const [index, scroller] of scrollers().entries()) scroller.scrollTo(...(offsets[index] ?? [0, 0]));
}

function start(): void {
  // An arrow key in a menu opens a page, and the next must still reach the menu.
  if (document.activeElement?.matches('main select')) return;
  for (const entry of all('.side [aria-current=true]')) entry.scrollIntoView({ block: 'nearest' });
  scrollTo(0, 0);
  const [main] = all('main');
  // So that Tab goes on from the new page, and not from a link that has gone.
  if (location.hash && !main?.contains(document.activeElement)) main?.focus({ preventScroll: true });
  const [step] = all('[aria-current=step]');
  // A step near the top leaves the page's heading in view.
  if (step && step.getBoundingClientRect().top > innerHeight / 2) step.scrollIntoView();
  step?.focus({ preventScroll: true });
}

export function reveal(element?: HTMLElement | null): void {
  element?.scrollIntoView();
  element?.focus({ preventScroll: true });
}
