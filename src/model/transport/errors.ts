import { asObject, asObjects, type JsonObject, stringOrEmpty } from '../../support/formats/lenient-json.js';
import { isRecord } from '../../support/formats/schema.js';
import { causesOf, type ServerErrorCause } from './causes.js';

/** Why one attempt failed. It may quote the server, so it is redacted before it leaves this layer. */
export class AttemptError extends Error {}

/** No usable reply arrived: the connection failed, or the stream stalled, broke off or was garbled. */
export class ConnectionError extends AttemptError {
  constructor(
    message: string,
    /** False when the request cannot have reached the server. */
    readonly wasSent = true,
  ) {
    super(message);
  }
}

/** The server answered with an error, in the HTTP status or inside a reply. */
export class ServerError extends AttemptError {
  /** The HTTP status, or the one that an error inside an HTTP 200 stands for. */
  readonly status: number;
  readonly causes: Set<ServerErrorCause>;
  /** The error's code, type, parameter and message, which a protocol's workarounds match. */
  readonly causeText: string;
  /** With `retry-after` set, if the server asked for a wait in the error itself. */
  readonly headers?: Headers;

  constructor(
    readonly body: unknown,
    readonly httpStatus?: number,
    headers?: Headers,
  ) {
    const error = errorObjectOf(body);
    const message = errorMessageOf(error);
    const isWebPage = looksLikeWebPage(message);
    super(isWebPage ? 'a web page' : message);
    const labels = labelsOf(error).map(stringOrEmpty).join(' ');
    this.status = httpStatus ?? impliedStatus(error, labels);
    this.headers = withRetryDelay(headers, error);
    // Some errors go on to quote the request or the model's output, whose words say nothing of the cause.
    this.causeText = `${labels} ${this.message.split(/['"]input['"]: |failed to parse input/i)[0]}`;
    this.causes = causesOf({ status: this.status, causeText: this.causeText, headers: this.headers, isWebPage });
  }
}

/** The server ended an empty reply with a finish reason that says its window is full. */
export class WindowFullError extends ServerError {
  override readonly causes = new Set<ServerErrorCause>(['prompt_too_long']);

  constructor() {
    super({ status: 400, code: 'context_length_exceeded', message: 'the prompt left no room for a reply' });
  }
}

export function looksLikeWebPage(text: string): boolean {
  return /^\s*<(!doctype|!--|html|head|body|h1)/i.test(text);
}

export function reportsError(event: JsonObject): boolean {
  const hasError = isRecord(event.error) ? Object.values(event.error).some(Boolean) : Boolean(event.error);
  return hasError || event.type === 'error' || event.object === 'error';
}

/** OpenAI nests the error, vLLM may not, Ollama gives a string, and Gemini wraps it in a list. */
function errorObjectOf(body: unknown): JsonObject {
  if (Array.isArray(body)) return errorObjectOf(body[0]);
  if (!isRecord(body)) return { message: body };
  return isRecord(body.error) ? body.error : body;
}

/** OpenRouter names the cause in `metadata`, Azure in `innererror`, and Google in `details`. */
function labelsOf({ code, type, param, metadata, innererror, details }: JsonObject): unknown[] {
  const { error_type, reason, limit_source, flagged_input } = asObject(metadata);
  const further = [error_type, reason, limit_source, flagged_input && 'flagged_input', asObject(innererror).code];
  const quotas = asObjects(details).flatMap(({ violations }) => asObjects(violations).map(({ quotaId }) => quotaId));
  const reasons = asObjects(details).map((detail) => detail.reason);
  return [code, type, param, ...[...further, ...reasons, ...quotas].filter(Boolean)];
}

/** Google gives the wait as a duration, such as `34.5s`. */
function withRetryDelay(headers: Headers | undefined, { details }: JsonObject): Headers | undefined {
  const delays = asObjects(details).map(({ retryDelay }) => /^([\d.]+)s$/.exec(stringOrEmpty(retryDelay))?.[1]);
  // It rounds down to whole seconds, so that zero says nothing.
  const seconds = delays.find((delay) => Number(delay) > 0);
  if (!seconds || headers?.has('retry-after')) return headers;
  return new Headers([...(headers ?? []), ['retry-after', seconds]]);
}

function errorMessageOf(error: JsonObject): string {
  const fieldAt = (loc: unknown) => [loc].flat().filter((key) => typeof key !== 'object');
  const invalidFields = asObjects(error.detail).map(
    ({ loc, msg }) => `${fieldAt(loc).join('.')}: ${stringOrEmpty(msg)}`,
  );
  const message = [error.message, error.error, error.detail, invalidFields.join('; ')].map(stringOrEmpty).find(Boolean);
  // OpenRouter keeps the upstream provider's own words here.
  const upstream = stringOrEmpty(asObject(error.metadata).raw);
  if (message) return upstream ? `${message}: ${upstream}` : message;
  return Object.values(error).some(Boolean) ? JSON.stringify(error) : 'no details';
}

function impliedStatus(error: JsonObject, labels: string): number {
  const codes = [error.code, error.status, error.status_code].filter((code) => typeof code !== 'object');
  const stated = codes.map(Number).find((code) => code >= 400 && code < 600);
  if (stated) return stated;
  if (/api_key|authentication|permission/i.test(labels)) return 401;
  if (/billing_error/.test(labels)) return 402;
  if (/request_too_large/.test(labels)) return 413;
  if (/rate_limit/i.test(labels)) return 429;
  if (/overloaded_error/.test(labels)) return 529;
  if (/invalid|bad_?request|content_filter|policy|not_found/i.test(labels)) return 400;
  return 500;
}
