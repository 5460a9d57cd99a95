import { describe, expect, test } from 'vitest';
import { builtInLayout, layoutOf } from '../../../src/agent/layouts.js';
import { analyzeTrials } from '../../../src/analysis/analysis.js';
import { writeDigests } from '../../../src/analysis/digest/digest.js';
import { TraceReader } from '../../../src/evaluation/store/trace-reader.js';
import { loadProfile } from '../../../src/harness/profiles/profiles.js';
import { Recorder } from '../../../src/trace/recorder.js';
import { call, scriptedModel } from '../../agent/fixtures.js';
import { filesIn } from '../../evaluation/fixtures.js';
import { edited, SEED, snapshotOf } from '../../harness/fixtures.js';
import { folderWith, NEVER } from '../../sandbox/fixtures.js';

const WRONG = 'Run the tests with `npm run test:legacy`, and nothing else.';
const SKILL_STEP = 'Bump the version in all three manifests first.';
const filler = (lines: number) =>
  Array.from({ length: lines }, (_, n) => `- Keep to house rule ${n}, always.`).join('\n');
const LONG = `${filler(300)}\n${WRONG}\n${filler(300)}\n`;
const skill = (name: string, body: string) => `---\nname: ${name}\ndescription: When to.\n---\n${body}\n`;
const outside = async (name: string, files) => layoutOf({ profile: await loadProfile(name) }).load(snapshotOf(files));

function sourceWith(prompt: string) {
  const recorder = new Recorder('agent');
  recorder.message('system', prompt);
  recorder.message('user', 'Mend it.');
  recorder.reply({ message: `I ran the legacy tests. The skill says: ${SKILL_STEP}` });
  return {
    result: async () => ({ task: 'one', status: 'fail' }),
    trajectory: async () => recorder.trajectory(),
    verifierLog: async () => '',
  };
}

const submit = (id: string, more = {}) =>
  call('submit_diagnosis', {
    ...{ summary: 'It ran the wrong tests.', root_cause: 'A rule.', component: 'system_rules', suggestion: 'Mend it.' },
    evidence: [{ link: `trace://${id}/one/1#step=3`, quote: 'I ran the legacy tests', observation: 'It obeys.' }],
    ...more,
  });
const blame = (file: string, quote = WRONG) => ({ misleading_rules: [{ file, line: 7, quote, effect: 'It obeyed.' }] });

/** `had` are the harnesses of the task's failing trials. */
async function debug(script, { harness, had = [harness], prompt = 'Be good.', contextTokens } = {}) {
  const model = { ...scriptedModel(script), contextTokens };
  const trials = had.map((each) => ({
    task: 'one',
    status: 'fail',
    link: { harness: each?.id ?? 'h', task: 'one', n: 1 },
  }));
  const harnessOf = async (id: string) => had.find((each) => each.id === id);
  const { analysis } = await analyzeTrials({
    trialSet: { source: sourceWith(prompt), trials, harnessOf, damaged: [] },
    debuggerOptions: {
      model,
      harness,
      answersDir: folderWith(),
      concurrency: 1,
      maxSteps: 6,
      emit() {},
      signal: NEVER,
    },
    secrets: [],
    signal: NEVER,
  });
  const dir = folderWith();
  await writeDigests(analysis, dir, NEVER);
  const heard = model.requests.map(({ messages }) => messages.at(-1).content);
  return { heard, files: filesIn(dir), diagnosis: analysis.tasks[0].diagnosis };
}

