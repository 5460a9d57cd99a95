import { setTimeout as sleep } from 'node:timers/promises';
import { Agent, EnvHttpProxyAgent, request } from 'undici';
import type { NotifyConfig } from '../config/schema/schema.js';
import { endpointOf } from '../model/transport/endpoint.js';
import { messageOf } from '../support/errors.js';
import { redact, secretsAmong } from '../support/secrets.js';
import { oneLine, printable } from '../support/text/text.js';
import type { Warn } from '../support/warning.js';
import { formatFor, type RunNotification, type WebhookFormat } from './formats.js';

const TIMEOUT_MS = 10_000;
/** A message waits this long for the one before it, so that they arrive in order unless the server is slow. */
const ORDER_WAIT_MS = 1000;
const MAX_REPLY_BYTES = 2 ** 20;

interface WebhookOptions {
  secrets: readonly string[];
  warn: Warn;
  timeoutMs?: number;
}

/** Posts messages in the background. Only the first that fails gives a warning, and later ones are still tried. */
export class Webhook {
  readonly #url: URL;
  readonly #format: WebhookFormat;
  #latest: Promise<unknown> = Promise.resolve();
  #hasWarned = false;

  constructor(
    { webhook, format }: NotifyConfig & { webhook: string },
    private readonly options: WebhookOptions,
  ) {
    this.#url = new URL(webhook);
    this.#format = formatFor(this.#url, format);
  }

  post(message: RunNotification | Promise<RunNotification>): void {
    const turn = Promise.race([this.#latest, sleep(ORDER_WAIT_MS, undefined, { ref: false })]);
    const sending = Promise.all([message, turn]).then(([ready]) => this.#send(ready));
    this.#latest = Promise.all([this.#latest, sending.catch((error) => this.#warn(error))]);
  }

  /** Until each message has been delivered or given up. */
  async settled(): Promise<void> {
    await this.#latest;
  }

  async #send(message: RunNotification): Promise<void> {
    const { secrets, timeoutMs = TIMEOUT_MS } = this.options;
    const { isLoopback, basicToken } = endpointOf({ baseUrl: this.#url.href });
    // Masked before a line is shortened, or the cut could leave half a key.
    const masked: RunNotification = JSON.parse(JSON.stringify(message), (_key, value) =>
      typeof value === 'string' ? printable(redact(value, secrets)) : value,
    );
    const options = { maxResponseSize: MAX_REPLY_BYTES, connectTimeout: timeoutMs };
    const dispatcher = isLoopback ? new Agent(options) : new EnvHttpProxyAgent(options);
    const signal = AbortSignal.timeout(timeoutMs);
    try {
      const { statusCode, body } = await request(this.#url, {
        method: 'POST',
        headers: { 'content-type': 'application/json', authorization: basicToken && `Basic ${basicToken}` },
        body: JSON.stringify(this.#format.payload(masked)),
        dispatcher,
        signal,
      });
      const fault = this.#faultIn(statusCode, await body.text());
      if (fault) throw new Error(fault);
    } catch (error) {
      throw signal.aborted ? new Error(`it did not answer in ${timeoutMs / 1000} s`) : error;
    } finally {
      await dispatcher.destroy();
    }
  }

  #faultIn(status: number, reply: string): string | undefined {
    if (status < 300) return this.#format.problemInReply?.(reply);
    if (status < 400) return `it answered with a redirect (HTTP ${status}), which is not followed`;
    // Slack names the cause in a word. A longer reply may be an error page that quotes the path.
    return `it answered HTTP ${status}${/^\w{1,40}$/.test(reply) ? ` (${reply})` : ''}`;
  }

  #warn(error: unknown): void {
    if (this.#hasWarned) return;
    this.#hasWarned = true;
    const { href, pathname, search, hostname, username, password } = this.#url;
    const parts = [href, ...`${pathname}${search}`.split(/[/?&=]/), hostname, username, password];
    // Node gives no message when every address of a host refuses.
    const cause = redact(messageOf(error) || String((error as NodeJS.ErrnoException).code), secretsAmong(parts));
    this.options.warn({
      code: 'webhook_failed',
      message:
        `A message did not reach notify.webhook: ${oneLine(cause, 200)}. Check its URL and notify.format. ` +
        'The run is not affected, and later failures are not reported.',
    });
  }
}
