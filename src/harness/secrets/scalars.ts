// Where each value of a settings file lies in its text, so that one can be replaced and no other byte touched.
// A file that does not parse gives as many as can be made out, as the error about it may quote one.

import { type Node, parseTree } from 'jsonc-parser';
import { isAlias, isMap, isScalar, isSeq, parseDocument } from 'yaml';
import { MAX_NESTING_DEPTH } from '../../support/files/document.js';
import type { KeyPath, Scalar } from './scalar.js';
import { tomlScalars } from './toml-scalars.js';

/** Of JSON, TOML, YAML or Markdown's front matter, in the order of the text. Other files have none. */
export function scalarsIn(file: string, text: string): Scalar[] {
  try {
    // A space keeps the offsets.
    return byFormat(file, text.replace(/^\uFEFF/, ' ')).sort((a, b) => a.start - b.start);
  } catch (error) {
    if (error instanceof RangeError) return [];
    throw error;
  }
}

function byFormat(file: string, text: string): Scalar[] {
  if (/\.jsonc?$/i.test(file)) return jsonScalars(parseTree(text, [], { allowTrailingComma: true }), []);
  if (/\.toml$/i.test(file)) return tomlScalars(text);
  if (/\.ya?ml$/i.test(file)) return yamlScalars(text);
  const [, opening, block] = (/\.mdc?$/i.test(file) && /^( ?---[ \t]*\r?\n)([\s\S]*?\n)---/.exec(text)) || [];
  return opening && block ? yamlScalars('\n'.repeat(opening.length) + block) : [];
}

function jsonScalars(node: Node | undefined, path: KeyPath): Scalar[] {
  if (!node || node.type === 'null') return [];
  const { type, children = [], offset, length } = node;
  if (type === 'array') return children.flatMap((item, index) => jsonScalars(item, [...path, index]));
  if (type === 'object')
    return children.flatMap(({ children: [key, value] = [] }) => jsonScalars(value, [...path, String(key?.value)]));
  return [{ path, value: String(node.value), start: offset, end: offset + length }];
}

function yamlScalars(text: string): Scalar[] {
  const document = parseDocument(text.replace(/^ (?=\S)/, '\n'), { schema: 'failsafe', uniqueKeys: false });
  const followed = new Set<unknown>();
  const visit = (node: unknown, path: KeyPath): Scalar[] => {
    if (path.length > MAX_NESTING_DEPTH) return [];
    if (isAlias(node)) {
      // Once each, or a few lines could stand for millions of values.
      if (followed.has(node)) return [];
      followed.add(node);
      return visit(node.resolve(document), path);
    }
    if (isSeq(node)) return node.items.flatMap((item, index) => visit(item, [...path, index]));
    if (isMap(node))
      return node.items.flatMap(({ key, value }) => visit(value, String(key) === '<<' ? path : [...path, String(key)]));
    if (!isScalar(node) || !node.range) return [];
    const [start, end] = node.range;
    return [{ path, value: String(node.value), start, end: start + text.slice(start, end).trimEnd().length }];
  };
  return visit(document.contents, []);
}
