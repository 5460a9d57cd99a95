import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { loadHarness } from '../../../src/agent/agent.js';
import { mergeSnapshots } from '../../../src/harness/merge/merge.js';
import { buildSubset } from '../../../src/harness/merge/subset.js';
import { fileText, harnessId, type Snapshot } from '../../../src/harness/snapshot.js';
import { edited, type Files, SEED, snapshotOf } from '../fixtures.js';

const RUNS = { seed: 1, numRuns: 200 };
const always = async () => true;

/** Changes are numbered from 1. Each edits the workspace that the one before it left. */
function seriesOf(base: Snapshot, edits: Files[]) {
  let files = base;
  const changes = edits.map((edit, index) => {
    files = edited(files, edit);
    return { id: String(index + 1), files };
  });
  return { base, changes };
}

/** `versions` holds one file at the base and after each change. */
async function subsetOf(file: string, versions: (string | Buffer | undefined)[], wanted: number[]) {
  const [base, ...edits] = versions.map((text) => ({ [file]: text }));
  const { files, applied } = await buildSubset(seriesOf(snapshotOf(base), edits), wanted.map(String), always);
  return { text: files.get(file)?.toString(), applied: applied.map(Number) };
}

/** Changes that each insert an item of their own into a list, and which of them are wanted. */
const insertions = fc.array(fc.record({ at: fc.nat(8), isWanted: fc.boolean() }), { minLength: 1, maxLength: 5 });

function listsAfter(base: string[], changes: { at: number; isWanted: boolean }[]) {
  const lists = [base];
  for (const [index, { at }] of changes.entries()) lists.push(lists[index].toSpliced(at, 0, `new${index + 1}`));
  const wanted = changes.flatMap(({ isWanted }, index) => (isWanted ? index + 1 : []));
  const expected = lists.at(-1).filter((item) => base.includes(item) || wanted.includes(Number(item.slice(3))));
  return { lists, wanted, expected };
}

describe('prose merges by block', () => {
  test('the first of two appended rules goes, and leaves no gap', async () => {
    const versions = ['Base.\n', 'Base.\n\nOne.\n', 'Base.\n\nOne.\n\nTwo.\n'];
    expect(await subsetOf('systemprompt.md', versions, [2])).toEqual({ text: 'Base.\n\nTwo.\n', applied: [2] });
  });

  test('a note does not depend on the change that began its file', async () => {
    expect(await subsetOf('MEMORY.md', [undefined, '- a\n', '- a\n- b\n'], [2])).toEqual({
      text: '- b\n',
      applied: [2],
    });
  });

  test('nor does a bullet on the change that began its list', async () => {
    const versions = ['', '- a\n\n', '- a\n- b\n\n'].map((list) => `Intro.\n\n${list}Outro.\n`);
    expect((await subsetOf('a.md', versions, [2])).text).toBe('Intro.\n\n- b\n\nOutro.\n');
  });

  test('a rule that a dropped change deleted comes back', async () => {
    expect((await subsetOf('a.md', ['a\n\nb\n', 'a\n', 'a\n\nc\n'], [2])).text).toBe('a\n\nb\n\nc\n');
  });

  test('edits to neighbouring lines are independent', async () => {
    expect((await subsetOf('AGENTS.md', ['a\nb\n', 'A\nb\n', 'A\nB\n'], [2])).text).toBe('a\nB\n');
  });

  test('Windows line ends are kept, and so is the lack of a last one', async () => {
    expect((await subsetOf('a.md', ['x\r\ny', 'x\r\ny\r\n1', 'x\r\ny\r\n1\r\n2'], [2])).text).toBe('x\r\ny\r\n2');
  });

  test.for([
    ['rewords the rule', 'Base.\nOne, better.\nMore.\n'],
    ['adds inside the block', 'Base.\nOne.\nDetail.\nMore.\n'],
  ])('a change that %s of a dropped one goes with it', async ([, last]) => {
    expect(await subsetOf('a.md', ['Base.\n', 'Base.\nOne.\nMore.\n', last], [2])).toEqual({
      text: 'Base.\n',
      applied: [],
    });
  });

  test('so does a line added to its code block', async () => {
    const version = (lines) => `Base.\n\n\`\`\`\n${lines}\n\`\`\`\n`;
    expect((await subsetOf('a.md', ['Base.\n', version('- a'), version('- a\n- b')], [2])).applied).toEqual([]);
  });

  const layouts = {
    'bullets between paragraphs': (items) => `Intro.\n\n${items.map((item) => `- ${item}\n`).join('')}\nOutro.\n`,
    'notes that end alike': (items) => items.map((item) => `${item}\nAlways.\n\n---\n`).join('\n'),
    bullets: (items) => items.map((item) => `- ${item}\n`).join(''),
    paragraphs: (items) => `${items.join('\n\n')}\n`,
    sections: (items) => items.map((item) => `## ${item}\n\nRun:\n\`\`\`\n${item}\n\`\`\`\n`).join('\n'),
  };

  test.for(Object.keys(layouts))('any subset of inserted %s is as if the rest were never made', async (layout) => {
    const property = fc.asyncProperty(insertions, async (changes) => {
      const { lists, wanted, expected } = listsAfter(['first', 'second'], changes);
      const built = await subsetOf('systemprompt.md', lists.map(layouts[layout]), wanted);
      expect(built).toEqual({ text: layouts[layout](expected), applied: wanted });
    });
    await fc.assert(property, RUNS);
  });
});

