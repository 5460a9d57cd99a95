import { asAmount, asObject, type JsonObject } from '../../support/formats/lenient-json.js';
import type { Price, Rates } from '../model.js';
import type { TokenCounts } from '../protocols/protocol.js';

/** What Anthropic bills for a write to its cache, as a multiple of the input rate. */
const CACHE_WRITE = { usual: 1.25, forAnHour: 2 };

/** The rates of one call. All of its tokens are billed at the highest tier that its input passes. */
export function ratesFor(price: Price, inputTokens: number): Rates {
  const passed = (price.tiers ?? []).filter(({ aboveTokens }) => inputTokens > aboveTokens);
  const [tier] = passed.sort((a, b) => b.aboveTokens - a.aboveTokens);
  if (!tier) return price;
  // A rate for the cache that the tier leaves out keeps its proportion to the input rate.
  const scaled = (rate: number | undefined) => (rate && price.input ? (rate * tier.input) / price.input : rate);
  return {
    input: tier.input,
    output: tier.output,
    cachedInput: tier.cachedInput ?? scaled(price.cachedInput),
    cacheWrite: tier.cacheWrite ?? scaled(price.cacheWrite),
    cacheWriteHour: tier.cacheWriteHour ?? scaled(price.cacheWriteHour),
  };
}

/** Knows no tiers, as the counts may be the sum of many calls. */
export function dollarsFor(counts: TokenCounts, rates: Rates): number {
  const { input, cached, cacheWrite, output } = counts;
  const forAnHour = Math.min(counts.cacheWriteHour ?? 0, cacheWrite);
  const perMillion =
    (input - cached - cacheWrite) * rates.input +
    cached * (rates.cachedInput ?? rates.input) +
    (cacheWrite - forAnHour) * (rates.cacheWrite ?? rates.input * CACHE_WRITE.usual) +
    forAnHour * (rates.cacheWriteHour ?? rates.input * CACHE_WRITE.forAnHour) +
    output * rates.output;
  return perMillion / 1_000_000;
}

/** What a reply's `usage` says that the call cost, as with OpenRouter and LiteLLM. */
export function statedDollars(usage: JsonObject): number | undefined {
  const charged = asAmount(asObject(usage.cost).total_cost ?? usage.cost);
  const upstream = asAmount(asObject(usage.cost_details).upstream_inference_cost);
  // With the user's own key for the vendor, `cost` is only OpenRouter's fee. Otherwise it includes the upstream cost.
  const isOwnKey = usage.is_byok ?? (charged !== undefined && upstream !== undefined && charged < upstream / 2);
  if (!isOwnKey) return charged;
  return upstream === undefined ? undefined : upstream + (charged ?? 0);
}
