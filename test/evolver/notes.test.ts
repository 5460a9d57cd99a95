import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { analyzeTrials } from '../../src/analysis/analysis.js';
import { writeDigests } from '../../src/analysis/digest/digest.js';
import { TrialStore } from '../../src/evaluation/store/store.js';
import { TraceReader } from '../../src/evaluation/store/trace-reader.js';
import { NotesFolder, withoutNotes } from '../../src/evolver/notes.js';
import { Run } from '../../src/run/run.js';
import { InputError } from '../../src/support/errors.js';
import { Recorder } from '../../src/trace/recorder.js';
import { readNotes } from '../../src/workflows/evolve/notes/notes.js';
import { storeNotes } from '../../src/workflows/evolve/notes/store.js';
import { snapshotOf } from '../harness/fixtures.js';
import { folderWith, NEVER } from '../sandbox/fixtures.js';

async function notesAt(dir: string, names: string[], heldOut: string[] = []) {
  const warnings = [];
  const notes = await readNotes(
    names.map((name) => path.join(dir, name)),
    {
      heldOut: heldOut.map((name) => ({ name, slug: name })),
      emit: ({ message }) => warnings.push(message),
    },
  );
  return { notes, warnings, texts: Object.fromEntries(notes.map(({ file, text }) => [file, text])) };
}
const note = (text: string, file = 'a.md') => ({ file, text, is_detail: false });

describe("a user's own notes", () => {
  test('are read as they were saved, without files of secrets, attachments or links that lead into the run', async () => {
    const dir = folderWith({
      'notes/a.md': '\ufeffFirst.\r\nSee trace://seed/hard/1#step=1.\r\n',
      'notes/deep/b': 'In fix-parser it gave up.\nIt is slow.',
      'notes/fix-parser.md': 'closed',
      'notes/.env': 'closed',
      'notes/shot.png': '\0closed',
      'other/a.md': 'Another.',
    });
    writeFileSync(path.join(dir, 'notes/wide.txt'), Buffer.from('\ufeffWide é', 'utf16le'));
    symlinkSync('.env', path.join(dir, 'notes/link.md'));
    const { texts, warnings } = await notesAt(dir, ['notes', 'other/a.md'], ['fix-parser']);
    expect(texts).toEqual({
      'a.md': 'First.\nSee trace://notes/hard/1#step=1.\n',
      'deep/b': '[left out]\nIt is slow.',
      'wide.txt': 'Wide é',
      '2/a.md': 'Another.',
    });
    expect(warnings).toEqual([expect.stringContaining('held-out tasks is left out')]);
  });

  test.each([
    ['missing.md', 'does not exist'],
    ['blank.md', 'holds no text'],
    ['pictures', 'holds no text'],
    ['pictures/shot.png', 'is not a text file'],
    ['latin.md', 'Save the file as UTF-8'],
    ['huge.md', 'past 2 MB'],
    ['.env', 'named like a file of secrets'],
    ['tasks', 'belongs to a task'],
    ['tasks/one/solution/solve.sh', 'belongs to a task'],
    ['run', 'Run `ahe analyze`'],
  ])('%s is an error', async (name, reason) => {
    const dir = folderWith({
      ...{ 'blank.md': ' \n', 'pictures/shot.png': '\0', 'huge.md': 'x'.repeat(name === 'huge.md' ? 3e6 : 1) },
      ...{ '.env': 'A=1', 'tasks/one/task.toml': '', 'tasks/one/solution/solve.sh': 'a' },
      ...{ 'run/run.json': '{}', 'run/events.jsonl': '' },
    });
    writeFileSync(path.join(dir, 'latin.md'), Buffer.from('café au lait', 'latin1'));
    const error = await notesAt(dir, [name]).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toContain(reason);
  });
});

