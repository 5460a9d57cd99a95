// How an effort is put to Gemini. Models before Gemini 3 take a number of tokens, and later ones a level.
import { asObject, type JsonObject, stringOrEmpty } from '../../support/formats/lenient-json.js';
import type { ModelSettings } from '../model.js';
import type { Workaround } from './protocol.js';

const TAKES_BUDGET = /gemini-2\b/i;
/** Those that Google's own OpenAI-compatible endpoint uses for each effort. */
const BUDGETS: Record<string, number> = { MINIMAL: 1024, LOW: 1024, MEDIUM: 8192, HIGH: 24_576 };

interface Configured {
  generationConfig?: JsonObject;
}

/** `asked` is the request's own `thinkingConfig`, which the configured effort overrides. */
export function thinkingConfig(asked: JsonObject, { name, reasoningEffort: effort }: ModelSettings): JsonObject {
  if (effort === 'none') return { thinkingBudget: 0 };
  const thinkingLevel = effort === 'xhigh' || effort === 'max' ? 'HIGH' : effort?.toUpperCase();
  const config = thinkingLevel ? { ...asked, thinkingBudget: undefined, thinkingLevel } : asked;
  return TAKES_BUDGET.test(name) ? withBudget(config) : config;
}

function withBudget(config: JsonObject): JsonObject {
  const thinkingBudget = BUDGETS[stringOrEmpty(config.thinkingLevel).toUpperCase()];
  return thinkingBudget ? { ...config, thinkingLevel: undefined, thinkingBudget } : config;
}

/** An agent writes each request for the model that it names, which need not be the one that gets it. */
export function thinkingWorkarounds<Body extends Configured>(): Workaround<Body>[] {
  const workaround = (refusal: RegExp, change: (config: JsonObject) => JsonObject | undefined): Workaround<Body> => ({
    errorPattern: refusal,
    appliesToProxied: true,
    apply(body) {
      const config = body.generationConfig?.thinkingConfig;
      if (!config) return body;
      return { ...body, generationConfig: { ...body.generationConfig, thinkingConfig: change(asObject(config)) } };
    },
  });
  return [
    workaround(/thinking[_ ]?level is not supported|unknown name .?thinking_?level/i, withBudget),
    workaround(/thinking[_ ]?budget is not supported/i, ({ thinkingBudget, ...config }) =>
      thinkingBudget === 0 ? { ...config, thinkingLevel: 'MINIMAL' } : config,
    ),
    workaround(/budget 0 is invalid|only works in thinking mode|thinking_budget to 0/i, (config) =>
      config.thinkingBudget === 0 ? { ...config, thinkingBudget: BUDGETS.MINIMAL } : config,
    ),
    workaround(/thinking is not (supported|enabled)|only enabled when thinking is enabled/i, (config) =>
      config.thinkingLevel || config.thinkingBudget ? config : undefined,
    ),
  ];
}
