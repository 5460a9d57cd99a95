// Servers report one cause under many statuses, so only an error's words tell the causes apart.
// Those words are read here, once, and the rest of src/model goes by the codes.

/** What a server said in an error. */
interface ErrorReport {
  status: number;
  causeText: string;
  isWebPage: boolean;
  headers?: Headers;
}

const NO_CREDIT = [
  /insufficient[_ ](user_)?(quota|balance|credits|funds)|credit balance is too low|billing_hard_limit/i,
  /reached your .{0,30}usage limits|usage[_ ]limit[_ ](exceeded|reached)|key limit exceeded/i,
  /exceeded_current_quota|token_quota_failed|quota_for_entity_exceeded|used all available credits/i,
  /(exceeded|reached|hit) .{0,30}spend(ing)? (limit|cap)|spend(ing)?[_ ](limit|cap).{0,30}(exceeded|reached)/i,
  /prepayment credits are depleted|quota exceeded for metric\S* \S+ limit: 0(?![\d.])/i,
];
/** The id of one of Google's quotas. Its errors ask for a wait of seconds even when the quota is a day's. */
const DAILY_QUOTA = /[a-z]PerDay/;
const SPENT_BUDGET = [
  /budget[_ ]?(limit[_ ])?((of|for) (\S+ ){1,3})?(has been |is |was )?(exceeded|reached|exhausted|spent)/i,
  /(exceeded|crossed|exhausted|reached|over)[_ ]?(\w+ ){0,3}budget\b|openrouter_\w+_budget/i,
];
const OTHER_BUDGET = /(thinking|reasoning|context|time|retry)([_ .]tokens?)?[_ .]budget/i;
/** It may be one request's, unless the message says whose it is or how long it lasts. */
const TOKEN_BUDGET = /token[_ .]budget/i;
const OWNER_OR_PERIOD =
  /(?<![a-z])(key|team|user|org(ani[sz]ation)?|account|project|workspace|tenant|customer|daily|today|(hour|day|week|month|year)(ly)?|period)(?![a-z]|_id)/i;
const BRIEF_PERIOD = /per[ _-](second|min)/i;
/** OpenRouter sets credit aside for the calls under way, and frees it as they end. */
const CREDIT_HELD = /in[_-]flight[_ ](budget_exhausted|requests)/i;

const CONTENT_FILTERED = [
  /content_filter\b|content_?policy_?violation|ResponsibleAIPolicyViolation|\b(bio|cyber)_policy\b/i,
  // OpenRouter uses this code for a malformed request.
  /invalid_prompt\b.*(invalid prompt|flagged|policy|safety)/is,
  /(prompt|input|content|request) (was|has been) flagged|flagged_input|requires moderation|moderation_blocked/i,
  /content (management|filtering) policy|content violates|violated guardrail|PROHIBITED_CONTENT/i,
  /data_?inspection_?failed|content exists risk|considered high risk|unsafe or sensitive content/i,
];

const PROMPT_TOO_LONG = [
  /context_?(length|window)_?exceeded|exceed_context_size|max_prompt_tokens_exceeded|string_above_max_length/i,
  /max(imum)? (allowed )?(context|prompt|model|input|sequence) (length|tokens)/i,
  /(exceed|longer than|greater than|larger than|too (long|large) for).{0,60}context[ _](length|window|size|limit)/i,
  /context[ _](length|window|size|limit).{0,40}(exceed|overflow|of only|is only)|configured context size/i,
  /(prompt|input|conversation|context|messages?)( tokens| length)? (is |are )?too (long|large)/i,
  /reduce the length of the (messages|prompt)|range of input length|exceeded model token limit/i,
  /\b(prompt|input|messages?|total)[ _](length|tokens?|token count)\b.{0,60}exceed/i,
  /\b(prompt|input) exceeds (the )?(max|limit|model)|too many (input |prompt )?tokens(?!, please wait)/i,
  /`inputs` (must have less than|tokens \+)|(prompt|输入|上下文).{0,12}(超长|过长|超[过出])/i,
];
const RATE_LIMIT = /rate[ _]?limit|per (second|min|hour|day)|throttl/i;
/** More than the account's tokens for a whole minute, so that no wait makes room for it. */
const OVER_RATE_LIMIT = /request[ _]too[ _]large/i;

/** OpenAI's newest models call tools, or reason while they do, only in the Responses API. */
const NEEDS_RESPONSES =
  /(use|only (supported|available) (in|on|with|via|through)) (the )?\W?(\/?v1\/responses|responses (api|endpoint))|unsupported_api_for_model/i;

