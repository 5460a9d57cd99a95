// How the killed run was made, with a build of release 0.1.0 (commit d9ac061) in the folder RELEASE:
//   RELEASE=../ahe-0.1.0 npx vitest run --config test/on-request.config.ts make-killed-run
import { rmSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { textsOf } from '../../src/demo/scripted-model.js';
import { Project } from '../cli/project.js';
import { roleOf } from '../cli/scripts.js';
import { archive } from './archive.js';
import { fixtureScript, KILLED_RUN, RUN } from './fixture.js';

const NOTE = `A project with a run of release 0.1.0, killed while it verified round 2. test/compatibility/make-killed-run.ts made it.
The model was scripted. The project's path and the machine's name were replaced, and the dead process's lock was removed.
`;

test.runIf(process.env.RELEASE)('makes the killed run', async () => {
  const project = await Project.create(['easy', 'needs-a', 'needs-b', 'needs-c']);
  project.configure({ policy: undefined, k: 2, iterations: 2, concurrency: 1 });
  project.cli = path.resolve(process.env.RELEASE, 'dist/cli/main.js');
  const { child, ended } = project.start('evolve', '--run', RUN);
  let begun = 0;
  project.script = (request) => {
    const isStart = roleOf(request) === 'agent' && textsOf(request, 'tool').length === 0;
    if (isStart && JSON.stringify(request).includes('Know b.')) begun += 1;
    if (begun === 3) child.kill('SIGKILL');
    return fixtureScript(request);
  };

  const { stderr } = await ended;

  expect(child.signalCode, stderr).toBe('SIGKILL');
  expect(project.json(`runs/${RUN}/run.json`).rounds.map(({ kept }) => kept?.length)).toEqual([1, undefined]);
  // It names this machine.
  rmSync(project.path(`runs/${RUN}/lock`), { recursive: true });
  project.write({ 'README.md': NOTE });
  await archive(project, ['README.md', 'ahe.yaml', 'tasks', 'workspace', 'runs'], KILLED_RUN);
});
