import { execFile, execFileSync } from 'node:child_process';
import { chmodSync, existsSync, rmSync } from 'node:fs';
import { promisify } from 'node:util';
import fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { callTool } from '../../src/demo/scripted-model.js';
import { DiskWatch } from '../../src/evaluation/trial/disk-watch.js';
import { assetPath } from '../../src/support/assets.js';
import { FRUGAL, Project, taskFiles } from '../cli/project.js';
import { addRule, loopScript } from '../cli/scripts.js';
import { IS_THOROUGH, SEED } from '../support/faults.js';
import { hasSmallDisks, smallDisk } from './small-disk.js';

const TASKS = ['needs-a', 'needs-b'];
const CONCURRENCY = 2;
const GIT = execFileSync('sh', ['-c', 'command -v git'], { encoding: 'utf8' }).trim();

type Place = 'runs' | 'tmp' | 'workspace';
/** What is about to happen: a model's reply, a task's tests, or git in the run's repository or in the user's. */
type Kind = 'model' | 'tests' | 'git' | 'adoption';
interface Moment {
  kind: Kind;
  nth: number;
}

/** An evolve run that keeps one change and reverts another, with one of its folders on a disk that fills at `moment`. */
async function runOnSmallDisk(place: Place, moment?: Moment) {
  const project = await Project.create(TASKS, { iterations: 1, concurrency: CONCURRENCY });
  for (const args of [['init'], ['add', '.'], ['commit', '-m', 'Seed']]) project.git('workspace', ...args);
  project.write({ 'workspace/.git/info/exclude': 'filler\n' });
  const disk = await smallDisk(project.path(place), 32);
  const filler = `${disk.path}/${place === 'workspace' ? '.git/' : ''}filler`;
  const [tick, log] = [project.path('bin/tick'), project.path('ticks')];
  project.write({
    ticks: '',
    'bin/tick': `#!/bin/sh
      echo "$1" >>${log}
      [ "$1" = ${moment?.kind} ] && [ "$(grep -cx "$1" ${log})" -ge ${moment?.nth} ] || exit 0
      mkdir ${project.path('filled')} 2>/dev/null || exit 0
      cat /dev/zero >${filler} 2>/dev/null; echo full >>${log}\n`,
    'bin/git': `#!/bin/sh
      case "$(pwd -P) $*" in
        "${project.path('workspace')} "*add*|"${project.path('workspace')} "*commit*) ${tick} adoption;;
        ${project.path('runs')}/*) ${tick} git;;
      esac
      exec ${GIT} "$@"\n`,
  });
  for (const program of ['tick', 'git']) chmodSync(project.path(`bin/${program}`), 0o755);
  for (const task of TASKS) {
    const file = `tasks/${task}/tests/test.sh`;
    project.write({ [file]: taskFiles(task)[file].replace('\n', `\n${tick} tests\n`) });
  }
  const script = loopScript([[addRule('Know a.', 'needs-a'), addRule('Guess.', 'needs-b')]]);
  project.script = (request) => {
    execFileSync(tick, ['model']);
    return script(request);
  };
  const command = [process.execPath, ...FRUGAL, assetPath('dist/cli/main.js'), 'evolve', '--skip-check', '--run', 'r'];
  const env = { ...project.env, PATH: `${project.path('bin')}:${process.env.PATH}` };
  const inside = (script: string) => disk.run(project.dir, 'sh', '-c', script);
  return {
    ticks: () => project.read('ticks').split('\n'),
    wasFilled: () => existsSync(filler),
    free: () => rmSync(filler),
    evolve: () =>
      new Promise<{ code: unknown; stderr: string }>((resolve) => {
        execFile('nsenter', disk.entering(project.dir, ...command), { env }, (error, _stdout, stderr) =>
          resolve({ code: error?.code ?? 0, stderr }),
        );
      }),
    /** Each finished trial's result, which holds its times, as a checksum and a path. */
    results: () => inside('find runs -name result.json -exec cksum {} +').split('\n'),
    outcome: () => ({
      verdicts: JSON.parse(inside('cat runs/r/run.json')).rounds.flatMap(({ manifest }) =>
        manifest.changes.map(({ summary, verdict }) => [summary, verdict]),
      ),
      trials: inside(`cd runs/r && grep -r --include=result.json '^  "status"' . | sort`),
      prompt: inside('cat workspace/systemprompt.md'),
      history: inside('cd workspace && git log --format=%s --name-status && git status --porcelain').replace(
        /\d{8}-\d{6}/g,
        'TIME',
      ),
    }),
  };
}

