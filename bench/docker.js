// One-command Docker trials through the CLI, against bare dockerode. `node bench/docker.js [TRIALS [AT_ONCE [REPEATS]]]`
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import Docker from 'dockerode';
import { loadDataset } from '../dist/dataset/dataset.js';
import { imageTag } from '../dist/sandbox/docker/image/image.js';
import { COMMAND, MACHINE, measure, measureEval, median, startModel, verdict, writeTask } from './support/trials.js';

const MOST_RATIO = 1.5;
const FLOOR = 'bare dockerode';
const [trials = 20, concurrency = 4, repeats = 3] = process.argv.slice(2).map(Number);

if (!process.env.DOCKER_HOST) {
  console.error('Set DOCKER_HOST to an engine that may be loaded. `.ci/docker-engine start DIR` starts a private one.');
  process.exit(2);
}
const docker = new Docker();
const hasBridge = (await docker.listNetworks()).some(({ Name }) => Name === 'bridge');
const scratch = mkdtempSync(path.join(tmpdir(), 'ahe-bench-'));
const model = await startModel({ steps: 1, delayMs: 0 });

async function contendersOn(network) {
  const dir = path.join(scratch, network);
  writeTask(path.join(dir, 'count'), { steps: 1, network });
  const [task] = (await loadDataset({ dir, variables: {} })).tasks;
  const flags = (k) => ['--dataset', dir, '--sandbox', 'docker', '-k', `${k}`, '--concurrency', `${concurrency}`];
  const solve = (k) => measureEval(scratch, [...flags(k), '--agent', 'oracle'], { trials: k, replies: 1 });
  // This builds the image.
  await solve(1);
  const work = {
    image: imageTag(task.environment),
    networkMode: network === 'no-network' ? 'none' : undefined,
    command: COMMAND,
    tests: path.join(dir, 'count/tests'),
    trials,
    concurrency,
  };
  return {
    [FLOOR]: () => measure([path.join(import.meta.dirname, 'support/bare-docker.js'), JSON.stringify(work)], scratch),
    'ahe, the solution': () => solve(trials),
    'ahe, the seed harness': () => measureEval(scratch, [...flags(trials), ...model.flags], { trials, replies: 2 }),
  };
}

async function compareOn(network) {
  const contenders = Object.entries(await contendersOn(network));
  const runs = new Map(contenders.map(([name]) => [name, []]));
  for (let round = 0; round < repeats; round += 1)
    for (const [name, run] of contenders) runs.get(name).push(await run());
  const figure = (name, of) => median(runs.get(name).map(of));
  const timeOf = (name) => figure(name, ({ seconds }) => seconds);
  return contenders.map(([name]) => {
    const ratio = timeOf(name) / timeOf(FLOOR);
    return {
      network,
      'run by': name,
      seconds: Number(timeOf(name).toFixed(2)),
      'own CPU s': Number(figure(name, ({ cpuSeconds }) => cpuSeconds).toFixed(2)),
      'calls a trial': figure(name, ({ engine }) => engine.calls) / trials,
      'execs a trial': figure(name, ({ engine }) => engine.execs) / trials,
      ...(name !== FLOOR && {
        ratio: Number(ratio.toFixed(2)),
        target: MOST_RATIO,
        result: verdict(ratio <= MOST_RATIO),
      }),
    };
  });
}

try {
  const rows = [...(await compareOn('no-network')), ...(hasBridge ? await compareOn('public') : [])];
  console.log(`Scripted model, which answers at once. ${MACHINE}, Docker ${(await docker.version()).Version}.`);
  console.log(`${trials} trials, ${concurrency} at once. Medians of ${repeats} interleaved runs, start-up included.`);
  console.table(rows);
  if (!hasBridge) console.log('The engine has no default bridge, so the default network mode was not measured.');
  if (rows.some(({ result }) => result === verdict(false))) process.exitCode = 1;
} finally {
  model.stop();
  rmSync(scratch, { recursive: true });
}
