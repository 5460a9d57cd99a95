import { expect, test } from 'vitest';
import { callTool, textsOf } from '../../../src/demo/scripted-model.js';
import { Project } from '../../cli/project.js';
import { addRule, loopScript, record, roleOf } from '../../cli/scripts.js';
import { IS_THOROUGH } from '../../support/faults.js';

const PRIVATE = 'Priya says that the Initech account was lost over this';

test.runIf(IS_THOROUGH)(
  'a run that is killed reads the same project and notes, and pays for no reply twice',
  async () => {
    const project = await Project.create(['easy-1', 'needs-a', 'needs-b', 'needs-c'], { holdout: 0.25 });
    project.write({
      Makefile: 'check:\n\tnode --test\n',
      'mine.md': `${PRIVATE}.\n`,
      '.gitignore': 'runs\ntmp\nmine.md\n',
    });
    for (const args of [
      ['init', '-q'],
      ['add', '.'],
      ['commit', '-qm', 'Start'],
    ])
      project.git('.', ...args);
    const play = loopScript([
      [
        (link) => [
          callTool('read_file', { path: 'project/Makefile' }),
          callTool('search', { pattern: 'needs-', path: 'notes' }),
          callTool('search', { pattern: 'answer', path: 'project' }),
          addRule('Know a. Know b. Know c.')(link)[0],
          record('trace://notes/needs-a/1#step=3', 'system_rules', 'Tell it', [fixed]),
          record(link, 'system_rules', 'Tell it', [fixed], { root_cause: `As they say, ${PRIVATE}.` }),
        ],
      ],
    ]);
    let fixed = '';
    project.script = play;
    await project.result('eval', '--run', 'all');
    await project.result('analyze', 'all', '--no-model');

    const evolve = ['evolve', '--run', 'r', '--iterations', '1'];
    const first = project.start(...evolve, '--notes', 'runs/all/analysis', '--notes', 'mine.md');
    const asked = () => project.requests.filter((request) => roleOf(request) === 'evolver');
    project.script = (request) => {
      if (roleOf(request) === 'evolver') fixed = /needs-\w/.exec(textsOf(request, 'user')[0])[0];
      if (asked().length === 4) first.child.kill('SIGKILL');
      return play(request);
    };
    await first.ended;
    project.script = play;
    project.write({ Makefile: 'changed', 'mine.md': 'Changed.' });
    project.git('.', 'commit', '-qam', 'Change');
    const { code, stderr } = await project.ahe(...evolve);

    expect(code, stderr).toBe(0);
    expect(asked().map((request) => textsOf(request, 'assistant').length)).toEqual([0, 1, 2, 3, 3, 4, 5, 6]);
    const last = asked().at(-1);
    expect(textsOf(last, 'user')[0]).toContain(PRIVATE);
    expect(textsOf(last, 'tool')).toMatchObject([
      expect.stringContaining('node --test'),
      expect.stringContaining('notes/detail/needs-'),
      'No matches.',
      expect.stringContaining('Done.'),
      expect.stringContaining("is from the user's notes"),
      expect.stringContaining('Recorded ch_001'),
    ]);
    const [heldOut] = Object.keys(project.json('runs/r/run.json').inputs.held_out);
    expect(JSON.stringify(last)).not.toContain(heldOut);
    expect(project.read('runs/r/summary.md')).toContain('As they say');
    expect(project.read('runs/r/summary.md')).not.toContain('Initech');
  },
);
