import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import type { RequestOptions } from '@modelcontextprotocol/sdk/shared/protocol.js';
import {
  CallToolResultSchema,
  ErrorCode,
  ListToolsResultSchema,
  McpError,
  type Tool,
} from '@modelcontextprotocol/sdk/types.js';
import type { McpServer } from '../../harness/load/registration.js';
import { SandboxError } from '../../sandbox/sandbox.js';
import { MAX_TIMER_MS } from '../../support/async/timers.js';
import { messageOf } from '../../support/errors.js';
import { oneLine } from '../../support/text/text.js';
import { aheVersion } from '../../support/version.js';
import type { ToolResult } from '../api.js';
import { AgentStop } from '../loop/ending.js';
import type { AgentMachine } from '../machine.js';
import { toToolResult } from './results.js';
import { SandboxTransport } from './transport.js';

const DEFAULT_TIMEOUT_SEC = 120;
/** A short `timeout_sec` is meant for calls, and should not crash a trial on a busy machine. */
const SHORTEST_START_SEC = 60;
const MAX_PAGES = 100;
const MAX_LISTED_MEGABYTES = 4;

/** A request failed, through no fault of the sandbox. The message is for the model. */
class McpRequestError extends Error {}

/**
 * One server, from its start to its end. It uses `request`, as the SDK's `listTools` and `callTool` would compile
 * and run the server's output schemas, whose regexes could hang ahe.
 */
export class McpConnection {
  readonly #client = new Client({ name: 'ahe', version: aheVersion() });
  readonly #transport: SandboxTransport;
  readonly #timeoutSec: number;

  constructor(
    readonly server: McpServer,
    machine: AgentMachine,
  ) {
    this.#transport = new SandboxTransport(server, machine);
    this.#timeoutSec = server.timeout_sec ?? DEFAULT_TIMEOUT_SEC;
  }

  get instructions(): string | undefined {
    return this.#client.getInstructions()?.trim() || undefined;
  }

  /** Starts the server and lists its tools. */
  async open(signal: AbortSignal, seconds = Math.max(this.#timeoutSec, SHORTEST_START_SEC)): Promise<Tool[]> {
    try {
      await this.#ask('could not start', seconds, signal, (options) => this.#client.connect(this.#transport, options));
      if (!this.#client.getServerCapabilities()?.tools) return [];
      return await this.#ask('could not list its tools', seconds, signal, (options) => this.#list(options));
    } catch (error) {
      throw error instanceof McpRequestError ? new AgentStop('harness_crash', error.message) : error;
    }
  }

  async call(name: string, args: Record<string, unknown>, signal: AbortSignal): Promise<ToolResult> {
    const request = { method: 'tools/call', params: { name, arguments: args } } as const;
    try {
      return toToolResult(
        await this.#ask(`could not run ${name}`, this.#timeoutSec, signal, (options) =>
          this.#client.request(request, CallToolResultSchema, options),
        ),
      );
    } catch (error) {
      if (error instanceof McpRequestError) return { content: error.message, isError: true };
      throw error;
    }
  }

  close(): Promise<void> {
    return this.#transport.close();
  }

  async #list({ timeout, signal }: RequestOptions): Promise<Tool[]> {
    const deadline = performance.now() + (timeout ?? 0);
    let tools: Tool[] = [];
    let size = 0;
    let cursor: string | undefined;
    for (let pages = 0; pages < MAX_PAGES; pages += 1) {
      // A signal for each page, as the SDK leaves a listener on every one that it is given.
      const options = {
        timeout: Math.max(1, deadline - performance.now()),
        signal: signal && AbortSignal.any([signal]),
      };
      const page = await this.#client.request(
        { method: 'tools/list', params: { cursor } },
        ListToolsResultSchema,
        options,
      );
      size += JSON.stringify(page).length;
      if (size > MAX_LISTED_MEGABYTES * 2 ** 20) break;
      tools = tools.concat(page.tools);
      cursor = page.nextCursor;
      if (!cursor) return tools;
    }
    throw new Error(`the list has over ${MAX_PAGES} pages or ${MAX_LISTED_MEGABYTES} MB`);
  }

  async #ask<T>(
    failure: string,
    seconds: number,
    signal: AbortSignal,
    request: (options: RequestOptions) => Promise<T>,
  ): Promise<T> {
    signal.throwIfAborted();
    // The SDK would go on listening to `signal`, and cancel requests that have long been answered.
    const own = new AbortController();
    const cancel = () => own.abort('the agent has stopped');
    signal.addEventListener('abort', cancel);
    try {
      return await request({ signal: own.signal, timeout: Math.min(seconds * 1000, MAX_TIMER_MS) });
    } catch (error) {
      signal.throwIfAborted();
      const stderr = this.#transport.stderrTail();
      const message = `The MCP server ${this.server.name} ${failure}: ${this.#causeOf(error, seconds)}`;
      throw new McpRequestError(stderr ? `${message}\nIts stderr ends:\n${stderr}` : message);
    } finally {
      signal.removeEventListener('abort', cancel);
    }
  }

  #causeOf(error: unknown, seconds: number): string {
    const { end } = this.#transport;
    if (error instanceof SandboxError) throw error;
    if (end instanceof Error) throw end;
    if (end) return `it ${end}`;
    if (error instanceof McpError && error.code === ErrorCode.RequestTimeout) return `it timed out after ${seconds} s`;
    return oneLine(messageOf(error), 2_000);
  }
}
