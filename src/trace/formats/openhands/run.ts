import { asAmount, asCount, asObject, asObjects, type JsonObject } from '../../../support/formats/lenient-json.js';
import { type StepResult, type TraceBuilder, withExitCode } from '../../builder/builder.js';
import { contentAsText, type StepMetrics } from '../../builder/values.js';
import type { Trajectory } from '../../trace.js';

/** What is known of a conversation beside its events. */
export interface OpenHandsRun {
  /** One for each use of a model: the agent, the condenser, a sub-agent. */
  metrics?: JsonObject[];
  error?: string;
  model?: string;
  session?: string;
  version?: string;
  tools?: unknown;
}

const ENDINGS: [RegExp, string][] = [
  [/max(imum)? ?iteration/i, 'step_limit'],
  [/max(imum)? ?budget/i, 'token_limit'],
  [/context ?window/i, 'context_length'],
  [/^(Eval)?Timeout/, 'timeout'],
];
/** The exit code of a command that has not ended. */
const STILL_RUNNING = -1;

export function finishOpenHandsTrace(
  trace: TraceBuilder,
  { metrics = [], error, model, ...rest }: OpenHandsRun,
): Trajectory {
  if (trace.steps.length === 0) trace.addStep('system', error ?? 'Nothing was said or done in this conversation.');
  const ending = error && (ENDINGS.find(([words]) => words.test(error))?.[1] ?? 'error');
  const usages = metrics.flatMap((each) => asObjects([each.accumulated_token_usage ?? each.token_usages].flat()));
  const costs = metrics.flatMap((each) => asAmount(each.accumulated_cost) ?? []);
  const cost_usd = costs.length > 0 ? costs.reduce((sum, each) => sum + each) : undefined;
  return trace.finish({
    ...rest,
    name: 'openhands',
    model,
    stated: { ...sumTokenUsages(usages), cost_usd },
    extra: error ? { ending, ending_detail: error } : undefined,
  });
}

/** The sum of these counts, or nothing if they are all 0. */
export function sumTokenUsages(usages: JsonObject[]): StepMetrics | undefined {
  const sum = (key: string) => usages.reduce((total, each) => total + (asCount(each[key]) ?? 0), 0);
  const [prompt, cached, completion_tokens] = [
    sum('prompt_tokens'),
    sum('cache_read_tokens'),
    sum('completion_tokens'),
  ];
  if (prompt + completion_tokens === 0) return undefined;
  // An agent that OpenHands only drives may count the cache apart from the prompt.
  const prompt_tokens = cached > prompt ? prompt + cached + sum('cache_write_tokens') : prompt;
  return { prompt_tokens, cached_tokens: cached, completion_tokens };
}

/** An observation as the model saw it, with the line that says how a command ended. */
export function readObservation(
  text: string,
  details: JsonObject,
  isFailed: boolean,
  duration_ms?: number,
): StepResult {
  const metadata = asObject(details.metadata);
  const code = metadata.exit_code ?? details.exit_code;
  const content = metadata.suffix
    ? `${contentAsText(metadata.prefix)}${text}${contentAsText(metadata.suffix)}`
    : withExitCode(text, code);
  const is_error = isFailed || (code === STILL_RUNNING ? undefined : typeof code === 'number' && code !== 0);
  return { content, extra: { is_error, duration_ms } };
}
