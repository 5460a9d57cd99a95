/**
 * The relay's end inside the sandbox. It travels as its own source text, so it can use nothing from outside itself.
 *
 * It is an HTTP/2 client over stdin and stdout. Its first request gives the port, and each later one is a connection.
 */
export function relayProgram(wantedPort: number): void {
  const { Duplex } = process.getBuiltinModule('node:stream');
  const http2 = process.getBuiltinModule('node:http2');
  const net = process.getBuiltinModule('node:net');
  const WINDOW_BYTES = 2 ** 20;
  const MAX_CONNECTIONS = 1024;

  // Agents end their own servers with `pkill node`.
  process.title = 'ahe-relay';

  const wire = new Duplex({
    read: () => process.stdin.resume(),
    // As lines of text, since a sandbox holds back output that ends in NUL until it knows that no mark follows.
    write: (bytes: Buffer, _encoding, done) => process.stdout.write(`${bytes.toString('base64')}\n`, done),
  });
  process.stdin.on('data', (bytes) => wire.push(bytes) || process.stdin.pause()).on('end', () => process.exit());

  const session = http2.connect('http://ahe', {
    createConnection: () => wire,
    settings: { initialWindowSize: WINDOW_BYTES / 4 },
    // In MB: enough for every connection to have a write waiting.
    maxSessionMemory: 256,
  });
  session.on('connect', () => session.setLocalWindowSize(WINDOW_BYTES)).on('close', () => process.exit(1));

  const server = net.createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
    const stream = session.request({ ':method': 'CONNECT', ':authority': 'ahe' });
    socket.on('error', () => stream.destroy(new Error('reset'))).pipe(stream);
    stream.on('error', () => socket.destroy()).pipe(socket);
    stream.on('close', () => socket.destroySoon());
  });
  server.maxConnections = MAX_CONNECTIONS;
  server.listen(wantedPort, '127.0.0.1', () => {
    const { port } = server.address() as { port: number };
    session.request({ port }).resume();
  });
}
