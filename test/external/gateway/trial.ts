import { once } from 'node:events';
import { createServer } from 'node:net';
import { Duplex } from 'node:stream';
import { LimitTracker } from '../../../src/agent/loop/limit-tracker.js';
import { openGateway } from '../../../src/external/gateway/gateway.js';
import { Recorder } from '../../../src/trace/recorder.js';
import { trajectoryFormat } from '../../../src/trace/trace.js';
import { serve } from '../../model/server.js';

export const PRICE = { input: 10, cachedInput: 1, output: 100 };

/** A gateway to `model`, behind a loopback port that stands in for the sandbox's relay. */
export async function openTrial(context, model, { limits = {}, onEvent = () => {} } = {}) {
  const events = [];
  const recorder = new Recorder('ahe', model.name);
  const limitTracker = new LimitTracker({ steps: 100, seconds: 600, ...limits });
  const interrupt = new AbortController();
  const emit = (event) => {
    events.push(event);
    onEvent(event);
  };
  const gateway = openGateway({ model, recorder, limitTracker, emit, signal: interrupt.signal });
  const relay = createServer((socket) => gateway.accept(plainDuplex(socket)));
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  context.onTestFinished(async () => {
    await gateway.close();
    limitTracker.close();
    relay.close();
  });
  const url = `http://127.0.0.1:${relay.address().port}`;
  const post = (path, body, { headers, ...options } = {}) =>
    fetch(url + path, {
      method: 'POST',
      headers: { authorization: `Bearer ${gateway.token}`, ...headers },
      body: typeof body === 'string' ? body : JSON.stringify(body),
      ...options,
    });
  const call = async (...args) => {
    const response = await post(...args);
    return { status: response.status, headers: response.headers, text: await response.text() };
  };
  const trace = async () => {
    await gateway.close();
    return trajectoryFormat.parse(JSON.parse(JSON.stringify(recorder.trajectory())), 'the trace');
  };
  const usages = () => events.filter(({ type }) => type === 'usage').map(({ usage }) => usage);
  return { gateway, recorder, limitTracker, interrupt, events, usages, url, post, call, trace };
}

/** The same before a scripted server, whose own `api` is always chat. */
export async function openServed(context, replies, settings = {}, options = {}) {
  const { model, requests } = await serve(context, 'chat', replies, (host) => ({
    price: PRICE,
    ...(typeof settings === 'function' ? settings(host) : settings),
  }));
  return { requests, model, ...(await openTrial(context, options.wrap?.(model) ?? model, options)) };
}

/** The field of a request that holds these messages. */
export function historyOf({ api }, messages) {
  if (api !== 'gemini') return { [api === 'responses' ? 'input' : 'messages']: messages };
  const contents = messages.map(({ role, content }) => ({
    role: role === 'user' ? role : 'model',
    parts: [{ text: content }],
  }));
  return { contents };
}

export function question({ api }, fields = {}, text = 'List the files.') {
  const history = historyOf({ api }, [{ role: 'user', content: text }]);
  // Gemini's path names the model and says whether to stream.
  if (api === 'gemini') return JSON.parse(JSON.stringify({ ...history, ...fields, stream: undefined }));
  return { model: 'test-model', stream: true, ...(api === 'anthropic' && { max_tokens: 500 }), ...history, ...fields };
}

/** The relay's connections are no sockets. */
function plainDuplex(socket) {
  const duplex = new Duplex({
    read: () => socket.resume(),
    write: (chunk, _encoding, done) => socket.write(chunk, done),
    final: (done) => socket.end(done),
    destroy: (error, done) => {
      socket.destroy();
      done(error);
    },
  });
  socket.on('data', (chunk) => duplex.push(chunk) || socket.pause());
  socket.on('close', () => duplex.destroy()).on('error', () => {});
  return duplex;
}
