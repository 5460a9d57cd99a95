// One long trial through the real loop, isolates, sandbox and wire, with this process's CPU time for each step.
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { runBuiltInAgent } from '../../dist/agent/agent.js';
import { connectModel } from '../../dist/model/connect.js';
import { estimateInputTokens } from '../../dist/model/usage/usage.js';
import { wrapModel } from '../../dist/model/wrap.js';
import { Recorder } from '../../dist/trace/recorder.js';

export const STEPS = 300;
const HISTORY_TOKENS = 200_000;
const BODY_SENT = 'undici:request:bodySent';

function cpuMs() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/** A step runs from one model call to the next. Its request is written once the socket has taken the last byte. */
export async function measureTrial(harness, { api, port, sandbox }) {
  const calls = [];
  let lastRequest;
  const served = connectModel({
    name: 'scripted',
    baseUrl: `http://127.0.0.1:${port}/v1`,
    api,
    contextTokens: 400_000,
    timeoutMs: 60_000,
    idleTimeoutMs: 60_000,
    retries: 0,
  });
  const model = wrapModel(served, (inner) => (request, options) => {
    lastRequest = request;
    calls.push({ began: cpuMs() });
    return inner.complete(request, options);
  });
  const onSent = () => Object.assign(calls.at(-1), { sent: cpuMs() });
  const recorder = new Recorder('ahe', model.name);
  subscribe(BODY_SENT, onSent);
  const ending = await runBuiltInAgent(harness, {
    model,
    instruction: 'Find the fault in source.txt.',
    limits: { steps: STEPS, seconds: 3600 },
    machine: { sandbox, secrets: ['sk-bench-0123456789abcdef'] },
    recorder,
    emit() {},
    signal: new AbortController().signal,
  });
  const ended = cpuMs();
  unsubscribe(BODY_SENT, onSent);

  const tokens = estimateInputTokens(lastRequest);
  if (ending.kind !== 'finished' || calls.length !== STEPS || tokens < HISTORY_TOKENS)
    throw new Error(`The trial ended as ${JSON.stringify(ending)} after ${calls.length} steps and ${tokens} tokens`);
  const steps = calls.map(({ began, sent }, index) => ({
    total: (calls[index + 1]?.began ?? ended) - began,
    writing: sent - began,
  }));
  return { steps, tokens };
}
