import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { run, same } from './support.mjs';

assert.ok(existsSync('canon.mjs'), 'canon.mjs does not exist');

function expectResult(what, input, expected) {
  const { status, stdout, stderr } = run('node', ['canon.mjs'], { input });
  same({ status, stdout, stderr: status ? stderr.trim() : '' }, expected, `${what}, given ${input}`);
}
const accepts = (what, input, text) => expectResult(what, input, { status: 0, stdout: `${text}\n`, stderr: '' });
const refuses = (what, input, status, stderr) => expectResult(what, input, { status, stdout: '', stderr });

accepts(
  'wrong members or order',
  '{"b": [true, {"b": null}, []], "10": 1, "9": 2, "__proto__": {}, "😀": 3, "Ａ": 4, "": 5}',
  String.raw`{"":5,"10":1,"9":2,"__proto__":{},"b":[true,{"b":null},[]],"\uff21":4,"\ud83d\ude00":3}`,
);
accepts(
  'wrong numbers',
  '[1.50e2, -0.0, 0e5, 12345678901234567891, 0.10000000000000000001, 1E+22, -12e-5, 100, 0.05e1, 1200e-2]',
  '[150,0,0,12345678901234567891,0.10000000000000000001,10000000000000000000000,-0.00012,100,0.5,12]',
);
accepts('wrong escapes', String.raw` "a\n\/\u0041\u007F É \"\\n 1.0" `, String.raw`"a\u000a/A\u007f \u00c9 \"\\n 1.0"`);
refuses('a repeated key', String.raw`[{"a": 1, "\u0061": 1}]`, 3, 'duplicate key');
for (const input of ['', '[01]', '{} {}', '"a\tb"', '{"a": 1, "a": 2,}']) refuses('invalid JSON', input, 2, 'invalid json');