describe('an analysis', () => {
  let dir: string;
  beforeAll(async () => {
    dir = folderWith();
    const recorder = new Recorder('ahe');
    recorder.ensureStarted('Work.');
    const source = {
      trajectory: async () => recorder.trajectory(),
      verifierLog: async ({ task }) => `AssertionError: expected what ${task} wants`,
    };
    const trials = ['seen', 'unseen'].map((task) => ({ task, status: 'fail', link: { harness: 'h', task, n: 1 } }));
    const { analysis } = await analyzeTrials({
      trialSet: { source, trials, damaged: [] },
      secrets: [],
      signal: NEVER,
    });
    const pattern = { origin: 'model', component: 'none', suggestion: 'Mend.', evidence: ['trace://h/seen/1#step=1'] };
    analysis.patterns = [
      { ...pattern, id: 'P1', title: 'Shared', explanation: 'Drawn from both.', tasks: ['seen', 'unseen'] },
      { ...pattern, id: 'P2', title: 'Alone', explanation: 'Drawn from one.', tasks: ['seen'] },
    ];
    await writeDigests(analysis, path.join(dir, 'out'), NEVER);
    writeFileSync(path.join(dir, 'copy.md'), readFileSync(path.join(dir, 'out/overview.md')));
  });

  test.each(['out', 'out/overview.md'])('%s gives the overview, and the pages to read on demand', async (name) => {
    const { notes, texts } = await notesAt(dir, [name]);
    expect(Object.keys(texts)).toEqual(['overview.md', 'detail/seen.md', 'detail/unseen.md']);
    const folder = new NotesFolder(notes);
    expect(folder.introduction).toContain('Drawn from both.');
    expect(folder.introduction).not.toContain('what seen wants');
    expect(await folder.search('what seen', await folder.files())).toMatch(/^notes\/detail\/seen.md:\d+: Assertion/);
  });

  test('loses its held-out tasks, and the patterns that were drawn from them', async () => {
    const all = JSON.stringify((await notesAt(dir, ['out'], ['unseen'])).notes);
    expect(all).not.toMatch(/unseen|Drawn from both/);
    expect(all).toContain('Drawn from one.');
    expect(all).toContain('passed 0 of 1 trial ');
  });

  test.each(['copy.md', 'out/detail/unseen.md'])('%s alone is refused if it tells of a held-out task', async (name) => {
    await expect(notesAt(dir, [name], ['unseen'])).rejects.toThrow('Give --notes the whole folder');
  });
});

test('the opening shows a short note whole beside a long one, and neither can end its block', async () => {
  const { introduction } = new NotesFolder([note('word '.repeat(50_000)), note('```\nShort.', 'b.md')]);
  expect(introduction.length).toBeLessThan(17_500);
  expect(introduction).toMatch(/It goes on: read it from offset \d+\.\n\nnotes\/b.md\n````\n```\nShort.\n````$/);
});

test('a link from the notes is refused with what to do instead', async () => {
  const traces = new TraceReader(new TrialStore(folderWith()));
  await expect(traces.open('trace://notes/hard/1#step=1')).rejects.toThrow("same fault in this run's trials");
});

test('a change does not quote the notes, except for what its edit has too', () => {
  const [secret, rule] = ['Priya lost the Initech account over this bug', 'Run make check before you finish any work'];
  const proposal = {
    ...{ summary: rule, root_cause: `They say ${secret}.`, targeted_fix: 'A rule.', predicted_impact: {} },
    failure_evidence: 'See trace://seed/fix-3f9a1c22b/1#step=2.',
  };
  const folders = [new NotesFolder([note(`${secret}. ${rule}. It failed fix-3f9a1c22b.`)])];
  expect(withoutNotes(proposal, snapshotOf({ 'CLAUDE.md': rule }), folders)).toEqual({
    ...proposal,
    root_cause: 'They say [not in git].',
  });
});

test('a run keeps its notes without their secrets, and new ones wait for a round that has not begun', async () => {
  const run = new Run(folderWith(), { rounds: [] });
  const config = { secrets: ['the-model-key'], harnessSecrets: [] };
  const keep = async (...notes) =>
    [1, 2].map(await storeNotes({ run, config, emit() {} }, notes)).map(([{ text }]) => text);
  expect(await keep(note('the-model-key DB_PASSWORD=Tr0ub4dor3'))).toContain('[redacted] DB_PASSWORD=[redacted]');
  expect(readFileSync(path.join(run.dir, 'notes.json'), 'utf8')).not.toMatch(/model-key|Tr0ub4dor3/);
  expect(await keep(note('second'))).toEqual(['second', 'second']);
  await run.write('iteration_001/analysis/overview.md', '');
  expect(await keep()).toEqual(['second', 'second']);
  expect(await keep(note('third'))).toEqual(['second', 'third']);
  expect(await keep()).toEqual(['second', 'third']);
});
