import { beforeAll, describe, expect, it } from 'vitest';
import { builtInLayout } from '../../src/agent/layouts.js';
import { analyzeTrials } from '../../src/analysis/analysis.js';
import { writeDigests } from '../../src/analysis/digest/digest.js';
import type { Task } from '../../src/dataset/task/task.js';
import { linkTo, type TrialResult, type TrialStore } from '../../src/evaluation/store/store.js';
import { TraceReader } from '../../src/evaluation/store/trace-reader.js';
import { ModelError } from '../../src/model/model.js';
import { InfrastructureError } from '../../src/support/errors.js';
import type { AheEvent } from '../../src/support/events.js';
import { slugOf } from '../../src/support/files/slug.js';
import { call, type Script, say, scriptedModel, shell } from '../agent/fixtures.js';
import { tasksNamed } from '../dataset/fixtures.js';
import { agentOn, filesIn, modelPlaying, SEED_HARNESS, SOLVE, useEvaluation } from '../evaluation/fixtures.js';
import { folderWith, NEVER } from '../sandbox/fixtures.js';

const HARD = 'org/Hard task';
const failWith = (kind: ModelError['kind']) => () => Promise.reject(new ModelError(kind, `it is ${kind}`));
const [LOOK, STRAY] = [shell('ls'), shell('echo needle-$((6 * 7))')];
/** What the agent does in each task's first trial, and in its second. */
const SCRIPTS: Record<string, Script[]> = {
  easy: [[SOLVE], [SOLVE]],
  flaky: [
    [LOOK, SOLVE],
    [LOOK, STRAY],
  ],
  [HARD]: [[STRAY], [STRAY]],
  cut: [
    [LOOK, failWith('context_length')],
    [LOOK, SOLVE],
  ],
  unlucky: [[SOLVE], [failWith('rejected')]],
};

const { open } = useEvaluation('process');
let tasks: Task[];
let trials: TrialResult[];
let traces: TraceReader;
let source: TrialStore;

beforeAll(async () => {
  const { run, store } = open();
  tasks = await tasksNamed(...Object.keys(SCRIPTS));
  trials = await run(agentOn(modelPlaying((task, earlier) => SCRIPTS[task][Math.min(earlier, 1)])), tasks, 2);
  traces = new TraceReader(store);
  source = store;
});

const link = (task: string, n: number, step?: number) =>
  `trace://${SEED_HARNESS.id}/${slugOf(task)}/${n}${step ? `#step=${step}` : ''}`;
const diagnosis = (evidence: string, more = {}) =>
  call('submit_diagnosis', {
    summary: 'It stopped early.',
    root_cause: 'It never checked its work.',
    component: 'middleware',
    evidence: [{ link: evidence, quote: 'needle-42', observation: 'It wanders off.' }],
    suggestion: 'Ask for a check.',
    ...more,
  });
const pattern = (title: string, names: string[], explanation = 'A shared cause.') => ({
  title,
  explanation,
  component: 'middleware',
  tasks: names,
  suggestion: 'Ask for a check.',
});
const cite = (step: number | undefined, quote: string) => ({
  link: link('flaky', 2, step),
  quote,
  observation: 'See.',
});
const patterns = (...all: object[]) => call('submit_patterns', { patterns: all });
const FLAKY = diagnosis(link('flaky', 2, 4));
const GROUPED = patterns(pattern('Stops early', ['flaky']));

async function analyzed(names: string[], script: Script, { answersDir = folderWith(), ...more } = {}) {
  const model = scriptedModel(script);
  const events: AheEvent[] = [];
  const listed = trials.filter(({ task }) => names.includes(task)).map((trial) => ({ ...trial, link: linkTo(trial) }));
  const { analysis, stoppedBy } = await analyzeTrials({
    trialSet: { source, trials: listed, damaged: [] },
    debuggerOptions: {
      model,
      harness: await builtInLayout.load(SEED_HARNESS.files),
      answersDir,
      concurrency: 1,
      maxSteps: 6,
      emit: (event) => events.push(event),
      signal: NEVER,
    },
    iteration: 1,
    secrets: [],
    signal: NEVER,
    ...more,
  });
  const outDir = folderWith();
  const overview = await writeDigests(analysis, outDir, NEVER);
  return {
    overview,
    analysis,
    stoppedBy,
    files: filesIn(outDir),
    /** The last thing that the debugger was told before each of its replies. */
    heard: model.requests.map(({ messages }) => messages.at(-1).content),
    warnings: events.flatMap((event) => (event.type === 'warning' ? event.message : [])),
  };
}

