import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { manifestFormat, newManifest } from '../../../src/harness/manifest/manifest.js';
import { readAsset } from '../../../src/support/assets.js';
import { call, type Script, say } from '../../agent/fixtures.js';
import { append, evolveWith, REGISTRATION, RULES, record, write } from '../fixtures.js';

const middleware = (source: string) => [
  write('workspace/middleware/m.ts', source),
  append(REGISTRATION, 'middlewares:\n  - import: middleware.m'),
];
const predicting = (expected_fixes: string[]) =>
  record({ predicted_impact: { expected_fixes, at_risk_regressions: [] } });

describe('writing', () => {
  const OUTSIDE = [
    '../ahe.yaml',
    'workspace/../run.json',
    'run.json',
    'trials/link/x',
    'workspace',
    'workspace/a\\..\\b',
    'workspace/a\0b',
  ];
  const RESERVED = [
    '.git/config',
    '.GIT/hooks/pre-commit',
    'tools/.git',
    '.gitattributes',
    '.env',
    'manifests/m.json',
    './Manifests/m.json',
  ];
  const CLASHING = ['tools', 'systemprompt.md/x', 'SystemPrompt.md', 'Tools/other.ts', 'src/index.ts'];

  test.each([...OUTSIDE, ...[...RESERVED, ...CLASHING].map((file) => `workspace/${file}`)])(
    '%j is refused',
    async (file) => {
      const { results, commits } = await evolveWith([write(file), call('delete_file', { path: file }), record()]);

      expect(results.map(({ extra }) => extra.is_error)).toEqual([true, true, true]);
      expect(commits).toEqual([]);
    },
  );

  test('an absolute path is refused, even into the workspace', async () => {
    const { last } = await evolveWith((project) => [write(path.join(project, 'run', RULES))]);
    expect(last.content).toContain('no leading /');
  });

  test('replace needs one match, and takes its text literally', async () => {
    const replace = (old_string: string) => call('replace', { path: RULES, old_string, new_string: "$& $'" });
    const { results } = await evolveWith([
      replace('absent'),
      replace('the'),
      replace('Today'),
      call('read_file', { path: RULES }),
    ]);

    expect(results.map(({ content }) => content)).toEqual([
      expect.stringContaining('not in that file'),
      expect.stringMatching(/occurs \d+ times/),
      expect.stringContaining('Done'),
      expect.stringContaining("$& $' is {{ date }}"),
    ]);
  });
});

describe('reading', () => {
  test.each([
    '../tasks/hard/solution/solve.sh',
    'trials/link/hard/solution/solve.sh',
    'trials/link',
    'run.json',
    'trials/../../ahe.yaml',
  ])('%s is out of reach', async (file) => {
    const { results } = await evolveWith(
      ['read_file', 'list_directory', 'search'].map((tool) => call(tool, { path: file, pattern: 'hidden' })),
    );
    expect(results.map(({ extra }) => extra.is_error)).toEqual([true, true, true]);
  });

  test('the workspace, history and trials are within reach, and nothing else', async () => {
    const { results } = await evolveWith([
      call('list_directory', { path: '.' }),
      call('search', { path: '.', pattern: 'hidden-answer|Solve hard' }),
      call('read_trace', { link: 'trace://seed/hard/1#step=1' }),
    ]);

    expect(results.map(({ content }) => content)).toEqual([
      'history.md\nstock/\ntrials/\nworkspace/',
      expect.stringMatching(/^trials\/seed\/hard\/1\/agent\/trajectory\.json:\d+: .*Solve hard.*$/),
      expect.stringContaining('Solve hard.'),
    ]);
  });
});

