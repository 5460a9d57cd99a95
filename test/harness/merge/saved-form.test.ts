import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { mergeSnapshots } from '../../../src/harness/merge/merge.js';
import { editJson } from '../../../src/support/formats/json-edit.js';
import { encodeEdited } from '../../../src/support/text/edited-text.js';
import { ENCODINGS } from '../../support/encodings.js';

const RUNS = { seed: 1, numRuns: 200 };

function merge(file: string, ...versions: (string | Buffer | undefined)[]) {
  const [base, ours, theirs] = versions.map((each) => new Map(each === undefined ? [] : [[file, Buffer.from(each)]]));
  const { files, conflicts } = mergeSnapshots(base, ours, theirs);
  return conflicts.length > 0 ? 'conflict' : files.get(file);
}

/** How a file is saved: its encoding, the end of each of its lines, and whether the last has one. */
const forms = fc.record({
  encoding: fc.constantFrom(...Object.keys(ENCODINGS)),
  ends: fc.array(fc.constantFrom('\n', '\r\n'), { minLength: 1, maxLength: 4 }),
  isOpenEnded: fc.boolean(),
});

function saved(lines: string[], { encoding, ends, isOpenEnded }): Buffer {
  const text = lines.map((line, index) => line + ends[index % ends.length]).join('');
  return ENCODINGS[encoding](isOpenEnded ? text.replace(/\r?\n$/, '') : text);
}

describe('a file keeps the form that it was saved in', () => {
  test('when it is written again with one line reworded', () => {
    const line = fc.constantFrom('', ' ', 'é', '😀 b  ', '\tc');
    const property = fc.property(fc.array(line), fc.array(line), forms, (above, below, form) => {
      const lines = (word: string) => [...above, word, ...below, 'last'];
      expect(encodeEdited(`${lines('new').join('\n')}\n`, saved(lines('old'), form))).toEqual(
        saved(lines('new'), form),
      );
    });
    fc.assert(property, RUNS);
  });

  test.for<[string, (a: number, b: number) => string[]]>([
    ['CLAUDE.md', (a, b) => ['# Règles', '', `- a${a}`, `- b${b}`, '', '', 'A break  ']],
    ['hook.sh', (a, b) => [`a=${a}`, '', '\t# é', '', `b=${b}`]],
    [
      'code_agent.yaml',
      (a, b) => ['---', 'x:   [é,b]   #c', '', '', 'm:', `    a: ${a}`, `    b: ${b}`, 'l:', "- 'q'"],
    ],
    ['.mcp.json', (a, b) => ['{', '\t"9": ["\\u00e9",1.0],', `\t"a" : ${a},`, `\t"1" : ${b}`, '}']],
    ['config.toml', (a, b) => ["z='é'  # c", '', '[t]', `  a=${a}`, `  b=${b}`]],
  ])('when an edit to %s, saved in any other form, is merged into it', ([file, lines]) => {
    const property = fc.property(forms, forms, fc.nat(1), (own, other, a) => {
      const merged = merge(file, saved(lines(0, 0), other), saved(lines(a, 0), own), saved(lines(0, 2), other));
      expect(merged).toEqual(saved(lines(a, 2), own));
    });
    fc.assert(property, { ...RUNS, numRuns: 40 });
  });

  test('other line ends are no edit that stands in the way of a deletion', () => {
    expect(merge('a.ts', 'a\r\n', 'a\n', undefined)).toBeUndefined();
  });

  test('carriage returns that end lines alone stay', () => {
    expect(String(encodeEdited('a\nc\nb\n', Buffer.from('a\rb\r')))).toBe('a\rc\rb\r');
  });

  test('blank lines at the end stay', () => {
    expect(String(merge('a.md', 'a\nb\n\n\n', 'A\nb\n\n\n', 'a\nB\n\n\n'))).toBe('A\nB\n\n\n');
  });

  test('text that is not valid is never merged', () => {
    const [base, ours, theirs] = ['é\n', 'é\na\n', 'b\né\n'].map((text) => Buffer.from(text, 'latin1'));
    expect(merge('a.md', base, ours, theirs)).toBe('conflict');
  });
});

/** `text` gives the file with the entries that it is passed. Each side adds one, at the same place. */
test.for<[string, string, (names: string[]) => string]>([
  [
    'a YAML list',
    'code_agent.yaml',
    (names) =>
      `# Top\n\nname:    "x"   # why\n\n\ntools:\n-   name: t\n    params: {a: 1,b: 2}\n${names.map((name) => `# For ${name}\n-   name: ${name}\n`).join('')}\n# End\n`,
  ],
  [
    'a YAML map inside a list',
    'code_agent.yaml',
    (names) =>
      `m:\n    - import: x   #c\n      text: >\n          folded\n          # kept\n      params:\n          z: 0x10\n${names.map((name) => `          ${name}:  1\n`).join('')}    - import:   y\n`,
  ],
  ['a YAML list on one line', 'a.yaml', (names) => `a:    1\nskills: [${['s', ...names].join(', ')}] # c\nb:    2\n`],
  [
    'a JSON list',
    '.claude/settings.json',
    (names) =>
      `{\n    "env": {"A":"\\u00e9", "N": 1.50},\n\n    "permissions": {\n        "deny": ["x","y"],\n        "allow": [\n${['s', ...names].map((name) => `            "${name}"`).join(',\n')}\n        ]\n    }\n}`,
  ],
  [
    'a JSON map',
    '.mcp.json',
    (names) =>
      `{\n\t"mcpServers": {\n${['7', ...names].map((name) => `\t\t"${name}": { "command": "${name}", "args": ["-y"] }`).join(',\n')}\n\t}\n}\n`,
  ],
  [
    'a TOML list',
    '.codex/config.toml',
    (names) =>
      `# Top\nz='x'\n\n[mcp_servers.a]   # c\nenabled_tools = [${['s', ...names].map((name) => `"${name}"`).join(', ')}]  # why\nargs=[\n  '#1',\n]\n`,
  ],
  [
    'a TOML table that one side began',
    '.codex/config.toml',
    (names) =>
      `# Top\nz='x'\n${names.length > 0 ? '\n[features]\n' : ''}${names.map((name) => `${name} = true\n`).join('')}`,
  ],
])('adding to and removing from %s alters no other line', ([, file, text]) => {
  const merged = (...versions: string[][]) => String(merge(file, ...versions.map(text)));
  expect(merged([], ['a'], ['b'])).toBe(text(['a', 'b']));
  expect(merged(['a'], ['a', 'b'], [])).toBe(text(['b']));
  expect(merged(['a'], [], ['a', 'b'])).toBe(text(['b']));
  expect(merged(['b'], ['b', 'c'], ['a', 'b'])).toBe(text(['a', 'b', 'c']));
});

test('JSON that is edited means what was wanted, and is untouched if it already did', () => {
  const value = fc
    .jsonValue({ maxDepth: 3, stringUnit: fc.constantFrom('a', '1', '"') })
    .map((each) => JSON.stringify(each));
  const property = fc.property(value, value, fc.nat(3), (before, after, indent) => {
    const text = JSON.stringify(JSON.parse(before), null, indent);
    expect(JSON.parse(editJson(text, JSON.parse(after), after))).toEqual(JSON.parse(after));
    expect(editJson(text, JSON.parse(before))).toBe(text);
  });
  fc.assert(property, RUNS);
});
