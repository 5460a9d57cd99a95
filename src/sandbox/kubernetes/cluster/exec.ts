import type { EventEmitter } from 'node:events';
import { PassThrough, Writable } from 'node:stream';
import { SandboxError } from '../../sandbox.js';
import type { ShellChannel } from '../../shell/shell.js';
import type { Cluster } from './cluster.js';

/** The first version of the protocol that can end stdin and leave the outputs open. */
const PROTOCOL = 'v5.channel.k8s.io';
const STDIN = Buffer.of(0);
const END_OF_STDIN = Buffer.of(255, 0);
const MAX_MESSAGE_BYTES = 256 * 1024;
/** Load balancers drop a stream that is silent for a minute, and a model can think for longer. */
const PING_EVERY_MS = 20_000;

interface Socket extends EventEmitter {
  protocol: string;
  send(data: Buffer, done: (error?: Error) => void): void;
  ping(): void;
  terminate(): void;
}

/** Runs a program in a pod. `onBreak` is called if the connection ends before the program does. */
export async function openExec(
  cluster: Cluster,
  { pod, container }: { pod: string; container: string },
  command: string[],
  onBreak: () => void,
): Promise<ShellChannel> {
  const [stdout, stderr] = [new PassThrough(), new PassThrough()];
  let isExpected = false;
  let exitCode: number | undefined;
  const exec = new cluster.client.Exec(cluster.config);
  const socket: Socket = await cluster.call(
    'create pods/exec',
    // The library would send stdin with no regard for backpressure, so it is given one that stays empty.
    () =>
      exec.exec(
        cluster.namespace,
        pod,
        container,
        command,
        stdout,
        stderr,
        new PassThrough(),
        false,
        ({ status, reason, details }) => {
          const code = details?.causes?.find((cause) => cause.reason === 'ExitCode')?.message;
          exitCode = status === 'Success' ? 0 : code ? Number(code) : undefined;
          isExpected ||= status === 'Success' || reason === 'NonZeroExitCode';
        },
      ),
    3,
  );
  const pings = setInterval(() => socket.ping(), PING_EVERY_MS).unref();
  const send = (message: Buffer) =>
    new Promise<void>((resolve, reject) => socket.send(message, (error) => (error ? reject(error) : resolve())));
  const sendInput = async (bytes: Buffer) => {
    for (let start = 0; start < bytes.length; start += MAX_MESSAGE_BYTES) {
      await send(Buffer.concat([STDIN, bytes.subarray(start, start + MAX_MESSAGE_BYTES)]));
    }
  };
  const stdin = new Writable({
    write: (bytes: Buffer, _, done) => void sendInput(bytes).then(() => done(), done),
    final: (done) => void send(END_OF_STDIN).then(() => done(), done),
  });
  const close = () => {
    isExpected = true;
    socket.terminate();
  };
  socket.once('close', () => {
    clearInterval(pings);
    if (!isExpected) onBreak();
    stdin.destroy();
    stdout.end();
    stderr.end();
  });
  if (socket.protocol === PROTOCOL) return { stdin, stdout, stderr, close, exitCode: async () => exitCode };
  close();
  throw new SandboxError(`The cluster's exec does not speak ${PROTOCOL}. ahe needs Kubernetes 1.30 or later.`);
}
