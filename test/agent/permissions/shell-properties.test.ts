import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { scriptBehaviour } from '../../../src/analysis/actions/shell.js';
import { expandWord } from '../../../src/sandbox/local/dockerfile/words.js';
import { MarkReader } from '../../../src/sandbox/shell/marks.js';
import { shellQuote, shellWord } from '../../../src/support/text/text.js';
import { cutAt, cuts, soup } from '../../support/arbitraries.js';
import { runs } from '../../support/faults.js';

/** What bash makes of each word, from one process. */
function asBashReads(words: string[], env = {}): string[] {
  const input = words.map((word) => `printf '%s\\0' ${word}`).join('\n');
  return execFileSync('bash', ['--norc'], { input, env: { PATH: process.env.PATH, ...env }, encoding: 'utf8' })
    .split('\0')
    .slice(0, -1);
}

test('quoted text reaches bash as it is', () => {
  const texts = fc.sample(
    soup(["'", '"', '\\', '$(echo x)', '`', '$HOME', '\n', ' ', '*', '~', '#', 'é', 'a']),
    runs(),
  );

  expect(asBashReads(texts.map(shellQuote))).toEqual(texts);
  expect(asBashReads(texts.map(shellWord))).toEqual(texts);
});

test("a Dockerfile's word is expanded as bash expands it", () => {
  const variables = { FULL: 'value', EMPTY: '' };
  const uses = ['FULL', 'EMPTY', 'UNSET'].flatMap((name) => [
    `$${name}/`,
    ...['', ':-other', '-other', ':+other', '+$FULL'].map((operator) => `\${${name}${operator}}`),
  ]);
  const piece = fc.oneof(
    fc.constantFrom('a', '/', '\\ ', '\\$', '\\"', ...uses),
    soup(['a', ' ', '"', '\\', ...uses], 4).map((text) => `'${text}'`),
    soup(['a', ' ', "'", '\\"', '\\$', '\\\\', '\\a', ...uses], 4).map((text) => `"${text}"`),
  );
  const words = fc.sample(fc.array(piece, { maxLength: 5 }), runs()).map((pieces) => pieces.join(''));

  expect(words.map((word) => expandWord(word, variables))).toEqual(asBashReads(words, variables));
});

test("a shell's marks are told from its output, wherever the stream is cut", () => {
  const output = soup(['text', '\0', '\0token', '\0other:exit 1\n', 'token:exit 1\n', '\n', 'x'.repeat(130)], 6);
  const turn = fc.tuple(output, fc.constantFrom('begin', 'group', 'exit'), fc.nat());
  const property = fc.property(fc.array(turn, { maxLength: 5 }), cuts, (turns, places) => {
    const stream = turns.map(([text, name, value]) => `${text}\0token:${name} ${value}\n`).join('');
    fc.pre(stream.split('\0token:').length === turns.length + 1);
    const heard = [];
    let text = '';
    const reader = new MarkReader('token', {
      output(bytes) {
        text += bytes;
      },
      mark(name, value) {
        heard.push([text, name, value]);
        text = '';
      },
    });

    for (const chunk of cutAt(Buffer.from(stream), places)) reader.read(chunk);

    expect([heard, text]).toEqual([turns, '']);
  });
  fc.assert(property, runs(500));
});

test('the first pass takes nothing in quotes or a here-document for a command', () => {
  const noise = soup(['pytest', ' ', '\n', '; ', ' > other.py', '|', '"', '#', '(', 'sed -i x y']);
  const property = fc.property(noise, (text) => {
    const edit = { effect: 'edit', writes: ['notes.md'], endsInEdit: true };
    expect(scriptBehaviour(`echo '${text}' > notes.md`)).toEqual(edit);
    expect(scriptBehaviour(`cat > notes.md <<'END'\n${text}\nEND`)).toEqual(edit);
    expect(scriptBehaviour(`cat > notes.md <<'END'\n${text}\nEND\npytest`)).toMatchObject({ effect: 'test' });
  });
  fc.assert(property, runs());
});
