import { deserializeMessage, serializeMessage } from '@modelcontextprotocol/sdk/shared/stdio.js';
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import type { JSONRPCMessage } from '@modelcontextprotocol/sdk/types.js';
import type { McpServer } from '../../harness/load/registration.js';
import type { SpawnedProgram } from '../../sandbox/sandbox.js';
import { redact } from '../../support/secrets.js';
import { count, printable } from '../../support/text/text.js';
import type { AgentMachine } from '../machine.js';
import { serverLaunchCommand } from './launch.js';

/** What a server may write between one request and the next. Reading it takes the thread of every trial. */
const MAX_MEGABYTES = 32;
const MAX_LINES = 50_000;
const SHOWN_STDERR_CHARS = 2_000;

/** MCP's stdio transport, to a server that runs in the sandbox. Nothing that it passes on holds a key. */
export class SandboxTransport implements Transport {
  onclose?: () => void;
  onmessage?: (message: JSONRPCMessage) => void;
  /** What became of a server that was not closed by choice, or the error that says that its sandbox is gone. */
  end?: string | Error;
  #isOver = false;
  #program?: SpawnedProgram;
  #line: Buffer[] = [];
  #lineBytes = 0;
  #sinceRequest = { bytes: 0, lines: 0 };

  constructor(
    private readonly server: McpServer,
    private readonly machine: AgentMachine,
  ) {}

  async start(): Promise<void> {
    const { sandbox, user } = this.machine;
    const { command, env } = serverLaunchCommand(this.server, sandbox.paths.harness);
    // Only bash's `exec` has options, or takes `--`.
    this.#program = await sandbox.spawn(`exec \${BASH:+--} ${command}`, {
      user,
      env: { ...env, AHE_WORKSPACE: sandbox.paths.harness },
      onOutput: (bytes) => this.#read(bytes),
    });
    this.#program.exitCode.then(
      (code) => this.#finish(`exited with code ${code}`),
      (error) => this.#finish(error),
    );
    // A server may have been stopped for its output before there was a program to close.
    if (this.#isOver) await this.#program.close();
  }

  async send(message: JSONRPCMessage): Promise<void> {
    if ('method' in message && 'id' in message) this.#sinceRequest = { bytes: this.#lineBytes, lines: 0 };
    const stdin = this.#program?.stdin;
    if (stdin && stdin.writableLength > MAX_MEGABYTES * 2 ** 20) this.#finish('was stopped for not reading its input');
    else stdin?.write(serializeMessage(message));
  }

  async close(): Promise<void> {
    this.#finish();
    await this.#program?.close();
  }

  stderrTail(): string {
    const stderr = redact(printable(this.#program?.stderr() ?? ''), this.machine.secrets);
    return stderr.trim().slice(-SHOWN_STDERR_CHARS).toWellFormed();
  }

  #finish(end?: string | Error): void {
    if (this.#isOver) return;
    this.#isOver = true;
    this.end = end;
    this.#line = [];
    void this.#program?.close();
    this.onclose?.();
  }

  /** The SDK's own reader copies all that it holds for each chunk, and cannot mask a message. */
  #read(bytes: Buffer): void {
    this.#sinceRequest.bytes += bytes.length;
    for (let rest = bytes; rest.length > 0 && !this.#isOver; ) {
      const { bytes: written, lines } = this.#sinceRequest;
      if (written > MAX_MEGABYTES * 2 ** 20 || lines >= MAX_LINES) {
        this.#finish(`was stopped for writing over ${MAX_MEGABYTES} MB or ${count(MAX_LINES, 'line')} to stdout`);
        return;
      }
      const length = rest.indexOf('\n') + 1;
      const piece = length > 0 ? rest.subarray(0, length) : rest;
      this.#line.push(piece);
      this.#lineBytes += piece.length;
      rest = rest.subarray(piece.length);
      if (length > 0) this.#takeLine();
    }
  }

  #takeLine(): void {
    const line = Buffer.concat(this.#line).toString();
    this.#line = [];
    this.#lineBytes = 0;
    this.#sinceRequest.lines += 1;
    const message = messageIn(line, this.machine.secrets);
    if (message) this.onmessage?.(message);
  }
}

/** Servers do print other things, such as a banner. */
function messageIn(line: string, secrets: readonly string[]): JSONRPCMessage | undefined {
  if (!line.includes('"jsonrpc"')) return undefined;
  try {
    // Written out again first, since JSON has many spellings of a key.
    const spelled = secrets.map((secret) => JSON.stringify(secret).slice(1, -1));
    return deserializeMessage(redact(JSON.stringify(JSON.parse(line)), spelled));
  } catch {
    return undefined;
  }
}
