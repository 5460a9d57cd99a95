import { InfrastructureError, InputError } from '../../support/errors.js';
import { redact } from '../../support/secrets.js';
import { ModelError, type ModelSettings } from '../model.js';
import { EFFORT_REFUSAL } from '../request/effort.js';
import { keySources, type ModelEndpoint } from '../transport/endpoint.js';
import { type AttemptError, ServerError } from '../transport/errors.js';
import {
  isBudgetSpent,
  isContentFiltered,
  isDailyQuotaSpent,
  isOutOfMoney,
  isPromptTooLong,
  needsResponses,
} from './causes.js';

const BAD_KEY = /invalid[_ ]api[_ ]key|incorrect api key|api key (not valid|expired)|pass a valid api key/i;
const WRONG_REGION = /location is not supported for the API|free tier is not available in your country/i;
const UNKNOWN_MODEL = [
  /model_not_found|DeploymentNotFound|not_found_error +model:/i,
  /(unknown|invalid|no such|not a valid) model\b/i,
  /\bmodels?\b\S*( \S+)? (is |was )?(not found|(does )?not exist)/i,
];
const WRONG_PATH = /unexpected endpoint/i;
const UNKNOWN_ITEM = /\b(item|response|file) with id\b/i;
const API_NAMES = {
  chat: 'Chat Completions',
  responses: 'Responses',
  anthropic: 'Anthropic Messages',
  gemini: 'Gemini',
};
const NO_TOOLS = [
  /(not|n't) support (tools|tool (use|call)|function)|support tool use/i,
  /(tools?|tool (use|calling)|function calling)\W* (is |are )?not (supported|enabled)/i,
  /enable-auto-tool-choice|tools param requires/i,
];

const OUTPUT_LIMIT = /max_?(completion_|output_?|new_)?tokens/i;
const OPTIONAL_SETTINGS = [
  { key: 'reasoningEffort', configKey: 'model.reasoning_effort', blame: EFFORT_REFUSAL },
  { key: 'temperature', configKey: 'model.temperature', blame: /temperature/i },
  { key: 'maxOutputTokens', configKey: 'model.max_output_tokens', blame: OUTPUT_LIMIT },
] as const;

/** A 402 gets this far only while credit is held for other calls. Google cancels a call with 499. */
const RETRYABLE_STATUSES = [402, 408, 409, 429, 499];
const LONGEST_QUOTE = 400;

/** One line on what went wrong, safe to show. */
export function describeAttemptError(error: AttemptError, endpoint: ModelEndpoint): string {
  // Redacted before it is shortened, or the cut could leave half a key.
  const line = redact(error.message, endpoint.secrets).replace(/\s+/g, ' ').trim().replace(/\.$/, '');
  const quote = line.length > LONGEST_QUOTE ? `${line.slice(0, LONGEST_QUOTE)}…` : line;
  return error instanceof ServerError ? `HTTP ${error.status}: ${quote}` : quote;
}

/** The error that ends the call, or undefined when another attempt may succeed. */
export function fatalErrorFor(
  error: AttemptError,
  settings: ModelSettings,
  endpoint: ModelEndpoint,
): Error | undefined {
  if (!(error instanceof ServerError)) return undefined;
  const { status, causeText } = error;
  const message = (cause: string, fix = '') =>
    `The model server at ${endpoint.address} ${cause} (${describeAttemptError(error, endpoint)}). ${fix}`.trim();

  if (isOutOfMoney(error)) {
    const [cause, fix] = isBudgetSpent(error)
      ? ['has a budget for this key that is spent', 'Have it raised or wait for it to reset']
      : ['has no quota left for this account', 'Add credit to the account or set another model.api_key'];
    return new InfrastructureError(message(cause, `${fix}, then run the same command again.`));
  }
  if (isDailyQuotaSpent(error)) {
    const fix = 'Wait for it to reset or have it raised, then run the same command again.';
    return new InfrastructureError(message(`has a daily quota for ${settings.name} that is spent`, fix));
  }
  if (isContentFiltered(error))
    return new ModelError('refused', message('declined the content of the request'), status);
  const isRetryable = RETRYABLE_STATUSES.includes(status);
  const mistake = isRetryable ? undefined : findSetupMistake(error, settings, endpoint);
  if (mistake) return new InputError(message(mistake.cause, mistake.fix));
  if (isPromptTooLong(error)) {
    return new ModelError('context_length', message(`found the request too long for ${settings.name}`), status);
  }
  if (isRetryable || status >= 500) return undefined;
  const blamed = OPTIONAL_SETTINGS.find(({ key, blame }) => settings[key] !== undefined && blame.test(causeText));
  if (blamed) {
    const cause = `does not accept ${blamed.configKey}: ${settings[blamed.key]} for ${settings.name}`;
    return new InputError(message(cause, 'Change or remove that setting.'));
  }
  // This API requires a limit, so one is sent even when none is set.
  if (settings.api === 'anthropic' && OUTPUT_LIMIT.test(causeText)) {
    return new InputError(message(`needs a lower output limit for ${settings.name}`, 'Set model.max_output_tokens.'));
  }
  return new ModelError('rejected', message('rejected the request'), status);
}

/** Causes that no request to this server and model can get past. */
function findSetupMistake(error: ServerError, settings: ModelSettings, endpoint: ModelEndpoint) {
  const { status, causeText, isWebPage } = error;
  if (status === 401 || status === 403 || BAD_KEY.test(causeText)) {
    const where = keySources(endpoint.address);
    if (settings.headers)
      return { cause: 'refused the API key or a header', fix: `Check model.headers, and ${where}.` };
    return endpoint.apiKey
      ? { cause: 'refused the API key', fix: `Check ${where}, and that the key may use ${settings.name}.` }
      : { cause: 'needs an API key', fix: `Set ${where}.` };
  }
  if (WRONG_REGION.test(causeText)) {
    return { cause: 'does not serve this account in this region', fix: 'Turn on billing, or name another server.' };
  }
  if (settings.api === 'chat' && needsResponses(error)) {
    const fix = settings.isAgentsApi
      ? 'Have the agent use that API in place of Chat Completions, or choose another model.'
      : 'Set model.api to responses.';
    return { cause: `serves ${settings.name} only through the Responses API`, fix };
  }
  if (NO_TOOLS.some((pattern) => pattern.test(causeText))) {
    const fix = 'Set model.name to a model that can, or start the server with tool calling on.';
    return { cause: `cannot call tools with ${settings.name}`, fix };
  }
  if (UNKNOWN_MODEL.some((pattern) => pattern.test(causeText))) {
    return { cause: `does not know the model ${settings.name}`, fix: 'Set model.name to a model that it serves.' };
  }
  const isWrongPage = isWebPage && status < 500 && status !== 413;
  if (status === 404 || status === 405 || isWrongPage || WRONG_PATH.test(causeText)) {
    const version = settings.api === 'gemini' ? '/v1beta' : '/v1';
    if (settings.isAgentsApi) {
      if (UNKNOWN_ITEM.test(causeText)) return undefined;
      const fix = `Set model.base_url, which usually ends in ${version}, to a server that has it, or choose another agent.`;
      return { cause: `does not serve the ${API_NAMES[settings.api]} API, which this agent needs`, fix };
    }
    const fix = `Check model.base_url, which usually ends in ${version}, then model.api and model.name.`;
    return { cause: `does not serve the ${settings.api} API there`, fix };
  }
  return undefined;
}
