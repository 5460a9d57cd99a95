import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { messageOf } from '../support/errors.js';

/** A Chat Completions request, as much of it as a script reads. */
export interface ScriptRequest {
  messages: { role: 'system' | 'user' | 'assistant' | 'tool'; content: string | null }[];
  tools?: { function: { name: string } }[];
  stream?: boolean;
}

export interface ScriptReply {
  content?: string;
  calls?: { name: string; arguments: object }[];
}

export type ModelScript = (request: ScriptRequest) => ScriptReply | Promise<ScriptReply>;

/** Serves a script as a Chat Completions endpoint on a free loopback port. */
export async function serveScript(script: ModelScript): Promise<{ baseUrl: string; close(): void }> {
  const server = createServer(async (incoming, response) => {
    try {
      const request = (await json(incoming)) as ScriptRequest;
      const choice = choiceOf(await script(request), request.messages.length);
      if (request.stream) response.writeHead(200, { 'content-type': 'text/event-stream' }).end(streamOf(choice));
      else response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify({ choices: [choice] }));
    } catch (error) {
      response
        .writeHead(400, { 'content-type': 'application/json' })
        .end(JSON.stringify({ error: { message: messageOf(error) } }));
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    baseUrl: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    close: () => server.close().closeAllConnections(),
  };
}

function choiceOf({ content = '', calls = [] }: ScriptReply, turn: number) {
  const tool_calls = calls.map((call, index) => ({
    index,
    id: `call_${turn}_${index}`,
    type: 'function',
    function: { name: call.name, arguments: JSON.stringify(call.arguments) },
  }));
  return {
    message: { role: 'assistant', content, tool_calls },
    finish_reason: calls.length > 0 ? 'tool_calls' : 'stop',
  };
}

function streamOf({ message, finish_reason }: ReturnType<typeof choiceOf>): string {
  const choices = [
    { delta: message, finish_reason: null },
    { delta: {}, finish_reason },
  ];
  const events = choices.map((choice) =>
    JSON.stringify({ object: 'chat.completion.chunk', choices: [{ index: 0, ...choice }] }),
  );
  return [...events, '[DONE]'].map((data) => `data: ${data}\n\n`).join('');
}

export function textsOf({ messages }: ScriptRequest, role: ScriptRequest['messages'][number]['role']): string[] {
  return messages.filter((message) => message.role === role).map(({ content }) => content ?? '');
}

export function callTool(name: string, args: object): ScriptReply {
  return { calls: [{ name, arguments: args }] };
}