const BAD_KEY = /invalid[_ ]api[_ ]key|incorrect api key|api key (not valid|expired)|pass a valid api key/i;
const WRONG_REGION = /location is not supported for the API|free tier is not available in your country/i;
const UNKNOWN_MODEL = [
  /model_not_found|DeploymentNotFound|not_found_error +model:/i,
  /(unknown|invalid|no such|not a valid) model\b/i,
  /\bmodels?\b\S*( \S+)? (is |was )?(not found|(does )?not exist)/i,
];
const WRONG_PATH = /unexpected endpoint/i;
const UNKNOWN_ITEM = /\b(item|response|file) with id\b/i;
const NO_TOOLS = [
  /(not|n't) support (tools|tool (use|call)|function)|support tool use/i,
  /(tools?|tool (use|calling)|function calling)\W* (is |are )?not (supported|enabled)/i,
  /enable-auto-tool-choice|tools param requires/i,
];

const OUTPUT_LIMIT = /max_?(completion_|output_?|new_)?tokens/i;
/** What a server says when it does not take the effort that it was sent. */
export const EFFORT_REFUSAL =
  /reasoning[._ ]?effort|output_config|effort (parameter|level)|thinking\.type|budget_tokens|thinking[_ ]?(level|budget).{0,30}(not supported|invalid|out of range)|thinking is not (supported|enabled)|support (thinking|reasoning)|parameter\W+reasoning\b|unsupported value\W+(none|minimal|low|medium|high|xhigh)\b/i;

const mentions =
  (...patterns: RegExp[]) =>
  (error: ErrorReport) =>
    matchesAny(patterns, error);

const CAUSES = {
  out_of_money: isOutOfMoney,
  budget_spent: isBudgetSpent,
  daily_quota_spent: isDailyQuotaSpent,
  content_filtered: isContentFiltered,
  prompt_too_long: isPromptTooLong,
  bad_key: (error) => error.status === 401 || error.status === 403 || BAD_KEY.test(error.causeText),
  bad_key_in_vendor_header: mentions(/invalid x-(goog-)?api-key/i),
  about_authorization: mentions(/authorization|bearer/i),
  wrong_region: mentions(WRONG_REGION),
  needs_responses_api: mentions(NEEDS_RESPONSES),
  no_tools: mentions(...NO_TOOLS),
  unknown_model: mentions(...UNKNOWN_MODEL),
  wrong_path: isWrongPath,
  unknown_item: mentions(UNKNOWN_ITEM),
  about_effort: mentions(EFFORT_REFUSAL),
  about_temperature: mentions(/temperature/i),
  about_output_limit: mentions(OUTPUT_LIMIT),
} satisfies Record<string, (error: ErrorReport) => boolean>;

export type ServerErrorCause = keyof typeof CAUSES;

/** An error may fit several causes. Which of them counts depends on the model's settings. */
export function causesOf(error: ErrorReport): Set<ServerErrorCause> {
  return new Set((Object.keys(CAUSES) as ServerErrorCause[]).filter((cause) => CAUSES[cause](error)));
}

const matchesAny = (patterns: RegExp[], { causeText }: ErrorReport) =>
  patterns.some((pattern) => pattern.test(causeText));

/** A 402 that passes, like a rate limit. */
function isCreditHeld({ status, causeText, headers }: ErrorReport): boolean {
  return (
    CREDIT_HELD.test(causeText) ||
    (status === 402 && Boolean(headers?.has('retry-after')) && !/budget/i.test(causeText))
  );
}

function isBudgetSpent(error: ErrorReport): boolean {
  const { causeText } = error;
  if (/\bbudget_exceeded\b/.test(causeText)) return true;
  if (!matchesAny(SPENT_BUDGET, error) || OTHER_BUDGET.test(causeText) || isCreditHeld(error)) return false;
  return !TOKEN_BUDGET.test(causeText) || (OWNER_OR_PERIOD.test(causeText) && !BRIEF_PERIOD.test(causeText));
}

function isDailyQuotaSpent(error: ErrorReport): boolean {
  return error.status === 429 && DAILY_QUOTA.test(error.causeText) && !isOutOfMoney(error);
}

function isOutOfMoney(error: ErrorReport): boolean {
  if (CREDIT_HELD.test(error.causeText)) return false;
  return isBudgetSpent(error) || matchesAny(NO_CREDIT, error) || (error.status === 402 && !isCreditHeld(error));
}

/** A content filter or the model declined this one request. */
function isContentFiltered(error: ErrorReport): boolean {
  return error.status !== 401 && error.status !== 429 && matchesAny(CONTENT_FILTERED, error);
}

function isPromptTooLong(error: ErrorReport): boolean {
  const { status, causeText } = error;
  if (status === 413 || OVER_RATE_LIMIT.test(causeText)) return true;
  if (status === 429) return /context_length_exceeded|maximum context length/i.test(causeText);
  return !RATE_LIMIT.test(causeText) && matchesAny(PROMPT_TOO_LONG, error);
}

function isWrongPath({ status, causeText, isWebPage }: ErrorReport): boolean {
  const isWrongPage = isWebPage && status < 500 && status !== 413;
  return status === 404 || status === 405 || isWrongPage || WRONG_PATH.test(causeText);
}
