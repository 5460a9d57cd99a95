import { describe, expect, test } from 'vitest';
import { loadHarness } from '../../../src/agent/agent.js';
import { componentOf } from '../../../src/harness/components.js';
import { fileText } from '../../../src/harness/snapshot.js';
import { InputError } from '../../../src/support/errors.js';
import { edited, type Files, SEED, snapshotOf, textsOf } from '../fixtures.js';

const REGISTRATION = fileText(SEED, 'code_agent.yaml');
const DESCRIPTION = 'tool_descriptions/run_shell_command.tool.yaml';
const HOOKS = '{ beforeModel() {} }';

const registering = (more: string): Files => ({ 'code_agent.yaml': `${REGISTRATION}${more}\n` });
const rebinding = (binding: string): Files => ({ 'code_agent.yaml': REGISTRATION.replace(/tools.shell:.*/, binding) });
const schema = (text: string): Files => ({
  [DESCRIPTION]: `name: run_shell_command\ndescription: Runs.\ninput_schema: ${text}`,
});
const shell = (source: string): Files => ({ 'tools/shell.ts': source });
const middleware = (source: string): Files => ({
  ...registering('middlewares: [{ import: middleware.my_guard }]'),
  'middleware/my_guard.ts': source,
});
const load = (files: Files) => loadHarness(edited(SEED, files));

describe('a harness loads', () => {
  test('from the seed: rules and one tool', async () => {
    expect(await loadHarness(SEED)).toMatchObject({
      rulesFiles: ['systemprompt.md'],
      memory: '',
      tools: [{ name: 'run_shell_command', file: 'tools/shell.ts', descriptionFile: DESCRIPTION }],
      middleware: [],
      bundle: { sources: ['tools/shell.ts'] },
    });
  });

  test('by convention, with no registration file', async () => {
    const harness = await loadHarness(
      snapshotOf({
        'AGENTS.md': 'One.',
        'CLAUDE.md': 'Two.',
        'tool_descriptions/say_hi.tool.yaml': 'name: say_hi\ndescription: Greets.\ninput_schema: { type: object }',
        'tools/say_hi.js': `export const sayHi = () => 'hi';`,
        'middleware/b.ts': `export default ${HOOKS};`,
        'middleware/a.mjs': `export const a = ${HOOKS};`,
        'middleware/_helper.ts': 'export const unused = 1;',
      }),
    );
    expect(harness).toMatchObject({
      rules: 'One.\n\nTwo.',
      tools: [{ name: 'say_hi' }],
      middleware: [{ name: 'a' }, { name: 'b' }],
    });
  });

  test.for(['./tools/shell.ts:runShellCommand', 'tools/shell:runShellCommand'])('with the binding %s', async (text) => {
    expect((await load(rebinding(text))).tools[0].file).toBe('tools/shell.ts');
  });

  test("under NexAU's names, and with empty lists", async () => {
    const registration = `${REGISTRATION.replace('description_path', 'yaml_path')}middlewares:\nskills: []\n`;
    const harness = await load({ 'code_agent.yaml': undefined, 'agent.yaml': registration });
    expect([harness.registrationFile, harness.tools.length]).toEqual(['agent.yaml', 1]);
  });

  test('from files saved on Windows', async () => {
    const saved = Object.entries(textsOf(SEED)).map(([file, text]) => [file, `\uFEFF${text.replaceAll('\n', '\r\n')}`]);
    expect((await load(Object.fromEntries(saved))).rules).toBe((await loadHarness(SEED)).rules);
  });

  test('with the helpers and data that it imports, and no unregistered file', async () => {
    const { bundle } = await load({
      ...shell(`import { Context } from 'ahe/harness';
        import { word } from '../lib';
        import data from './data.json';
        export const runShellCommand = (_, ctx: Context) => word + data.end;`),
      'lib/index.ts': `export const word = 'hi';`,
      'tools/data.json': '{ "end": "!" }',
      'middleware/draft.ts': 'not code at all',
    });
    expect(bundle.sources.toSorted()).toEqual(['lib/index.ts', 'tools/data.json', 'tools/shell.ts']);
  });
});

