import { isDeepStrictEqual as same } from 'node:util';
import { diffArrays } from 'diff';
import { type Node, parseTree } from 'jsonc-parser';
import { interleave } from './interleave.js';
import { valueOfNode } from './json.js';
import { isRecord } from './schema.js';

/** A member of an object or an item of an array. `was` is its place among those that the text has. */
interface Member {
  key?: string;
  value: unknown;
  was?: number;
}

/**
 * Makes a JSON text mean `wanted`, and leaves every value that already does as it is written. A new value is written
 * as `example` has it, if it does. jsonc-parser's `modify` would lay out the neighbouring values afresh.
 */
export function editJson(text: string, wanted: unknown, example = ''): string {
  const unit = /^[ \t]+/m.exec(text)?.[0] ?? '  ';
  const examples = containersIn(parseTree(example));

  const fresh = (value: unknown, indent: string | undefined): string => {
    const like = examples.find((node) => same(valueOfNode(node), value));
    const written = like && sourceOf(example, like).replaceAll(`\n${indentAt(example, like.offset)}`, '\n');
    if (indent === undefined) return written && !written.includes('\n') ? written : JSON.stringify(value);
    return (written ?? JSON.stringify(value, null, unit)).replaceAll('\n', `\n${indent}`);
  };

  const edit = (node: Node, value: unknown, indent: string | undefined): string => {
    if (same(valueOfNode(node), value)) return sourceOf(text, node);
    const { children = [] } = node;
    const members = membersOf(valueOfNode(node), children, value);
    const [first, last] = [children[0], children.at(-1)];
    if (!members?.length || !first || !last) return fresh(value, indent);
    const opening = text.slice(node.offset, first.offset);
    const inner = opening.includes('\n') ? indentAt(text, first.offset) : undefined;
    const gapBefore = (index: number) => {
      const [above, below] = [children[index - 1], children[index]];
      return above && below ? text.slice(above.offset + above.length, below.offset) : undefined;
    };
    const usualGap = inner === undefined ? (gapBefore(1) ?? ', ') : `,\n${inner}`;
    // A member that becomes the first keeps the comment above it, and does not take that of the one it follows.
    const openingFor = (gap = '') => {
      const lines = /^,.*(\n[\s\S]*)/.exec(gap)?.[1];
      return lines && !gap.includes('/*') && (opening + lines).includes('//') ? opening[0] + lines : opening;
    };
    const parts = members.map(({ key, value: item, was = -1 }, index) => {
      const gap = index === 0 ? openingFor(gapBefore(was)) : (gapBefore(was) ?? usualGap);
      const child = children[was];
      if (!child) return `${gap}${key === undefined ? '' : `${JSON.stringify(key)}: `}${fresh(item, inner)}`;
      const held = child.type === 'property' ? (child.children?.[1] ?? child) : child;
      return gap + text.slice(child.offset, held.offset) + edit(held, item, inner);
    });
    return parts.join('') + text.slice(last.offset + last.length, node.offset + node.length);
  };

  const root = parseTree(text);
  if (!root) return `${fresh(wanted, '')}\n`;
  return text.slice(0, root.offset) + edit(root, wanted, '') + text.slice(root.offset + root.length);
}

function membersOf(held: unknown, children: readonly Node[], wanted: unknown): Member[] | undefined {
  if (isRecord(held) && isRecord(wanted)) {
    const keys: string[] = children.map((child) => child.children?.[0]?.value);
    const staying = [...new Set(keys)].filter((key) => Object.hasOwn(wanted, key));
    return interleave(staying, Object.keys(wanted)).map((key) => {
      return { key, value: wanted[key], was: keys.lastIndexOf(key) };
    });
  }
  if (!Array.isArray(held) || !Array.isArray(wanted)) return undefined;
  const members: Member[] = [];
  let [next, replaced] = [0, [] as number[]];
  for (const { added, removed, count } of diffArrays(held, wanted, { comparator: same })) {
    const places = Array.from({ length: count }, () => (added ? replaced.shift() : next++));
    replaced = removed ? places.flatMap((place) => place ?? []) : [];
    if (!removed) for (const was of places) members.push({ value: wanted[members.length], was });
  }
  return members;
}

function containersIn(node: Node | undefined): Node[] {
  const below = node?.children?.flatMap(containersIn) ?? [];
  return node?.type === 'object' || node?.type === 'array' ? [node, ...below] : below;
}

function sourceOf(text: string, { offset, length }: Node): string {
  return text.slice(offset, offset + length);
}

function indentAt(text: string, offset: number): string {
  return /^[ \t]*/.exec(text.slice(text.lastIndexOf('\n', offset) + 1, offset))?.[0] ?? '';
}
