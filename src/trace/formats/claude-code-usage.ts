import { asAmount, asObject, asObjects, type JsonObject } from '../../support/formats/lenient-json.js';
import { addMetrics } from '../builder/totals.js';
import { readMetrics, type StepMetrics } from '../builder/values.js';

/** The usage of a reply, given one of its rows and what its earlier rows said. A copy of a row may have zeros. */
export function usageOfReply(row: JsonObject, before?: StepMetrics): StepMetrics | undefined {
  const usage = asObject(asObject(row.message).usage);
  // An advisor is a second model. Other iterations are in the usage already.
  const advice = asObjects(usage.iterations).filter(({ type }) => type === 'advisor_message');
  const own = readMetrics({ ...usage, cost_usd: row.costUSD ?? usage.cost_usd });
  const metrics = own && advice.map(readMetrics).reduce<StepMetrics>(addMetrics, own);
  return tokenCount(metrics) >= tokenCount(before) ? (metrics ?? before) : before;
}

/** What Claude Code itself added up: in the `result` rows of a stream, or the `cost-state` rows of a session's log. */
export function statedTotals(rows: readonly JsonObject[]): StepMetrics | undefined {
  const lastReply = rows.findLastIndex(({ type }) => type === 'assistant');
  const later = rows.slice(lastReply + 1);
  const state = later.findLast(({ type }) => type === 'cost-state');
  if (state) return { cost_usd: asAmount(state.totalCostUSD) };
  const total = totalOfResults(rows.filter(({ type }) => type === 'result'));
  // The result of a crash has zeros, and a process that was killed leaves none.
  const isWhole = later.some((row) => row.type === 'result' && tokenCount(tokensOfResult(row)) > 0);
  return isWhole ? total : { cost_usd: total.cost_usd || undefined };
}

/** A process writes a result for each turn, with its totals so far, and a file may hold what several printed. */
function totalOfResults(results: readonly JsonObject[]): StepMetrics {
  const processes: StepMetrics[] = [];
  let session: unknown;
  for (const result of results) {
    const total = { ...tokensOfResult(result), cost_usd: asAmount(result.total_cost_usd) };
    if (tokenCount(total) === 0 && !total.cost_usd) continue;
    const ofTurn = tokenCount(readMetrics(result.usage));
    if (result.session_id === session && tokenCount(total) >= tokenCount(processes.at(-1)) + ofTurn) processes.pop();
    processes.push(total);
    session = result.session_id;
  }
  return processes.reduce(addMetrics, {});
}

/** `usage` leaves out sub-agents, and is all that early versions have. */
function tokensOfResult({ modelUsage, usage }: JsonObject): StepMetrics | undefined {
  const byModel = asObjects(Object.values(asObject(modelUsage))).map((each) =>
    readMetrics({
      input_tokens: each.inputTokens,
      cache_read_input_tokens: each.cacheReadInputTokens,
      cache_creation_input_tokens: each.cacheCreationInputTokens,
      output_tokens: each.outputTokens,
    }),
  );
  return byModel.length > 0 ? byModel.reduce(addMetrics) : readMetrics(usage);
}

const tokenCount = (metrics?: StepMetrics) => (metrics?.prompt_tokens ?? 0) + (metrics?.completion_tokens ?? 0);