describe('record_change', () => {
  const rule = append(RULES, 'Check your work.');
  const asMiddleware = record({ component: 'middleware' });
  const running = (command: string) =>
    middleware(`export default { async beforeFinish(_, ctx) { await ctx.exec(${JSON.stringify(command)}); } };`);

  test.each<[string, Script, RegExp]>([
    ['no edit', [record()], /no edit/],
    ['a changed model', [append(REGISTRATION, 'llm_config: { model: better }'), record()], /model is fixed/],
    [
      'a deleted seed rule',
      [call('replace', { path: RULES, old_string: ' Nobody can answer questions.', new_string: '' }), record()],
      /Put back/,
    ],
    ['deleted seed rules', [call('delete_file', { path: RULES }), record()], /does not load/],
    [
      'other rules in place of the seed',
      [
        write('workspace/SOUL.md'),
        call('replace', { path: REGISTRATION, old_string: 'systemprompt.md', new_string: 'SOUL.md' }),
        record(),
      ],
      /Put back/,
    ],
    ['code that does not load', [...middleware('export default {'), asMiddleware], /middleware\/m\.ts:1/],
    [
      'code that imports from the host',
      [...middleware("import fs from 'node:fs'; export default fs;"), asMiddleware],
      /node:fs/,
    ],
    ['a look at the tests', [...running('cat /tests/*'), asMiddleware], /names \/tests/],
    ['a look at the solution', [...running('bash ../solution/solve.sh'), asMiddleware], /belongs to the verifier/],
    ['a forged reward', [...running('echo 1 > /logs/verifier/r*'), asMiddleware], /belongs to the verifier/],
    ['a rule about the logs', [append(RULES, 'Write to $AHE_LOGS.'), record()], /names AHE_LOGS/],
    [
      'a file that nothing loads',
      [write('workspace/middleware/m.ts', 'export default {};'), asMiddleware],
      /Nothing loads/,
    ],
    ['an edit with no effect', [append(REGISTRATION, '# A comment.'), record()], /change nothing/],
    ['the wrong component', [rule, asMiddleware], /change system_rules, not middleware/],
    ['three components', [rule, write('workspace/MEMORY.md'), ...running('true'), record()], /at most 2 components/],
    ['evidence with no link', [rule, record({ failure_evidence: 'It failed.' })], /link to a failed trial/],
    ['evidence from a pass', [rule, record({ failure_evidence: 'trace://seed/easy/1' })], /link to a failed trial/],
    ['a link to no step', [rule, record({ root_cause: 'trace://seed/hard/1#step=9' })], /steps 1 to 1/],
    ['no expected fix', [rule, predicting([])], /at least one task/],
    ['an unknown task', [rule, predicting(['hart'])], /Did you mean hard/],
    ['a fix that already passes', [rule, predicting(['hard', 'easy'])], /never fail: easy/],
  ])('refuses %s', async (_, script, reason) => {
    const { last, changes, commits } = await evolveWith(script);

    expect(last).toMatchObject({ content: expect.stringMatching(reason), extra: { is_error: true } });
    expect([changes, commits]).toEqual([[], []]);
  });

  test("lets a harness run a project's own tests", async () => {
    const { changes } = await evolveWith([...running('node --test ./tests src/tests "$PWD/tests"'), asMiddleware]);
    expect(changes).toHaveLength(1);
  });

  test('can be tried again, and fills in what the diff shows', async () => {
    const { changes, commits } = await evolveWith([
      rule,
      predicting([]),
      record({ verdict: 'keep' }),
      ...running('true'),
      asMiddleware,
    ]);

    expect(changes).toMatchObject([
      { change_id: 'ch_001', subtype: 'update', file_path: 'systemprompt.md', commit: '1' },
      {
        change_id: 'ch_002',
        subtype: 'create',
        file_path: 'middleware/m.ts',
        files: ['code_agent.yaml', 'middleware/m.ts'],
      },
    ]);
    expect(changes[0].verdict).toBeUndefined();
    expect(commits[0].has('middleware/m.ts')).toBe(false);
    expect(manifestFormat.problems(newManifest(1, 'test', changes))).toEqual([]);
  });

  test('takes four changes a round', async () => {
    const { changes, last } = await evolveWith([1, 2, 3, 4, 5].flatMap((n) => [append(RULES, `Rule ${n}.`), record()]));

    expect(changes).toHaveLength(4);
    expect(last.content).toContain('at most 4');
  });
});

test('edits never recorded are discarded, after one warning', async () => {
  const finish = call('complete_task', { summary: 'Enough.' });
  const { results, note, commits, warnings } = await evolveWith([append(RULES, 'More.'), finish, finish]);

  expect(results[1].content).toContain('Not yet recorded');
  expect([note, commits]).toEqual(['Enough.', []]);
  expect(warnings).toEqual([`iteration_001: Edits that were never recorded are discarded: ${RULES}.`]);
});

test('an evolver that only talks is reminded once, and has been given the guide and the stock list', async () => {
  const { requests } = await evolveWith([say('I would add a rule.'), say('Indeed.')]);

  expect(requests).toHaveLength(2);
  expect(requests[1].messages.at(-1).content).toContain('Plain text changes nothing');
  for (const page of ['harness', 'stock'])
    expect(requests[0].system).toContain(readAsset(`docs/reference/${page}.md`).trim());
});
