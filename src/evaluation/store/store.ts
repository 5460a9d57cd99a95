// The trials that a run has stored. The other files here sum them up as scores, and open their traces for a model.

import { constants, cp, mkdir, realpath, rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import type { FromSchema } from 'json-schema-to-ts';
import { ENDINGS } from '../../agent/loop/ending.js';
import { TRIAL_STATUSES } from '../../support/events.js';
import {
  formatVersionSchema,
  readOutputIfPresent,
  readSmallText,
  readStored,
  toJson,
  writeAtomically,
} from '../../support/files/files.js';
import { slugOf } from '../../support/files/slug.js';
import { Schema } from '../../support/formats/schema.js';
import { redact } from '../../support/secrets.js';
import { usageSchema } from '../../support/usage.js';
import type { TraceLink } from '../../trace/link.js';
import type { TraceSource } from '../../trace/source.js';
import { type Trajectory, trajectoryFormat } from '../../trace/trace.js';
import { ERROR_CAUSES } from '../trial/error-causes.js';
import type { FinishedTrial } from '../trial/trial.js';

const text = { type: 'string' } as const;
const reward = { type: ['number', 'null'] } as const;
const rewards = { type: 'object', additionalProperties: { type: 'number' } } as const;

export const trialResultSchema = {
  title: "A trial's result.json",
  type: 'object',
  required: [
    'format_version',
    'harness',
    'task',
    'task_checksum',
    'n',
    'status',
    'reward',
    'steps',
    'usage',
    'started_at',
    'duration_sec',
  ],
  properties: {
    format_version: formatVersionSchema,
    harness: text,
    task: text,
    task_checksum: text,
    settings_hash: { ...text, description: 'Of all but the harness that can change its outcome or cost.' },
    reused_from: { ...text, description: 'The run that paid for it, if it is a copy.' },
    n: { type: 'integer', minimum: 1 },
    status: { enum: TRIAL_STATUSES },
    reason: text,
    cause: { enum: ERROR_CAUSES, description: 'What failed, when the status is error.' },
    tests: { enum: ['down', 'ambiguous'], description: 'Why the verifier failed, if that is known.' },
    ending: { enum: ENDINGS, description: "How the agent's work ended." },
    reward,
    rewards: { ...rewards, description: 'Every reward that the verifier gave, by name.' },
    step_results: {
      type: 'array',
      description: "One for each of the task's [[steps]] that was worked on.",
      items: {
        type: 'object',
        required: ['name', 'ending', 'reward'],
        properties: { name: text, ending: { enum: ENDINGS }, reward, rewards, reason: text },
      },
    },
    model: text,
    other_models: { type: 'array', items: text, description: 'Fallbacks that answered in its place.' },
    steps: { type: 'integer' },
    usage: usageSchema,
    started_at: text,
    duration_sec: { type: 'number' },
    earlier_errors: { type: 'array', items: text },
  },
} as const;

export type TrialResult = FromSchema<typeof trialResultSchema>;
const trialResultFormat = new Schema<TrialResult>(trialResultSchema);

export function linkTo({ harness, task, n }: Pick<TrialResult, 'harness' | 'task' | 'n'>, step?: number): TraceLink {
  return { harness, task: slugOf(task), n, step };
}

/** A run's `trials/` folder: the only source of scores. */
export class TrialStore implements TraceSource {
  constructor(
    readonly dir: string,
    private readonly secrets: readonly string[] = [],
    private readonly beforeResult?: (result: TrialResult) => void,
  ) {}

  folderOf({ harness, task, n }: TraceLink): string {
    return path.join(this.dir, harness, task, String(n));
  }

  filesOf(link: TraceLink) {
    const at = (file: string) => path.join(this.folderOf(link), file);
    return { result: at('result.json'), trajectory: at('agent/trajectory.json'), log: at('verifier/test-stdout.txt') };
  }

  result(link: TraceLink): Promise<TrialResult | undefined> {
    return readStored(this.filesOf(link).result, trialResultFormat, readSmallText);
  }

  /** A harness's trials of each task, in order, up to `most` or the first that is missing. */
  async trialsOf(harness: string, tasks: readonly string[], most = Number.POSITIVE_INFINITY): Promise<TrialResult[]> {
    const trials: TrialResult[] = [];
    for (const task of tasks) {
      for (let n = 1; n <= most; n += 1) {
        const trial = await this.result(linkTo({ harness, task, n }));
        if (!trial) break;
        trials.push(trial);
      }
    }
    return trials;
  }

  trajectory(link: TraceLink): Promise<Trajectory | undefined> {
    return readStored(this.filesOf(link).trajectory, trajectoryFormat);
  }

  async verifierLog(link: TraceLink): Promise<string> {
    return (await readOutputIfPresent(this.filesOf(link).log)) ?? '';
  }

  /** Gives the folder for a trial's artifacts, rid of any from an earlier attempt. */
  async emptyArtifacts(link: TraceLink): Promise<string> {
    const folder = path.join(this.folderOf(link), 'artifacts');
    await rm(folder, { recursive: true, force: true });
    return folder;
  }

  /** Copies a trial of another store, with `result` in place of its own. */
  async copyFrom(other: TrialStore, result: TrialResult): Promise<void> {
    const link = linkTo(result);
    const source = await realpath(other.folderOf(link));
    await cp(source, this.folderOf(link), {
      recursive: true,
      verbatimSymlinks: true,
      mode: constants.COPYFILE_FICLONE,
      filter: (file) => file !== path.join(source, 'result.json'),
    });
    await writeAtomically(this.filesOf(link).result, toJson(result));
  }

  /** `result.json` goes last: a trial exists once it does. */
  async save(result: TrialResult, { recorder, verification }: FinishedTrial): Promise<void> {
    const folder = this.folderOf(linkTo(result));
    for (const stale of ['result.json', 'verifier'])
      await rm(path.join(folder, stale), { recursive: true, force: true });
    const files = {
      'agent/trajectory.json': toJson(recorder.trajectory()),
      'agent/runtime.log': recorder.runtimeLog(),
      'verifier/test-stdout.txt': verification?.log,
      'verifier/reward.txt': result.reward === null ? undefined : `${result.reward}\n`,
    };
    for (const [name, content] of Object.entries(files)) {
      if (content === undefined) continue;
      await mkdir(path.dirname(path.join(folder, name)), { recursive: true });
      await writeFile(path.join(folder, name), redact(content, this.secrets));
    }
    await this.saveResult(result);
  }

  async saveResult(result: TrialResult): Promise<void> {
    this.beforeResult?.(result);
    await writeAtomically(this.filesOf(linkTo(result)).result, redact(toJson(result), this.secrets));
  }
}