test.for<[Files, string | RegExp]>([
  [{ 'code_agent.yaml': 'tools: [' }, /^code_agent.yaml:1:\d+: not valid YAML/],
  [{ 'code_agent.yaml': '- a list' }, 'code_agent.yaml: the top level must be object, not a list'],
  [registering('middleware: []'), 'code_agent.yaml: unknown key middleware. Did you mean middlewares?'],
  [registering('llm_config: { model: bigger }'), 'code_agent.yaml sets llm_config, but the model is fixed'],
  [registering('skills: [./skills/a]'), 'code_agent.yaml: a skill is skills/a/SKILL.md, which is not a file'],
  [registering('  - { name: other }'), 'code_agent.yaml: tools.1.binding is missing'],
  [registering('  - { name: run_shell_command, binding: tools.shell }'), 'has two tools named run_shell_command'],
  [{ 'systemprompt.md': undefined }, 'code_agent.yaml: system_prompt is ./systemprompt.md, which is not a file'],
  [{ 'code_agent.yaml': 'system_prompt: ../rules.md' }, 'is ../rules.md, which is not a file in the workspace'],
  [{ 'systemprompt.md': ' \n' }, 'no system rules. Write them in systemprompt.md'],
  [{ [DESCRIPTION]: undefined }, /the description of run_shell_command is .*Add the file, or fix the path/],
  [{ [DESCRIPTION]: '' }, `${DESCRIPTION}: the top level must be object`],
  [{ [DESCRIPTION]: 'name: sh\ndescription: x\ninput_schema: {}' }, `${DESCRIPTION} names the tool sh, but`],
  [schema('{ type: string }'), 'it must have "type: object"'],
  [schema('{ type: object, properties: { a: { type: text } } }'), `${DESCRIPTION}: input_schema is not a usable`],
  [schema('{ type: object, properties: { a: { pattern: "(" } } }'), 'Invalid regular expression'],
  [rebinding('tools.gone:run'), 'code_agent.yaml needs tools.gone:run, but there is no such .ts, .js, .py or .sh file'],
  [{ ...rebinding('tools.old:run'), 'tools/old.sh': 'echo' }, 'tools/old.sh is run whole. Remove :run.'],
  [rebinding('tools.shell:run'), /^tools\/shell.ts must export run as a function.*it exports runShellCommand/],
  [rebinding('tools.shell:toString'), /^tools\/shell.ts must export toString/],
  [shell('\nexport const = 1;'), /^tools\/shell.ts:2: Expected identifier/],
  [shell('await 1;'), /^tools\/shell.ts:1: Top-level await/],
  [shell(`import { x } from './gone.js'; x();`), 'tools/shell.ts:1: cannot import "./gone.js"'],
  [{ ...shell(`import { y } from './a.js'; y();`), 'tools/a.ts': 'export const x = 1;' }, /^tools\/shell.ts:1: .*"y"/],
  [shell(`\nthrow new Error('early');`), 'threw Error: early (at tools/shell.ts:2)'],
  [shell(`throw 'early';`), /threw .*early/],
  [shell('process.exit(1);'), `'process' is not defined (at tools/shell.ts:1)`],
  [middleware('export default class {}'), /^middleware\/my_guard.ts must export .* a plain object.*that is a function/],
  [middleware(`export const other = ${HOOKS};`), 'must export default or my_guard or myGuard'],
  [middleware('export default {};'), 'middleware/my_guard.ts has no hooks. The hooks are beforeAgent, '],
  [
    middleware('export default { beforeModle() {} };'),
    'has beforeModle, which is not a hook. Did you mean beforeModel?',
  ],
])('a faulty workspace is refused (%#): $1', async ([files, message]) => {
  const failure = await load(files).catch((error) => error);
  expect(failure).toBeInstanceOf(InputError);
  expect(failure.message).toMatch(message);
});

test('a file belongs to a component by its place', () => {
  const files = ['AGENTS.md', 'MEMORY.md', 'memory/a.md', 'tools/a/b.ts', DESCRIPTION, 'code_agent.yaml', 'tools'];
  expect(files.map(componentOf)).toEqual([
    'system_rules',
    'long_term_memory',
    'long_term_memory',
    'tool_implementations',
    'tool_descriptions',
    undefined,
    undefined,
  ]);
});
