import { InfrastructureError, InputError } from '../../support/errors.js';
import { redact } from '../../support/secrets.js';
import { ModelError, type ModelSettings } from '../model.js';
import { PROTOCOLS } from '../protocols/registry.js';
import { keySources, type ModelEndpoint } from '../transport/endpoint.js';
import { type AttemptError, ServerError } from '../transport/errors.js';

const OPTIONAL_SETTINGS = [
  { key: 'reasoningEffort', configKey: 'model.reasoning_effort', cause: 'about_effort' },
  { key: 'temperature', configKey: 'model.temperature', cause: 'about_temperature' },
  { key: 'maxOutputTokens', configKey: 'model.max_output_tokens', cause: 'about_output_limit' },
] as const;

/** A 402 gets this far only while credit is held for other calls. Google cancels a call with 499. */
const RETRYABLE_STATUSES = [402, 408, 409, 429, 499];
const MAX_QUOTE_LENGTH = 400;

/** One line on what went wrong, safe to show. */
export function describeAttemptError(error: AttemptError, endpoint: ModelEndpoint): string {
  // Redacted before it is shortened, or the cut could leave half a key.
  const line = redact(error.message, endpoint.secrets).replace(/\s+/g, ' ').trim().replace(/\.$/, '');
  const quote = line.length > MAX_QUOTE_LENGTH ? `${line.slice(0, MAX_QUOTE_LENGTH)}…` : line;
  return error instanceof ServerError ? `HTTP ${error.status}: ${quote}` : quote;
}

/** The error that ends the call, or undefined when another attempt may succeed. */
export function fatalErrorFor(
  error: AttemptError,
  settings: ModelSettings,
  endpoint: ModelEndpoint,
): Error | undefined {
  if (!(error instanceof ServerError)) return undefined;
  const { status, causes } = error;
  const message = (cause: string, fix = '') =>
    `The model server at ${endpoint.address} ${cause} (${describeAttemptError(error, endpoint)}). ${fix}`.trim();

  if (causes.has('out_of_money')) {
    const [cause, fix] = causes.has('budget_spent')
      ? ['has a budget for this key that is spent', 'Have it raised or wait for it to reset']
      : ['has no quota left for this account', 'Add credit to the account or set another model.api_key'];
    return new InfrastructureError(message(cause, `${fix}, then run the same command again.`));
  }
  if (causes.has('daily_quota_spent')) {
    const fix = 'Wait for it to reset or have it raised, then run the same command again.';
    return new InfrastructureError(message(`has a daily quota for ${settings.name} that is spent`, fix));
  }
  if (causes.has('content_filtered'))
    return new ModelError('refused', message('declined the content of the request'), status);
  const isRetryable = RETRYABLE_STATUSES.includes(status);
  const mistake = isRetryable ? undefined : findSetupMistake(error, settings, endpoint);
  if (mistake) return new InputError(message(mistake.cause, mistake.fix));
  if (causes.has('prompt_too_long')) {
    return new ModelError('context_length', message(`found the request too long for ${settings.name}`), status);
  }
  if (isRetryable || status >= 500) return undefined;
  const blamed = OPTIONAL_SETTINGS.find(({ key, cause }) => settings[key] !== undefined && causes.has(cause));
  if (blamed) {
    const cause = `does not accept ${blamed.configKey}: ${settings[blamed.key]} for ${settings.name}`;
    return new InputError(message(cause, 'Change or remove that setting.'));
  }
  // This API requires a limit, so one is sent even when none is set.
  if (settings.api === 'anthropic' && causes.has('about_output_limit')) {
    return new InputError(message(`needs a lower output limit for ${settings.name}`, 'Set model.max_output_tokens.'));
  }
  return new ModelError('rejected', message('rejected the request'), status);
}

/** Causes that no request to this server and model can get past. */
function findSetupMistake(error: ServerError, settings: ModelSettings, endpoint: ModelEndpoint) {
  const { causes } = error;
  if (causes.has('bad_key')) {
    const where = keySources(endpoint.address);
    if (settings.headers)
      return { cause: 'refused the API key or a header', fix: `Check model.headers, and ${where}.` };
    return endpoint.apiKey
      ? { cause: 'refused the API key', fix: `Check ${where}, and that the key may use ${settings.name}.` }
      : { cause: 'needs an API key', fix: `Set ${where}.` };
  }
  if (causes.has('wrong_region')) {
    return { cause: 'does not serve this account in this region', fix: 'Turn on billing, or name another server.' };
  }
  if (settings.api === 'chat' && causes.has('needs_responses_api')) {
    const fix = settings.isAgentsApi
      ? 'Have the agent use that API in place of Chat Completions, or choose another model.'
      : 'Set model.api to responses.';
    return { cause: `serves ${settings.name} only through the Responses API`, fix };
  }
  if (causes.has('no_tools')) {
    const fix = 'Set model.name to a model that can, or start the server with tool calling on.';
    return { cause: `cannot call tools with ${settings.name}`, fix };
  }
  if (causes.has('unknown_model')) {
    return { cause: `does not know the model ${settings.name}`, fix: 'Set model.name to a model that it serves.' };
  }
  if (causes.has('wrong_path')) {
    const version = settings.api === 'gemini' ? '/v1beta' : '/v1';
    if (settings.isAgentsApi) {
      if (causes.has('unknown_item')) return undefined;
      const fix = `Set model.base_url, which usually ends in ${version}, to a server that has it, or choose another agent.`;
      return { cause: `does not serve the ${PROTOCOLS[settings.api].title} API, which this agent needs`, fix };
    }
    const fix = `Check model.base_url, which usually ends in ${version}, then model.api and model.name.`;
    return { cause: `does not serve the ${settings.api} API there`, fix };
  }
  return undefined;
}
