import { writeFileSync } from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { verifierFailures } from '../../../src/analysis/first-pass/verifier-failures.js';
import { InputError } from '../../../src/support/errors.js';
import { redact, redactBytes } from '../../../src/support/secrets.js';
import { readTrace } from '../../../src/trace/read/read.js';
import { trajectoryFormat } from '../../../src/trace/trace.js';
import { folderWith } from '../../sandbox/fixtures.js';
import { cutAt, cuts, mangled, soup } from '../../support/arbitraries.js';
import { runs } from '../../support/faults.js';
import { EVERY_FORMAT, jsonl } from '../formats/samples.js';

const KEY = 'key-0123456789';

describe.each(Object.entries(EVERY_FORMAT))('%s gives a sound trace or a clear fault', (_, text) => {
  async function expectSoundOrClear(texts: fc.Arbitrary<string | Buffer>) {
    const file = path.join(folderWith(), 'trace.jsonl');
    const property = fc.asyncProperty(texts, async (content) => {
      writeFileSync(file, content);
      const faults = await readTrace(file).then(
        (trace) => trajectoryFormat.problems(trace),
        (error) => (error instanceof InputError && error.message.includes('trace.jsonl') ? [] : [error]),
      );
      expect(faults).toEqual([]);
    });
    await fc.assert(property, runs(50));
  }

  test('with any value in any place', async () => {
    const rows = text.startsWith('{"') ? text.trim().split('\n') : [text];
    await expectSoundOrClear(mangled(rows.map((row) => JSON.parse(row))).map(jsonl));
  });

  test('when it ends at any byte', async () => {
    await expectSoundOrClear(cuts.map((places) => cutAt(Buffer.from(text), places)[0]));
  });
});

test("any verifier's output gives a few short lines, with no key and no control character", () => {
  const log = soup(
    [
      ...['FAILED t.py::a ', '___ test_a ___', 'E   ', 'not ok 1 - ', '--- FAIL: ', '  ● ', 'FAIL ', 'Error: '],
      ...['\n', '\n', '\r\n', ' ', KEY, '\x1b[31m', '\x07', 'x'.repeat(190), 'x'.repeat(1990)],
    ],
    40,
  );
  const property = fc.property(log, (text) => {
    const lines = verifierFailures(text, [KEY]);
    expect(lines.length).toBeLessThanOrEqual(6);
    for (const line of lines) {
      expect(line).toMatch(/^\P{Cc}{0,400}$/u);
      expect(line).not.toContain('key-');
    }
  });
  fc.assert(property, runs(500));
});

test('a key is masked in a file wherever its chunks are cut, and no other byte changes', async () => {
  const content = soup([KEY, KEY.slice(0, 7), KEY.slice(7), '\xff', '\0', 'text']);
  const property = fc.asyncProperty(content, cuts, async (text, places) => {
    let masked = '';
    for await (const chunk of redactBytes(cutAt(Buffer.from(text, 'latin1'), places), [KEY]))
      masked += chunk.toString('latin1');
    expect(masked).toBe(redact(text, [KEY]));
  });
  await fc.assert(property, runs());
});