let undisturbed: Promise<{ outcome: object; ticks: string[] }> | undefined;

function reference() {
  undisturbed ??= runOnSmallDisk('runs').then(async ({ evolve, outcome, ticks }) => {
    expect(await evolve()).toMatchObject({ code: 0 });
    expect(outcome().verdicts.flat()).toEqual(['Know a.', 'keep', 'Guess.', 'revert']);
    return { outcome: outcome(), ticks: ticks() };
  });
  return undisturbed;
}

const EVERY_CASE: [Place, Kind, number][] = [
  ['runs', 'model', 5],
  ['runs', 'tests', 2],
  ['runs', 'git', 6],
  ['tmp', 'model', 3],
  ['tmp', 'tests', 3],
  ['workspace', 'model', 1],
  ['workspace', 'adoption', 4],
];
/** How far through the run's moments of its kind the disk fills, in hundredths. */
const cases = IS_THOROUGH
  ? EVERY_CASE.flatMap(([place, kind, numRuns]) =>
      fc.sample(fc.noBias(fc.nat(99)), { seed: SEED, numRuns }).map((share) => [place, kind, share] as const),
    )
  : ([
      ['runs', 'git', 50],
      ['tmp', 'tests', 60],
    ] as const);

it('a result is written again once the disk has room, but not for ever', async () => {
  const disk = new DiskWatch([]);
  const full = Object.assign(new Error('full'), { code: 'ENOSPC' });

  expect(await disk.write(vi.fn().mockRejectedValueOnce(full).mockResolvedValue('written'))).toBe('written');
  await expect(disk.write(() => Promise.reject(full))).rejects.toBe(full);
});

describe.runIf(hasSmallDisks())(`a full disk (seed ${SEED})`, () => {
  it.each(['tmp', '.'])('in %s that one agent filled fails that trial alone, and names it', async (place) => {
    const project = await Project.create(['a', 'filler', 'z'], { concurrency: 3 });
    const disk = await smallDisk(project.path(place), 32);
    project.script = (request) => {
      if (request.messages.length > 2) return { content: 'Done.' };
      const isFiller = JSON.stringify(request.messages).includes('Solve filler');
      return callTool('run_shell_command', { command: `echo right > answer.txt; ${isFiller ? 'yes > log.txt' : ''}` });
    };
    const command = disk.entering(project.dir, process.execPath, assetPath('dist/cli/main.js'), 'eval', '--json');

    const { stdout, stderr } = await promisify(execFile)('nsenter', command, { env: project.env });
    expect(JSON.parse(stdout)).toMatchObject({
      passed: ['a', 'z'],
      problems: [{ task: 'filler', status: 'fail', reason: expect.stringContaining('it filled the disk') }],
    });
    expect(stderr).toContain('A trial of filler fails');
    expect(
      project.requests.filter(({ messages }) => messages.length === 2 && /filler/.test(messages[1].content)),
    ).toHaveLength(1);
  });

  it.each(cases)('under %s, at %s %i of 100, stops the run and costs it nothing', async (place, kind, share) => {
    const expected = await reference();
    const nth = 1 + Math.floor((expected.ticks.filter((tick) => tick === kind).length * share) / 100);
    const { evolve, outcome, results, ticks, wasFilled, free } = await runOnSmallDisk(place, { kind, nth });

    const { code, stderr } = await evolve();
    expect([wasFilled(), code], stderr).toEqual([true, 3]);
    expect(stderr).toMatch(new RegExp(`error: The disk that holds ${place}\\S* is full.* Free some space there`));
    expect(stderr).not.toMatch(/^\s+at /m);
    // The user's workspace is not needed until the end. Otherwise only a call that was on its way may arrive.
    const later = ticks().slice(ticks().indexOf('full'));
    if (place !== 'workspace') expect(later.filter((tick) => tick === 'model').length).toBeLessThanOrEqual(CONCURRENCY);

    const finished = results();
    free();
    expect(await evolve()).toMatchObject({ code: 0 });
    expect(outcome()).toEqual(expected.outcome);
    expect(results()).toEqual(expect.arrayContaining(finished));
  });
});
