import { createReadStream } from 'node:fs';
import { rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { extract } from 'tar-fs';
import type { ModelScript } from '../../src/demo/scripted-model.js';
import { assetPath } from '../../src/support/assets.js';
import { Project } from '../cli/project.js';
import { addMiddleware, addRule, loopScript, saying } from '../cli/scripts.js';

export const RUN = 'scripted';

/** A whole project, with one finished run. An archive keeps its `.git` and its modes, and no edit strays into it. */
export const fixturePath = (format: number) => assetPath(`test/fixtures/format-${format}.tar.gz`);

/** The same with a `measured` run of release 0.1.0, killed while it verified round 2. */
export const KILLED_RUN = assetPath('test/fixtures/killed-0.1.0.tar.gz');

const loop = loopScript([
  [addRule('Be nice.', 'needs-b'), addMiddleware('tutor', saying('Know a.'), 'needs-a')],
  [addRule('Know b.', 'needs-b')],
  [addRule('Know c.', 'needs-c')],
]);

/** The fixtures hold the first rounds. Their agent does not print the environment, as that of other tests does. */
export const fixtureScript: ModelScript = async (request) =>
  JSON.parse(JSON.stringify(await loop(request)).replace('env; ', ''));

export async function unpackFixture(file: string): Promise<Project> {
  const project = await Project.create([]);
  await rm(project.path('workspace'), { recursive: true });
  await pipeline(createReadStream(file), createGunzip(), extract(project.dir, { chown: false }));
  project.script = fixtureScript;
  return project;
}

/** What each command that reads a run prints with `--json`. The fixture keeps it in printed.json. */
export async function readRun(project: Project) {
  const { seed } = project.json(`runs/${RUN}/run.json`);
  return {
    status: await project.result('status', RUN),
    report: await project.result('report', RUN, '--out', 'report.html'),
    replay: await project.result('replay', `trace://${seed}/needs-a/1#step=3`),
    analyze: await project.result('analyze', `runs/${RUN}`, '--no-model', '--out', 'analysis'),
    // It exits with 1, for the change that was refuted.
    verify: JSON.parse((await project.ahe('verify-manifest', '--run', RUN, '--json')).stdout),
  };
}
