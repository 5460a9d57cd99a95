// Run by `npm run fixture`. A released format's fixture is never made again: see docs/reference/compatibility.md.
import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { FORMAT_VERSION } from '../../src/support/files/files.js';
import { Project, taskFiles } from '../cli/project.js';
import { archive } from './archive.js';
import { fixturePath, fixtureScript, RUN, readRun } from './fixture.js';

const NOTE = `A project with one finished run in stored format ${FORMAT_VERSION}, made by \`npm run fixture\`.
The model was scripted, so the scores say nothing about real models.
The project's path and the machine's name were replaced. printed.json is what the commands printed.
`;

test(`makes the fixture of format ${FORMAT_VERSION}`, async () => {
  const project = await Project.create(['easy', 'needs-a', 'needs-b']);
  const model = { name: 'scripted', price: { input: 1, output: 4 } };
  project.configure({ policy: undefined, k: 2, iterations: 1, holdout: 'held-out', model });
  for (const [file, text] of Object.entries(taskFiles('needs-a-too')))
    project.write({ [file.replace('tasks/', 'held-out/')]: text });
  project.script = fixtureScript;
  project.checksTasks = true;

  const summary = await project.result('evolve', '--run', RUN);

  expect(summary.changes.map(({ verdict }) => verdict)).toEqual(['revert', 'keep']);
  const printed = { evolve: summary, ...(await readRun(project)) };
  project.write({ 'printed.json': JSON.stringify(printed, null, 2), 'README.md': NOTE });
  // The page is made from the rest, and is mostly its script.
  rmSync(project.path(`runs/${RUN}/report.html`));
  await archive(
    project,
    ['README.md', 'printed.json', 'ahe.yaml', 'tasks', 'held-out', 'workspace', 'runs'],
    fixturePath(FORMAT_VERSION),
  );
});
