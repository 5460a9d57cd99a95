import { type AheEvent, ROLES, type Role, TRIAL_STATUSES } from '../../support/events.js';
import { tryParseJson } from '../../support/formats/lenient-json.js';
import { isRecord } from '../../support/formats/schema.js';
import type { Usage } from '../../support/usage.js';

/** Written before a model is asked. The `usage` or `call_ended` with the same `call` settles it. */
export interface CallStarted {
  type: 'call_started';
  call: number;
  role: Role;
  input_tokens: number;
}

/** Written before a scored trial is stored. Its `trial_finished` settles it. */
export interface TrialScored {
  type: 'trial_scored';
  /** The trial store's folder in the run. */
  store: string;
  harness: string;
  task: string;
  n: number;
}

/** Why a process ended before its run did. */
export interface RunStopped {
  cause: 'budget' | 'error';
  message: string;
}

export type LogEntry =
  | Exclude<AheEvent, { type: 'usage' }>
  | { type: 'usage'; role: Role; usage: Usage; call?: number }
  | CallStarted
  | { type: 'call_ended'; call: number }
  | ({ type: 'run_stopped' } & RunStopped)
  | TrialScored;

export type LoggedEvent = LogEntry & { time: string };

type Check = (value: unknown) => boolean;

const text: Check = (value) => typeof value === 'string';
const amount: Check = (value) => typeof value === 'number' && value >= 0 && value < Number.POSITIVE_INFINITY;
const oneOf =
  (values: readonly unknown[]): Check =>
  (value) =>
    values.includes(value);

function hasFields(fields: Record<string, Check>): Check {
  const checks = Object.entries(fields);
  return (value) => isRecord(value) && checks.every(([name, check]) => check(value[name]));
}

const role = oneOf(ROLES);
const usage = hasFields({
  input_tokens: amount,
  cached_tokens: amount,
  output_tokens: amount,
  cost_usd: (value) => value === null || amount(value),
  estimated: oneOf([true, false]),
});
const trial = { harness: text, task: text, n: amount };

/** What readers rely on. Of any other type, such as a later release's, they take only the time. */
const CHECKS_BY_TYPE = new Map<string, Check>(
  Object.entries({
    usage: hasFields({ role, usage }),
    call_started: hasFields({ call: amount, role, input_tokens: amount }),
    call_ended: hasFields({ call: amount }),
    trial_scored: hasFields({ ...trial, store: text }),
    trial_finished: hasFields({
      ...trial,
      status: oneOf(TRIAL_STATUSES),
      reason: (value) => value === undefined || text(value),
      left_sec: (value) => value === undefined || amount(value),
    }),
    run_stopped: hasFields({ cause: oneOf(['budget', 'error']), message: text }),
    plan: hasFields({ rollouts: amount }),
    trial_withdrawn: hasFields(trial),
    try_started: hasFields({ kind: oneOf(['trial', 'command']), task: text }),
    batch_started: hasFields({ label: text, trials: amount, stored: amount, stored_passes: amount }),
    batch_finished: hasFields({
      label: text,
      trials: amount,
      passes: amount,
      errors: amount,
      mean_reward: (value) => value === undefined || amount(value),
    }),
    analysis_started: hasFields({ tasks: amount }),
    improvement_started: hasFields({ iteration: amount }),
    model_retried: hasFields({ reason: text }),
    provider_outage: hasFields({ is_down: oneOf([true, false]) }),
    warning: hasFields({ message: text }),
  }),
);
const hasTypeAndTime = hasFields({ type: text, time: (value) => typeof value === 'string' && Date.parse(value) > 0 });

/** Gives nothing for a line that a crash has torn or filled with zeros, or that is JSON but no event. */
export function parseEvent(line: string): LoggedEvent | undefined {
  const event = tryParseJson(line) as LoggedEvent;
  return hasTypeAndTime(event) && (CHECKS_BY_TYPE.get(event.type)?.(event) ?? true) ? event : undefined;
}