describe('an analysis', () => {
  it('diagnoses only tasks that failed, ranks the patterns, and links every claim to a step', async () => {
    const { overview, files, heard } = await analyzed(
      ['easy', 'flaky', HARD, 'unlucky'],
      [
        FLAKY,
        diagnosis(link(HARD, 2, 3)),
        patterns(pattern('Rare', ['flaky', 'flaky', 'flaky']), pattern('Common', ['flaky', HARD])),
      ],
    );
    expect(heard).toHaveLength(3);
    expect(files['overview.md']).toBe(overview);
    expect(overview).toContain('passed 4 of 8 trials (50.0%)');
    expect(overview).toMatch(/1 trial ended in errors.*: unlucky\./);
    expect(overview.match(/^### .*/gm)).toEqual(['### 1. Common (2 tasks)', '### 2. Rare (1 task)']);
    expect(overview).toContain(`Evidence: ${link('flaky', 2, 4)} ${link(HARD, 2, 3)}`);
    expect(overview).toContain(`${HARD} (passed 0 of 2): It stopped early.`);
    expect(overview).toMatch(/## Tasks that always pass\n\neasy\n$/);

    const details = [...overview.matchAll(/\[detail\]\((.*)\)/g)].map(([, file]) => files[file]);
    expect(details.map((detail) => detail.split('\n')[0])).toEqual(['# flaky', `# ${HARD}`]);
    expect(details[1]).toContain(`- ${link(HARD, 2, 3)}: It wanders off.`);
    expect(await traces.openAll([overview, ...details].join('\n'))).not.toEqual([]);
  });

  it("gives the verifier's assertions for a failure that left no trace", async () => {
    const trialSet = {
      trials: [{ task: 'bare', status: 'fail', link: { harness: 'h', task: 'bare', n: 1 } }],
      source: {
        trajectory: async () => undefined,
        verifierLog: async () => 'FAILED test_a.py::test_sum - assert 2 == 3\n',
      },
      damaged: [],
    };
    expect((await analyzed([], [], { trialSet })).files['detail/bare.md']).toContain('assert 2 == 3');
  });

  it('also gives the rate by task when some tasks had more trials', async () => {
    const listed = trials
      .filter(({ task, n }) => task === HARD || (task === 'easy' && n === 1))
      .map((trial) => ({ ...trial, link: linkTo(trial) }));
    const { overview } = await analyzed([], [], {
      trialSet: { source, trials: listed, damaged: [] },
      debuggerOptions: undefined,
    });
    expect(overview).toContain('passed 1 of 3 trials (33.3%, or 50.0% with every task counted alike).');
  });

  it('calls no model when nothing failed', async () => {
    const { overview, heard } = await analyzed(['easy', 'unlucky'], []);
    expect(heard).toEqual([]);
    expect(overview).toContain('passed 3 of 4 trials');
  });

  it("shows the debugger the task, the harness and the verifier's output, and lets it search and read", async () => {
    const script = [call('search_traces', { pattern: 'NEEDLE-4.' }), call('read_trace', { link: link('flaky', 2, 4) })];
    const { heard } = await analyzed(['flaky'], [...script, FLAKY, GROUPED]);
    for (const part of ['flaky', 'run_shell_command (Runs', 'done is missing', `${link('flaky', 1)}: pass`])
      expect(heard[0]).toContain(part);
    expect(heard[1]).toBe(`${link('flaky', 2, 4)}: [result] needle-42`);
    expect(heard[2]).toMatch(/^--- step 4 .*needle-42/s);
  });
});

describe('where trials first differ', () => {
  it('is the first step at which they act differently, told to the debugger and to the reader', async () => {
    const explained = diagnosis(link('flaky', 2, 4), { divergence: 'Only one made the file.' });
    const { heard, files } = await analyzed(['flaky'], [explained, GROUPED]);
    expect(heard[0]).toContain(`${link('flaky', 2, 4)} and ${link('flaky', 1, 4)}`);
    expect(files['detail/flaky.md']).toContain(
      `at ${link('flaky', 2, 4)}, the passing one at ${link('flaky', 1, 4)}.\n\nOnly one made the file.`,
    );
  });

  it('is the last step of a trial that was cut short', async () => {
    const { files } = await analyzed(['cut'], []);
    expect(files['detail/cut.md']).toContain(`at ${link('cut', 1, 3)}, the passing one at ${link('cut', 2, 4)}.`);
  });

  it('is left out when none passed', async () => {
    expect((await analyzed([HARD], [])).files[`detail/${slugOf(HARD)}.md`]).not.toContain(
      'Where the trials first differ',
    );
  });
});

describe('what is sent back', () => {
  const NEEDS_A_STEP = 'must link to at least one step';
  it.each([
    ['no link', diagnosis('step 4'), 'not a link'],
    [
      'words that the step does not have',
      diagnosis(link('flaky', 2, 4), { evidence: [cite(4, 'rm -rf everything')] }),
      'does not occur in',
    ],
    [
      'a made-up quotation in its prose',
      diagnosis(link('flaky', 2, 4), { root_cause: 'It said "I will skip the checks this time".' }),
      'is not in these traces',
    ],
    ['a trial that was never run', diagnosis(link('flaky', 3, 1)), 'names no trial'],
    ['a step past the end', diagnosis(link('flaky', 2, 99)), 'steps 1 to 5'],
    ['no step', diagnosis(link('flaky', 2)), NEEDS_A_STEP],
    ['only a trial that passed', diagnosis(link('flaky', 1, 4)), NEEDS_A_STEP],
    ['only another task', diagnosis(link(HARD, 1, 3)), NEEDS_A_STEP],
    ['a bad link in its prose', diagnosis(link('flaky', 2, 4), { root_cause: link('flaky', 2, 99) }), 'steps 1 to 5'],
    ['an unknown component', diagnosis(link('flaky', 2, 4), { component: 'model' }), 'component must be one of'],
  ])('includes a diagnosis with %s', async (_, bad, reason) => {
    const { heard, files, warnings } = await analyzed(['flaky'], [bad, FLAKY, GROUPED]);
    expect(heard[1]).toContain(reason);
    expect(files['detail/flaky.md']).toContain(`- ${link('flaky', 2, 4)}: It wanders off.`);
    expect(warnings).toEqual([]);
  });

  it.each([
    ['a task that was not diagnosed', pattern('Bad', ['flaky', 'easy']), 'not among the diagnosed tasks: easy'],
    ['a bad link', pattern('Bad', ['flaky'], `See ${link('flaky', 9)}.`), 'names no trial'],
  ])('includes a pattern with %s', async (_, bad, reason) => {
    const { heard, overview } = await analyzed(['flaky'], [FLAKY, patterns(bad), GROUPED]);
    expect(heard[2]).toContain(reason);
    expect(overview.match(/^### .*/gm)).toEqual(['### 1. Stops early (1 task)']);
  });
});

describe('a debugger that gives up', () => {
  it.each([
    ['only talks', [say('No idea.'), say('Still none.')], 'it stopped without calling submit_diagnosis'],
    ['never mends its link', Array(6).fill(diagnosis(link('flaky', 9, 1))), 'used all 6 model calls'],
    ['fills its window', Array(2).fill(failWith('context_length')), 'it is context_length'],
    ['meets a server that fails on this task alone', [failWith('unavailable'), say('Here.')], 'it is unavailable'],
    ['is refused', [failWith('rejected')], 'it is rejected'],
  ])('because it %s costs only that diagnosis', async (_, script, reason) => {
    const { overview, files, warnings } = await analyzed(
      ['flaky', HARD],
      [...script, diagnosis(link(HARD, 1, 3)), patterns(pattern('Stops early', [HARD]))],
    );
    expect(warnings).toEqual([`The debugger gave no diagnosis of flaky: ${reason}`]);
    expect(files['detail/flaky.md']).toContain(reason);
    expect(files['detail/flaky.md']).toContain('done is missing');
    expect(overview).toContain('gave no diagnosis of 1 task, where the first pass stands');
    expect(overview).toMatch(new RegExp(`flaky .passed 1 of 2.: Not diagnosed.* ${link('flaky', 2)}#step=`));
    expect(overview).toContain('. Stops early (1 task)');
  });

  it('on the patterns still leaves each diagnosis in the overview', async () => {
    const { overview } = await analyzed(['flaky'], [FLAKY]);
    expect(overview).toContain('did not group every diagnosis: it stopped without calling submit_patterns.');
    expect(overview).toContain(`It stopped early. ${link('flaky', 2, 4)}`);
  });
});

describe('a claim that fails', () => {
  it('is mended when its words are in another step, or in the verifier output', async () => {
    const evidence = [
      cite(3, 'echo needle-$((6 * 7))'),
      cite(3, 'done is missing'),
      cite(4, 'echo   needle … needle-42'),
    ];
    const { analysis, heard } = await analyzed(['flaky'], [diagnosis('', { evidence }), GROUPED]);
    expect(heard).toHaveLength(2);
    expect(analysis.tasks[0].diagnosis.evidence.map((each) => each.link)).toEqual(
      [4, undefined, 4].map((step) => link('flaky', 2, step)),
    );
  });

  it('is dropped when it comes back a second time, and the digest says so', async () => {
    const stubborn = diagnosis('', {
      evidence: [cite(4, 'needle-42'), cite(4, 'rm -rf everything')],
      root_cause: `It never checked v1.2. It said "I will skip the checks. They are slow". See ${link('flaky', 2, 99)}. That is all.`,
    });
    const { analysis, files } = await analyzed(['flaky'], [stubborn, stubborn, GROUPED]);
    expect(analysis.tasks[0].diagnosis).toMatchObject({
      root_cause: 'It never checked v1.2. That is all.',
      evidence: [{ quote: 'needle-42' }],
    });
    expect(files['detail/flaky.md']).toContain('do not bear them out: 3 claims');
  });
});

describe('from round to round', () => {
  const HARD_DIAGNOSIS = diagnosis(link(HARD, 1, 3));

  it('unchanged trials cost nothing, and keep their pattern', async () => {
    const answersDir = folderWith();
    const first = await analyzed(['flaky'], [FLAKY, GROUPED], { answersDir });
    const second = await analyzed(['flaky'], [], { answersDir, iteration: 2, previous: first.analysis });
    expect(second.heard).toEqual([]);
    expect(second.overview).toContain('Id: P1, first seen in round 1; it cost 1 task in the last round');
  });

  it('a pattern is not called gone when the model has not looked for it', async () => {
    const { analysis: previous } = await analyzed(['flaky'], [FLAKY, GROUPED]);
    const unasked = await analyzed(['flaky'], [], { iteration: 2, previous, debuggerOptions: undefined });
    expect(unasked.overview).not.toContain('Stops early');
    const unanswered = await analyzed(['flaky'], [failWith('rejected')], { iteration: 2, previous });
    expect(unanswered.overview).toContain('Not seen, though some failures are unexplained: P1 Stops early.');
  });

  it('a pattern keeps its id and title under other words, and after a round without it', async () => {
    const first = await analyzed(['flaky'], [FLAKY, GROUPED]);
    const second = await analyzed([HARD], [HARD_DIAGNOSIS, patterns(pattern('Wanders', [HARD]))], {
      iteration: 2,
      previous: first.analysis,
    });
    expect(second.heard[1]).toContain('- P1: Stops early');
    expect(second.analysis.patterns).toMatchObject([{ id: 'P2', title: 'Wanders', since: 2 }]);
    expect(second.overview).toContain('No longer seen: P1 Stops early.');
    const again = patterns({ ...pattern('Quits too soon', ['flaky']), id: 'P1' });
    const third = await analyzed(['flaky'], [FLAKY, again], { iteration: 3, previous: second.analysis });
    expect(third.analysis.patterns).toMatchObject([{ id: 'P1', title: 'Stops early', since: 1, tasks_before: 0 }]);
  });
});

describe('an outage', () => {
  it('is told apart from a failure on one task, and a resume pays for no diagnosis twice', async () => {
    const answersDir = folderWith();
    const down = failWith('unavailable');
    const cut = await analyzed(['flaky', HARD], [FLAKY, down, down], { answersDir });
    expect(cut.stoppedBy).toBeInstanceOf(InfrastructureError);
    expect(cut.analysis.tasks.map(({ shortfall }) => shortfall)).toEqual([undefined, 'its model stopped answering']);

    const { heard, overview } = await analyzed(['flaky', HARD], [diagnosis(link(HARD, 1, 3)), GROUPED], { answersDir });
    expect(heard).toHaveLength(2);
    expect(overview).toContain(`flaky (passed 1 of 2): It stopped early. ${link('flaky', 2, 4)}`);
  });
});