test('rewordings, deletions and additions that touch different rules are independent', async () => {
  const edit = fc.record({ kind: fc.constantFrom('reword', 'delete', 'add'), isWanted: fc.boolean() });
  const property = fc.asyncProperty(
    fc.array(edit, { minLength: 5, maxLength: 5 }),
    fc.shuffledSubarray([0, 1, 2, 3, 4]),
    fc.constantFrom('\n', '\n\n'),
    async (edits, order, gap) => {
      const forms = (n) => ({ reword: [`- Better ${n}`], delete: [], add: [`- Rule ${n}`, `- Extra ${n}`] });
      const textWith = (made) => {
        const rules = edits.flatMap(({ kind }, n) => (made.includes(n) ? forms(n)[kind] : `- Rule ${n}`));
        return `${['# Rules', ...rules].join(gap)}\n`;
      };
      const versions = [textWith([]), ...order.map((_, index) => textWith(order.slice(0, index + 1)))];
      const wanted = order.flatMap((n, index) => (edits[n].isWanted ? index + 1 : []));
      const { text, applied } = await subsetOf('a.md', versions, wanted);
      const linesOf = (each) => each.split('\n').sort();
      expect(applied).toEqual(wanted);
      expect(linesOf(text)).toEqual(linesOf(textWith(wanted.map((id) => order[id - 1]))));
    },
  );
  await fc.assert(property, RUNS);
});

describe('YAML merges by entry', () => {
  const merged = async (versions: string[], wanted = [2]) => {
    const { text, applied } = await subsetOf('code_agent.yaml', versions, wanted);
    return [parse(text), applied];
  };

  test.for(['', 'middlewares:\n', 'middlewares: []\n'])(
    'an entry does not depend on the change that began its list (from %j)',
    async (start) => {
      const one = 'name: x\nmiddlewares:\n  - import: a\n';
      const versions = [`name: x\n${start}`, one, `${one}  # Why b.\n  - import: b\n`];
      expect((await subsetOf('code_agent.yaml', versions, [2])).text).toBe(
        'name: x\nmiddlewares:\n  # Why b.\n  - import: b\n',
      );
    },
  );

  test('two parameters of one entry are independent', async () => {
    const version = (a, b) => `m:\n  - import: x\n    params: { a: ${a}, b: ${b} }\n`;
    expect(await merged([version(1, 1), version(2, 1), version(2, 2)])).toEqual([parse(version(1, 2)), [2]]);
  });

  test('a removal and a new order are carried over', async () => {
    expect(await merged(['m: [a, b, c]', 'm: [a, b, c, d]', 'm: [c, a, d]'])).toEqual([{ m: ['c', 'a'] }, [2]]);
  });

  test('distant lines of one long description are independent', async () => {
    const version = (first, last) => `description: |\n  ${first}\n  b\n  c\n  ${last}\n`;
    expect(await merged([version('a', 'd'), version('A', 'd'), version('A', 'D')])).toEqual([
      parse(version('a', 'D')),
      [2],
    ]);
  });

  test.for([
    ['sets the same value', ['n: 1\n', 'n: 2\n', 'n: 3\n']],
    [
      'tunes its entry',
      ['m:\n- import: a\n', 'm:\n- import: a\n- import: b\n', 'm:\n- import: a\n- import: b\n  params: {}\n'],
    ],
    ['tunes its only entry', ['n: 1\n', 'n: 1\nm:\n- import: b\n', 'n: 1\nm:\n- import: b\n  params: {}\n']],
    [
      'describes its property',
      ['p: {}\n', 'p:\n  a:\n    type: string\n', 'p:\n  a:\n    type: string\n    title: A\n'],
    ],
  ])('a change that %s as a dropped one goes with it', async ([, versions]) => {
    expect(await merged(versions)).toEqual([parse(versions[0]), []]);
  });

  test('any subset of inserted entries is as if the rest were never made', async () => {
    const layout = (items) =>
      stringify({ tools: items.map((name) => ({ name, binding: 'same', params: { on: true } })) });
    const property = fc.asyncProperty(fc.subarray(['first', 'second']), insertions, async (base, changes) => {
      const { lists, wanted, expected } = listsAfter(base, changes);
      const [{ tools }, applied] = await merged(lists.map(layout), wanted);
      const names = tools.map(({ name }) => name);
      expect([names, applied]).toEqual([expected, wanted]);
    });
    await fc.assert(property, RUNS);
  });
});

