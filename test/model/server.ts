import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { connectModel } from '../../src/model/connect.js';

export const KEY = 'sk-test-0123456789abcdef';
export const SHELL = { name: 'shell', description: 'Runs a command.', inputSchema: { type: 'object' } };
export const TASK = { role: 'user', content: 'List the files.' };
export const PICTURE = { mediaType: 'image/png', data: 'AAAA'.repeat(50_000) };

export const sse = (events) =>
  events.map((event) => `data: ${typeof event === 'string' ? event : JSON.stringify(event)}\n\n`).join('');

const begin = (response) => response.writeHead(200, { 'content-type': 'text/event-stream' });

export const stream = (events) => (response) => begin(response).end(sse(events));
export const stall = (events) => (response) => begin(response).write(sse(events));
export const reset = (events) => (response) => begin(response).write(sse(events), () => response.destroy());
export const answer =
  (status, body, headers = {}) =>
  (response) =>
    response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body));

/** Starts a loopback server that gives the replies in order and repeats the last, and connects a model to it. */
export async function serve(context, api, replies, settings = {}) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const raw = await text(request);
    const body = JSON.parse(raw);
    requests.push({ url: request.url, headers: request.headers, body, raw });
    (replies[requests.length - 1] ?? replies.at(-1))(response, body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  context.onTestFinished(() => server.close().closeAllConnections());
  const host = `127.0.0.1:${server.address().port}`;
  const model = connectModel({
    name: 'test-model',
    baseUrl: `http://${host}/${api === 'gemini' ? 'v1beta' : 'v1'}`,
    apiKey: KEY,
    api,
    timeoutMs: 600_000,
    idleTimeoutMs: 600_000,
    retries: 2,
    ...(typeof settings === 'function' ? settings(host) : settings),
  });
  const seen = { usage: [], retries: [], warnings: [] };
  const ask = (messages = [TASK], options = {}, request = {}) =>
    model.complete(
      { system: 'Be brief.', messages, tools: [SHELL], ...request },
      {
        signal: new AbortController().signal,
        onUsage: (usage) => seen.usage.push(usage),
        onRetry: (retry) => seen.retries.push(retry),
        onWarning: ({ message }) => seen.warnings.push(message),
        ...options,
      },
    );
  const failure = (...args) =>
    ask(...args).then(
      () => Promise.reject(new Error('The call succeeded.')),
      (error) => error,
    );
  return { server, host, model, requests, ask, failure, ...seen };
}

/** The history after a reply whose calls have all run. */
export function afterRunning(message, result = {}) {
  return [
    TASK,
    message,
    ...message.toolCalls.map(({ id }) => ({ role: 'tool', toolCallId: id, content: 'ok', ...result })),
  ];
}
