import { expect, test } from 'vitest';
import { call, INSTRUCTION, say, TOKENS_PER_CALL, useTrials, withProbe } from '../fixtures.js';

const { trial } = useTrials();
const evaluating = (expression: string) =>
  withProbe(`export default async (_, ctx) => {
    try { return JSON.stringify(${expression}); } catch (error) { return JSON.stringify(error.message); }
  };`);
const resultOf = async (expression: string) =>
  JSON.parse((await trial(evaluating(expression), [call('probe')])).results[0]);

test('describes the trial so far', async () => {
  const workspace = evaluating('[ctx.instruction, ctx.workdir, ctx.step, ctx.remaining, ctx.messages]');
  const { results, sandbox } = await trial(workspace, [call('probe')], { limits: { steps: 9, tokens: 1000 } });
  expect(JSON.parse(results[0])).toMatchObject([
    INSTRUCTION,
    sandbox.paths.workdir,
    1,
    { steps: 8, seconds: expect.any(Number), tokens: 1000 - TOKENS_PER_CALL },
    [{ role: 'user' }, { role: 'assistant', toolCalls: [{ name: 'probe' }] }],
  ]);
});

test('exec takes a folder, variables and input', async () => {
  const options = `{ cwd: 'sub', env: { WORD: 'a b' }, stdin: 'typed' }`;
  const [, result] = await resultOf(
    `[await ctx.exec('mkdir sub'), await ctx.exec('basename $PWD; cat; echo $WORD >&2; exit 4', ${options})]`,
  );
  expect(result).toMatchObject({ stdout: 'sub\ntyped', stderr: 'a b\n', exitCode: 4, timedOut: false });
});

test('files keep their text, whatever their name', async () => {
  const [file, text] = ["-new/it's $(a) é.txt", '\uFEFFa\r\n😀\0\\n\n\n'];
  const [path, content] = [JSON.stringify(file), JSON.stringify(text)];
  expect(await resultOf(`await ctx.writeFile(${path}, ${content}).then(() => ctx.readFile(${path}))`)).toBe(text);
});

test.for([
  [`ctx.readFile('gone')`, /^Cannot read gone: .*No such file/],
  [`ctx.writeFile('.', 'x')`, /^Cannot write \.: .*directory/],
  [`ctx.exec('head -c 2000000 /dev/zero > big').then(() => ctx.readFile('big'))`, /^Cannot read big: it is too large/],
  [`ctx.exec(['ls'])`, /^ctx.exec: command must be string, not a list/],
  [`ctx.exec('ls', { timeout: 5 })`, /^ctx.exec: unknown key options.timeout. Did you mean timeoutSec\?/],
  [`ctx.exec('id', { user: 'root' })`, /^ctx.exec: unknown key options.user/],
  [`ctx.askModel('Hi.', { model: 'bigger' })`, /^ctx.askModel: unknown key options.model/],
])('%s throws an error that can be caught', async ([expression, message]) => {
  expect(await resultOf(`await ${expression}`)).toMatch(message);
});

test('askModel stays outside the conversation, and is billed and traced', async () => {
  const workspace = evaluating(`await ctx.askModel('Why?', { system: 'Be wise.' })`);
  const { requests, heard, events, interventions } = await trial(workspace, [call('probe'), say('Because.')]);
  expect(requests[1]).toEqual({ system: 'Be wise.', messages: [{ role: 'user', content: 'Why?' }], tools: [] });
  expect(heard).toEqual([INSTRUCTION, '', '"Because."']);
  expect(events).toHaveLength(3);
  expect(interventions).toEqual(['the harness asked the model: Why?\nIt said: Because.']);
});

test('the log is bounded', async () => {
  const probe = `export default () => { for (let n = 0; n < 5000; n++) console.log('line', { n }); return ''; };`;
  const { logged } = await trial(withProbe(probe), [call('probe')]);
  expect([logged.length, logged[0], logged.at(-1)]).toEqual([2000, 'line {"n":0}', 'further lines are dropped']);
});

test('logging a value that JSON cannot hold is no crash', async () => {
  const probe = `export default () => { const a = {}; a.a = a; console.log('saw', a, { big: 1n }); return 'ok'; };`;
  const { results, logged } = await trial(withProbe(probe), [call('probe')]);
  expect([results, logged]).toEqual([['ok'], [expect.stringMatching(/^saw /)]]);
});