describe('code merges three ways', () => {
  const code = (first, last) => `const a = ${first};\n\nconst b = 0;\n\nconst c = ${last};\n`;

  test('distant edits are independent', async () => {
    expect(await subsetOf('a.ts', [code(0, 0), code(1, 0), code(1, 2)], [2])).toEqual({
      text: code(0, 2),
      applied: [2],
    });
  });

  test('a conflict is a dependency, and so is a conflict with that', async () => {
    const versions = [code(0, 0), code(1, 0), code(2, 2), code(2, 3)];
    expect(await subsetOf('a.ts', versions, [2, 3])).toEqual({ text: code(0, 0), applied: [] });
  });

  test('an edit depends on the change that made the file', async () => {
    expect(await subsetOf('a.ts', [undefined, code(0, 0), code(0, 1)], [2])).toEqual({ text: undefined, applied: [] });
  });

  test('deleting a file depends on an earlier edit to it, and binary files never merge', async () => {
    const bytes = (first, last) => Buffer.from([first, 10, 255, 10, 0, 10, last]);
    expect((await subsetOf('a.ts', [code(0, 0), code(1, 0), undefined], [2])).applied).toEqual([]);
    expect((await subsetOf('a.bin', [bytes(1, 1), bytes(2, 1), bytes(2, 2)], [2])).applied).toEqual([]);
  });

  test('a conflict is named, and its file is left as it was', () => {
    const [base, ours, theirs] = ['0', '1', '2'].map((text) => snapshotOf({ 'a.ts': text }));
    const { files, conflicts } = mergeSnapshots(base, ours, edited(theirs, { 'b.ts': 'new' }));
    expect([files, conflicts]).toEqual([edited(ours, { 'b.ts': 'new' }), ['a.ts']]);
  });
});

describe('a round', () => {
  test('cut short anywhere is byte for byte a harness that was already measured', async () => {
    const edit = fc.dictionary(fc.constantFrom('a.md', 'b.yaml', 'c.ts'), fc.option(fc.string(), { nil: undefined }));
    const property = fc.asyncProperty(fc.array(edit, { maxLength: 4 }), fc.nat(4), async (edits, length) => {
      const series = seriesOf(SEED, edits);
      const kept = series.changes.slice(0, length);
      const { files } = await buildSubset(
        series,
        kept.map(({ id }) => id),
        always,
      );
      expect(harnessId(files)).toBe(harnessId(kept.at(-1)?.files ?? SEED));
    });
    await fc.assert(property, RUNS);
  });

  test('of real changes loses a change whose import is gone, whole', async () => {
    const rules = fileText(SEED, 'systemprompt.md');
    const registering = (...names) =>
      `${fileText(SEED, 'code_agent.yaml')}middlewares:\n${names.map((name) => `  - import: middleware.${name}\n`).join('')}`;
    const hooks = 'export default { beforeModel() {} };';
    const series = seriesOf(SEED, [
      { 'code_agent.yaml': registering('a'), 'middleware/a.ts': hooks },
      {
        'code_agent.yaml': registering('a', 'b'),
        'middleware/b.ts': `export { default } from './a.js';`,
        'systemprompt.md': `${rules}For b.\n`,
      },
      {
        'code_agent.yaml': registering('a', 'b', 'c'),
        'middleware/c.ts': hooks,
        'systemprompt.md': `${rules}For b.\nFor c.\n`,
      },
    ]);
    const loads = (files) => loadHarness(files).then(always, () => false);
    const { files, applied } = await buildSubset(series, ['2', '3'], loads);
    expect(applied).toEqual(['3']);
    expect(files).toEqual(
      edited(SEED, {
        'code_agent.yaml': registering('c'),
        'middleware/c.ts': hooks,
        'systemprompt.md': `${rules}For c.\n`,
      }),
    );
  });
});
