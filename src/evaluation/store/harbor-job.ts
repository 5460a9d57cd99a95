import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import path from 'node:path';
import type { TrialStatus } from '../../support/events.js';
import { readDocument } from '../../support/files/document.js';
import { FileFault } from '../../support/files/file-fault.js';
import { displayPath } from '../../support/files/files.js';
import { parseJson } from '../../support/formats/json.js';
import { coerceToSchema, isRecord, Schema } from '../../support/formats/schema.js';

/** The agent's own doing. Any other exception that leaves no reward is an error around it. */
const AGENT_FAULTS = /^(AgentTimeout|NonZeroAgentExitCode|ContextWindowExceeded)Error$/;
/** Harbor runs the tests after these too, but a failure then says nothing of the agent. */
const OUTAGES = /^(Api\w+|AgentAuthentication|Cancelled)Error$/;

export interface HarborOutcome {
  verifier_result?: { rewards?: Record<string, number> };
  exception_info?: { exception_type?: string };
}

type HarborResult = HarborOutcome & { task_name: string };

const trialFormat = new Schema<HarborResult>({
  type: 'object',
  required: ['task_name'],
  properties: {
    task_name: { type: 'string' },
    verifier_result: {
      type: 'object',
      properties: { rewards: { type: 'object', additionalProperties: { type: 'number' } } },
    },
    exception_info: { type: 'object', properties: { exception_type: { type: 'string' } } },
  },
});

export interface HarborJob {
  trials: { dir: string; task: string; status: TrialStatus }[];
  /** How many trials the job says that it has. */
  expected?: number;
}

/** A folder with no trial in it comes back empty. */
export async function readHarborJob(dir: string): Promise<HarborJob> {
  const trials: HarborJob['trials'] = [];
  for (const name of (await readdir(dir)).sort()) {
    const file = path.join(dir, name, 'result.json');
    if (!existsSync(file)) continue;
    const result = trialFormat.parse(coerceToSchema(await readJson(file), trialFormat.definition), displayPath(file));
    trials.push({ dir: path.dirname(file), task: result.task_name, status: harborStatusOf(result) });
  }
  const summaryFile = path.join(dir, 'result.json');
  const summary = existsSync(summaryFile) ? await readJson(summaryFile) : undefined;
  if (!isRecord(summary)) return { trials };
  if (summary.finished_at === null) {
    throw new FileFault(displayPath(summaryFile), 'this job has not finished', 'Wait for it, or resume it.');
  }
  return { trials, expected: typeof summary.n_total_trials === 'number' ? summary.n_total_trials : undefined };
}

async function readJson(file: string): Promise<unknown> {
  return parseJson(await readDocument(file), displayPath(file));
}

export function harborStatusOf({ verifier_result, exception_info }: HarborOutcome): TrialStatus {
  const rewards = verifier_result?.rewards ?? {};
  const values = rewards.reward === undefined ? Object.values(rewards) : [rewards.reward];
  const exception = exception_info?.exception_type ?? '';
  if (values.length === 0) return AGENT_FAULTS.test(exception) ? 'fail' : 'error';
  if (values.every((value) => value >= 1)) return 'pass';
  return OUTAGES.test(exception) ? 'error' : 'fail';
}
