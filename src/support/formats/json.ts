import {
  findNodeAtLocation,
  getNodeValue,
  type JSONPath,
  type Node,
  parseTree,
  printParseErrorCode,
  visit,
} from 'jsonc-parser';
import { MAX_NESTING_DEPTH } from '../files/document.js';
import { FileFault } from '../files/file-fault.js';

/** Parses JSON that someone else wrote. `file` names it in the `FileFault`. */
export function parseJson(text: string, file: string, { withComments = false } = {}): unknown {
  const dialect = { disallowComments: !withComments, allowTrailingComma: withComments };
  if (!text.trim()) throw new FileFault(file, 'it is empty', 'Restore it, or write it again.', { line: 1 });
  let depth = 0;
  const enter = (_offset: number, _length: number, line: number) => {
    depth += 1;
    if (depth <= MAX_NESTING_DEPTH) return;
    throw new FileFault(file, `it is nested more than ${MAX_NESTING_DEPTH} deep`, 'Flatten it.', { line: line + 1 });
  };
  const leave = () => {
    depth -= 1;
  };
  visit(
    text,
    {
      onObjectBegin: enter,
      onArrayBegin: enter,
      onObjectEnd: leave,
      onArrayEnd: leave,
      onError(code, _offset, _length, line, column) {
        const place = { line: line + 1, column: column + 1 };
        const cause = printParseErrorCode(code)
          .replace(/\B[A-Z]/g, ' $&')
          .toLowerCase();
        const problem = `not valid JSON at line ${place.line}, column ${place.column} (${cause})`;
        const fix = withComments ? 'Fix that line.' : 'Save it as UTF-8, with no comment and no trailing comma.';
        throw new FileFault(file, problem, fix, place);
      },
    },
    dialect,
  );
  const tree = withComments ? parseTree(text, [], dialect) : undefined;
  return tree ? valueOfNode(tree) : JSON.parse(text);
}

/** Of plain objects, as `JSON.parse` gives. */
export function valueOfNode(node: Node): unknown {
  return structuredClone(getNodeValue(node));
}

/** Finds the line of the value at a path, or else of the nearest value around it. */
export function linesInJson(text: string): (path: JSONPath) => number {
  const tree = parseTree(text);
  return (path) => {
    const nodes = path.map((_, index) => tree && findNodeAtLocation(tree, path.slice(0, index + 1)));
    return text.slice(0, nodes.findLast(Boolean)?.offset ?? 0).split('\n').length;
  };
}
