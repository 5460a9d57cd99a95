import { expect, test } from 'vitest';
import { Project } from '../../cli/project.js';
import { loopScript, roleOf } from '../../cli/scripts.js';

test('a failed task is diagnosed while the last trial runs, once, and with the same digests', async () => {
  const project = await Project.create(['needs-a', 'easy-1'], { iterations: 1 });
  const script = loopScript([]);
  let onDiagnosis: () => void;
  const diagnosed = new Promise<void>((resolve) => {
    onDiagnosis = resolve;
  });
  project.script = async (request) => {
    if (roleOf(request) === 'debugger') onDiagnosis();
    if (roleOf(request) === 'agent' && JSON.stringify(request).includes('Solve easy-1')) await diagnosed;
    return script(request);
  };
  const diagnosesIn = async (run: string, concurrency: string) => {
    await project.result('evolve', '--run', run, '--concurrency', concurrency);
    const { tasks } = project.json(`runs/${run}/iteration_001/analysis/analysis.json`);
    expect(project.requests.splice(0).filter((request) => roleOf(request) === 'debugger')).toHaveLength(1);
    return tasks.map(({ task, diagnosis }) => ({ task, diagnosis }));
  };

  const overlapped = await diagnosesIn('overlapped', '2');
  expect(overlapped[0]).toMatchObject({ task: 'needs-a', diagnosis: { summary: 'Wrong answer.' } });
  expect(await diagnosesIn('serial', '1')).toEqual(overlapped);
});
