// Makes an MCP server at a URL into one on stdin and stdout. It runs in the sandbox, with the server as JSON for its
// argument. The build bundles it into one file.
import { SSEClientTransport } from '@modelcontextprotocol/sdk/client/sse.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import type { FetchLike, Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import type { JSONRPCMessage, RequestId } from '@modelcontextprotocol/sdk/types.js';
import { Agent, fetch } from 'undici';

const RETRY_MS = 250;
const INTERNAL_ERROR = -32603;
const { transport, url, headers } = JSON.parse(process.argv[2] ?? '');
// Agents end their own servers with `pkill node`.
process.title = 'ahe-mcp';
process.stdin.on('end', () => process.exit());

// By default, an event stream would be cut after 300 s of silence.
const dispatcher = new Agent({ headersTimeout: 0, bodyTimeout: 0 });
const options = {
  requestInit: { headers },
  fetch: ((to: string | URL, init?: object) => fetch(to, { ...init, dispatcher })) as FetchLike,
};
const client = new StdioServerTransport();
const causeOf = ({ message, cause }: Error): string =>
  (cause instanceof Error && causeOf(cause)) || message.slice(0, 500);
const statusOf = (error: Error) => ('code' in error && typeof error.code === 'number' ? error.code : 0);

function quit(error: Error): never {
  console.error(`${url}: ${causeOf(error)}`);
  process.exit(1);
}

/** Tries until the server is up. How long that may take is for the client to say. */
async function open(greeting: JSONRPCMessage & { id?: RequestId }): Promise<Transport> {
  for (let lastCause = ''; ; await new Promise((done) => setTimeout(done, RETRY_MS))) {
    const server: Transport =
      transport === 'sse'
        ? new SSEClientTransport(new URL(url), options)
        : new StreamableHTTPClientTransport(new URL(url), options);
    server.onmessage = (message) => {
      if ('result' in message && message.id === greeting.id && message.result.protocolVersion)
        server.setProtocolVersion?.(String(message.result.protocolVersion));
      void client.send(message);
    };
    try {
      await server.start();
      await server.send(greeting);
      // An SSE session ends with its stream.
      server.onerror = (error) => 'event' in error && quit(error);
      return server;
    } catch (thrown) {
      const error = thrown as Error;
      await server.close();
      if (statusOf(error) !== 0 && statusOf(error) < 500) quit(error);
      if (causeOf(error) !== lastCause) console.error(`${url}: ${causeOf(error)}`);
      lastCause = causeOf(error);
    }
  }
}

let ready: Promise<Transport> | undefined;
client.onmessage = (message) => {
  const earlier = ready;
  if (!earlier) {
    ready = open(message).catch(quit);
    return;
  }
  const isRequest = 'method' in message && 'id' in message;
  const sent = earlier
    .then((server) => server.send(message))
    .catch((error) => {
      if (!isRequest) return;
      return client.send({
        jsonrpc: '2.0',
        id: message.id,
        error: { code: INTERNAL_ERROR, message: causeOf(error) },
      });
    });
  // Requests run side by side, but none may overtake a notification such as `initialized`.
  if (!isRequest) ready = sent.then(() => earlier);
};
void client.start();
