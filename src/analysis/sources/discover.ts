import { existsSync, statSync } from 'node:fs';
import path from 'node:path';
import { InputError } from '../../support/errors.js';
import { displayPath, readStored } from '../../support/files.js';
import { slugOf } from '../../support/slug.js';
import { trajectoryFormat } from '../../trace/atif.js';
import type { Corpus } from '../corpus.js';

/** Lists the rollouts in a trace file or a folder. `skip` is where the digests go. */
export async function discover(target: string, _options: { skip?: string } = {}): Promise<Corpus> {
  const file = statSync(target).isDirectory() ? path.join(target, 'trajectory.json') : target;
  if (!existsSync(file)) throw new InputError(`${displayPath(target)} holds no trace.`);
  const task = path.basename(file) === 'trajectory.json' ? path.basename(path.dirname(file)) : path.parse(file).name;
  const rollout = { task, status: 'unscored', link: { harness: 'files', task: slugOf(task), n: 1 } } as const;
  return {
    rollouts: [rollout],
    damaged: [],
    source: {
      result: async (link) => (link.task === rollout.link.task && link.n === 1 ? rollout : undefined),
      trajectory: () => readStored(file, trajectoryFormat),
      verifierLog: async () => '',
    },
  };
}
