// Which changes each of a round's trials carried. A batch is written here before it is run, so a resume finishes it.

import path from 'node:path';
import type { FromSchema } from 'json-schema-to-ts';
import { FORMAT_VERSION, formatVersionSchema, readStored, writeJson } from '../../support/files/files.js';
import { Schema } from '../../support/formats/schema.js';
import type { Run } from '../run.js';
import { roundName } from '../state.js';

const text = { type: 'string' } as const;

const mixture = {
  type: 'object',
  required: ['changes', 'harness', 'trials'],
  properties: {
    changes: { type: 'array', items: text },
    harness: { type: 'string', pattern: '^\\w+$' },
    trials: {
      type: 'array',
      items: {
        type: 'object',
        required: ['task', 'n'],
        properties: { task: text, n: { type: 'integer', minimum: 1 } },
      },
    },
  },
} as const;

const mixturesSchema = {
  type: 'object',
  required: ['format_version', 'mixtures'],
  properties: { format_version: formatVersionSchema, mixtures: { type: 'array', items: mixture } },
} as const;

export type Mixture = FromSchema<typeof mixture>;
const mixturesFormat = new Schema<FromSchema<typeof mixturesSchema>>(mixturesSchema);

export const mixturesFile = (run: Run, iteration: number) => path.join(run.dir, roundName(iteration), 'mixtures.json');

export async function readMixtures(run: Run, iteration: number): Promise<Mixture[]> {
  return (await readStored(mixturesFile(run, iteration), mixturesFormat))?.mixtures ?? [];
}

export function writeMixtures(run: Run, iteration: number, mixtures: readonly Mixture[]): Promise<void> {
  return writeJson(mixturesFile(run, iteration), { format_version: FORMAT_VERSION, mixtures });
}
