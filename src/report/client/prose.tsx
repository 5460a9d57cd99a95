// Text that a model or a person wrote. Only code spans and trace:// links are given a form; the rest stays text.

import { type ComponentChildren, createContext } from 'preact';
import { useContext } from 'preact/hooks';
import { findLinks, formatLink, type TraceLink } from '../../trace/link.js';
import { hrefTo } from './routes.js';

/** A fenced block, or a span between equal runs of backticks within a line. */
const CODE = /^ {0,3}```[^`\n]*\n([\s\S]*?)\n {0,3}``` *$\n?|(?<!`)(`{1,3})(?!`)([^\n]{1,2000}?)(?<!`)\2(?!`)/gm;

/** By slug, which is what links hold. */
export const TaskNames = createContext(new Map<string, string>());

export function useTaskName(slug: string): string {
  return useContext(TaskNames).get(slug) ?? slug;
}

export function TraceCitation({ link }: { link: TraceLink }) {
  return (
    <a class="cite" href={hrefTo.trace(link)} title={formatLink(link)}>
      {useTaskName(link.task)} #{link.n}
      {link.step !== undefined && `, step ${link.step}`}
    </a>
  );
}

export function LinkedText({ text }: { text: string }) {
  return <span class="prose">{withCode(text, withLinks)}</span>;
}

/** For where a link cannot be, as within another. */
export function UnlinkedText({ text }: { text: string }) {
  return <>{withCode(text, (piece) => piece)}</>;
}

function withCode(text: string, draw: (piece: string) => ComponentChildren): ComponentChildren[] {
  const pieces: ComponentChildren[] = [];
  let from = 0;
  for (const { 0: whole, 1: block, 3: span = '', index } of text.matchAll(CODE)) {
    const code = (
      <code class={block === undefined ? 'span' : 'block'}>{draw(block ?? span.replace(/^ (.+) $/, '$1'))}</code>
    );
    pieces.push(draw(text.slice(from, index)), code);
    from = index + whole.length;
  }
  return [...pieces, draw(text.slice(from))];
}

function withLinks(text: string): ComponentChildren[] {
  const pieces: ComponentChildren[] = [];
  let from = 0;
  for (const link of findLinks(text)) {
    const at = text.indexOf(formatLink(link), from);
    if (at < 0) continue;
    pieces.push(text.slice(from, at), <TraceCitation link={link} />);
    from = at + formatLink(link).length;
  }
  return [...pieces, text.slice(from)];
}
