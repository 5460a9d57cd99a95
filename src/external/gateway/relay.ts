import { createServer, type ServerHttp2Session, type ServerHttp2Stream } from 'node:http2';
import { Duplex } from 'node:stream';
import { type Sandbox, SandboxError, type SpawnedProgram } from '../../sandbox/sandbox.js';
import { bareExecScript } from '../../sandbox/shell/scripts.js';
import { ANSWER_TIMEOUT_MS } from '../../sandbox/shell/shell.js';
import { deferred, finishesWithin, unlessAborted } from '../../support/async/waiting.js';
import { messageOf } from '../../support/errors.js';
import { oneLine, shellQuote } from '../../support/text/text.js';
import { relayProgram } from './relay-program.js';

const WINDOW_BYTES = 2 ** 20;
/** Further connections wait in the sandbox until one of these ends. */
const MAX_CONNECTIONS = 256;
/** Flow control keeps a working relay far below this. */
const MAX_UNREAD_BYTES = 8 * WINDOW_BYTES;

export interface Relay {
  /** On the sandbox's 127.0.0.1. */
  port: number;
  /** Rejects with `SandboxError` if the relay ends before `close()`. */
  lost: Promise<never>;
  /** Ends every connection, and waits until nothing listens. Safe to call twice, and on a dead sandbox. */
  close(): Promise<void>;
}

/**
 * Listens inside a sandbox that has a bundle, and hands each connection to `accept`. All of them travel over the streams
 * of one program, so the sandbox needs no route to the host. `signal` covers only the opening. By default the
 * port is any that is free.
 */
export async function openRelay(
  sandbox: Sandbox,
  accept: (connection: Duplex) => void,
  signal: AbortSignal,
  port = 0,
): Promise<Relay> {
  const { bundle } = sandbox.paths;
  if (!bundle) throw new Error('A relay needs a sandbox that was started with a bundle.');
  signal.throwIfAborted();
  const end = new HostEnd(accept);
  // Only BASH_ENV acts before the environment is emptied.
  const command = bareExecScript(`${shellQuote(bundle.node)} -e ${shellQuote(`(${relayProgram})(${port})`)}`);
  const program = await sandbox.spawn(command, {
    user: 'root',
    cwd: '/',
    env: { BASH_ENV: '' },
    onOutput: (bytes) => end.receive(bytes),
  });
  end.attach(program);
  try {
    const listening = unlessAborted(Promise.race([end.port.promise, end.lost]), signal);
    if (!(await finishesWithin(listening, ANSWER_TIMEOUT_MS))) throw relayFailure('it did not begin to listen');
    return { port: await listening, lost: end.lost, close: () => end.close() };
  } catch (error) {
    await end.close();
    throw error;
  }
}

function relayFailure(cause: string): SandboxError {
  return new SandboxError(`The relay that carries model requests out of the sandbox failed: ${cause}.`);
}

/**
 * node:http must not write to the stream itself. It sends batches of text that end in an empty piece, and node:http2
 * frees such a batch before it has been sent.
 */
function asConnection(stream: ServerHttp2Stream): Duplex {
  const connection = new Duplex({
    read: () => stream.resume(),
    write: (bytes: Buffer, _encoding, done) => (bytes.length > 0 ? stream.write(bytes, done) : done()),
    final: (done) => stream.end(() => done()),
    destroy: (error, done) => {
      stream.destroy();
      done(error);
    },
  });
  stream.on('data', (bytes) => connection.push(bytes) || stream.pause()).on('end', () => connection.push(null));
  // After an orderly end, what has arrived can still be read.
  stream.on('close', () => (stream.readableEnded && connection.writableEnded) || connection.destroy());
  return connection.on('error', () => {});
}

/** An HTTP/2 server for one relay program. Whatever runs in the sandbox can write in that program's name. */
class HostEnd {
  readonly port = deferred<number>();
  readonly #failure = deferred<SandboxError>();
  readonly lost = this.#failure.promise.then((failure) => Promise.reject(failure));
  readonly #wire = new Duplex({
    read: () => {},
    write: (bytes, _encoding, done) => this.#program?.stdin.write(bytes, () => done()),
  });
  #program?: SpawnedProgram;
  #session?: ServerHttp2Session;
  #partialLine = '';
  #ended = false;

  constructor(private readonly accept: (connection: Duplex) => void) {
    this.lost.catch(() => {});
  }

  attach(program: SpawnedProgram): void {
    this.#program = program;
    program.exitCode.then(
      (code) => this.#fail(oneLine(program.stderr(), 300) || `it ended with code ${code}`),
      (error) => this.#fail(messageOf(error).replace(/\.$/, '')),
    );
    if (!this.#ended) this.#serve();
  }

  receive(bytes: Buffer): void {
    if (this.#ended) return;
    const lines = bytes.toString('latin1').split('\n');
    lines[0] = this.#partialLine + lines[0];
    this.#partialLine = lines.pop() ?? '';
    if (this.#partialLine.length + this.#wire.readableLength > MAX_UNREAD_BYTES) {
      this.#fail('it sent more than was asked for');
    } else if (lines.some((line) => /[^A-Za-z\d+/=]/.test(line))) {
      this.#fail('its output is garbled');
    } else if (lines.length > 0) {
      this.#wire.push(Buffer.concat(lines.map((line) => Buffer.from(line, 'base64'))));
    }
  }

  async close(): Promise<void> {
    this.#ended = true;
    this.#session?.destroy();
    this.#wire.destroy();
    await this.#program?.close();
  }

  #serve(): void {
    const server = createServer({
      settings: { maxConcurrentStreams: MAX_CONNECTIONS, initialWindowSize: WINDOW_BYTES / 4 },
      // In MB. Replies that wait to be read count, and past this limit new connections are refused.
      maxSessionMemory: 256,
    });
    server.on('session', (session) => {
      this.#session = session;
      session.on('connect', () => session.destroyed || session.setLocalWindowSize(WINDOW_BYTES));
      session.on('close', () => this.#fail('it broke off'));
    });
    server.on('sessionError', (error) => this.#fail(`its output is garbled (${error.message})`));
    server.on('stream', (stream, headers) => {
      // A broken stream also closes, which is all that its user needs to know.
      stream.on('error', () => {});
      if (stream.closed || stream.destroyed) return;
      try {
        stream.respond();
        if (headers[':method'] === 'CONNECT') return this.accept(asConnection(stream));
        stream.end();
        const port = Number(headers.port);
        if (Number.isInteger(port) && port > 0 && port < 2 ** 16) this.port.resolve(port);
      } catch (error) {
        this.#fail(messageOf(error));
      }
    });
    server.emit('connection', this.#wire);
  }

  #fail(cause: string): void {
    if (this.#ended) return;
    this.#ended = true;
    this.#failure.resolve(relayFailure(cause));
    // Not from inside one of the session's own callbacks.
    setImmediate(() => void this.close());
  }
}