describe('the debugger', () => {
  test.each([
    [
      'systemprompt.md',
      'MEMORY.md',
      () => builtInLayout.load(edited(SEED, { 'systemprompt.md': LONG, 'MEMORY.md': 'More.' })),
    ],
    ['docs/a.md', 'CLAUDE.md', () => outside('claude-code', { 'CLAUDE.md': 'More.\n@docs/a.md', 'docs/a.md': LONG })],
    ['api/AGENTS.md', 'AGENTS.md', () => outside('codex', { 'AGENTS.md': 'More.', 'api/AGENTS.md': LONG })],
  ])('sees all of %s, and a rule that it blames there reaches the digests', async (file, other, load) => {
    const harness = await load();
    const { heard, files } = await debug([submit(harness.id, blame('wrong.md'))], { harness });
    for (const part of [`File ${file}`, `301| ${WRONG}`, '601| - Keep', `File ${other}:\n\`\`\`\n1| More.`])
      expect(heard[0]).toContain(part);
    const line = `${file}, line 301, says "${WRONG}". It obeyed.`;
    expect(heard[1]).toContain(`Misleading rule: ${line}`);
    expect(files['detail/one.md']).toContain(line);
    expect(files['overview.md']).toContain(`${line} In 1 task: one. trace://${harness.id}/one/1#step=3`);
  });

  test('sees a skill that the trial loaded, only the name of another, and no secret', async () => {
    const harness = await outside('claude-code', {
      'CLAUDE.md': 'Log in with DB_PASSWORD=Tr0ub4dor3',
      '.claude/skills/release/SKILL.md': skill('release', `Begin.\n${SKILL_STEP}`),
      '.claude/skills/idle/SKILL.md': skill('idle', 'Nobody ever asked for these words.'),
    });
    const [opening] = (await debug([], { harness })).heard;
    expect(opening).toMatch(/release\/SKILL.md, which the agent loaded.*5\| Begin/s);
    expect(opening).toContain('Not shown here: .claude/skills/idle/SKILL.md.');
    expect(opening).not.toMatch(/Nobody ever|Tr0ub4dor3/);
  });

  test('with a small window can search and read the rest', async () => {
    const harness = await outside('codex', { 'AGENTS.md': LONG });
    const script = [
      call('search_traces', { pattern: 'test:legacy' }),
      call('read_rules', { file: 'AGENTS.md', line: 301 }),
    ];
    const { heard } = await debug(script, { harness, contextTokens: 12_000 });
    expect(heard[0]).toMatch(/\[lines \d+ to 601 are not shown here/);
    expect(heard[0]).not.toContain(WRONG);
    expect(heard[1]).toBe(`AGENTS.md:301: ${WRONG}`);
    expect(heard[2]).toMatch(/^301\| Run the tests.*continue with offset/s);
  });

  test('sees the rules that each trial had, and cannot blame one that none had', async () => {
    const [harness, first, second] = await Promise.all(
      ['Never tried by any trial.', 'Only the first.', WRONG].map((rule) =>
        outside('codex', { 'AGENTS.md': `Be good.\n${rule}` }),
      ),
    );
    const script = [submit(first.id, blame('AGENTS.md', 'Never tried by any')), submit(first.id, blame('AGENTS.md'))];
    const { heard, diagnosis } = await debug(script, { harness, had: [first, second] });
    expect(heard[0]).toContain('2| Only the first.');
    expect(heard[0]).toContain(`trace://${second.id}/one/1 also had:\n\`\`\`\nAGENTS.md:2| ${WRONG}`);
    expect(heard[0]).not.toContain('Never tried');
    expect(heard[1]).toContain('is not in the rules that a failing trial had');
    expect(diagnosis.misleading_rules).toMatchObject([{ file: 'AGENTS.md', line: 2 }]);
  });

  test('may quote a rule in its prose, or give its file as evidence', async () => {
    const harness = await outside('codex', { 'AGENTS.md': LONG });
    const turn = submit(harness.id, { root_cause: `It was told "${WRONG}"` });
    turn.toolCalls[0].arguments.evidence.push({ link: 'AGENTS.md:301', quote: `301| ${WRONG}`, observation: 'Stale.' });
    const { diagnosis } = await debug([turn], { harness });
    expect(diagnosis.root_cause).toContain(WRONG);
    expect(diagnosis.misleading_rules).toEqual([{ file: 'AGENTS.md', line: 301, quote: WRONG, effect: 'Stale.' }]);
  });

  test('sees and blames the prompt of a log whose harness is not known', async () => {
    const { heard, files } = await debug([submit('h', blame('the prompt'))], { prompt: LONG });
    expect(heard[0]).toContain(`301| ${WRONG}`);
    expect(files['overview.md']).toContain('trace://h/one/1#step=1, line 301, says');
  });
});

test('read_trace says how to page through a long prompt', async () => {
  const tool = new TraceReader(sourceWith(LONG)).tool();
  const read = async (offset?: number) => (await tool.run({ link: 'trace://h/one/1#step=1', offset })).content;
  expect(await read()).toContain('[for all of this step, read #step=1 with offset 0]');
  const [, start, next] = /^(.*)\n\[\d+ more characters: continue with offset (\d+)\]$/s.exec(await read(0));
  expect(start + (await read(Number(next)))).toContain(LONG);
});
