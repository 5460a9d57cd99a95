import { runVerifier } from '../../src/evaluation/trial/verifier/verifier.js';
import { agentBundleFor } from '../../src/external/bundle.js';
import { runExternalAgent } from '../../src/external/external.js';
import { layoutSpecFor } from '../../src/harness/external/spec.js';
import { Recorder } from '../../src/trace/recorder.js';
import { type Files, snapshotOf } from '../harness/fixtures.js';
import { KEY, serve } from '../model/server.js';
import { WIRES } from '../model/wires.js';
import { NEVER, useBackend } from '../sandbox/fixtures.js';

export const CALL_COST_USD = 0.00012;
const USAGE = { input: 100, output: 10 };
const PRICE = { input: 1, output: 2 };

export const use = (name: string, args: object, item = {}) => ({ name, args, item });

/** Plays the script whose name is in the request's system text, or else `main`. A script that has run out says "Done." */
export function playing(api: string, scripts: Record<string, unknown[]>) {
  const wire = WIRES.find((each) => each.api === api);
  let calls = 0;
  return async (response, body) => {
    const system = JSON.stringify(
      body.system ??
        body.systemInstruction ??
        (body.input ?? body.messages)?.filter(({ role }) => ['developer', 'system'].includes(role)) ??
        '',
    );
    const next =
      scripts[Object.keys(scripts).find((name) => name !== 'main' && system.includes(name)) ?? 'main'].shift();
    const turn = typeof next === 'function' ? await next(body) : next;
    const id = `call_${++calls}`;
    const reply = turn ? { calls: [{ id, name: turn.name, args: JSON.stringify(turn.args) }] } : { text: 'Done.' };
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    // As a real server does, and OpenCode needs, it announces each item of a response.
    const announced = (event) => (event.item ? [{ ...event, type: 'response.output_item.added' }, event] : event);
    for (const event of wire.events({ ...reply, usage: USAGE }).flatMap(announced)) {
      if (event.item) Object.assign(event.item, { status: 'completed' }, turn?.item);
      if (event.message) Object.assign(event.message, { id: `msg_${id}`, role: 'assistant', model: body.model });
      if (event.response) event.response.id = `resp_${id}`;
      if (event.response?.usage) Object.assign(event.response.usage, { total_tokens: 110, input_tokens_details: null });
      const data = typeof event === 'string' ? event : JSON.stringify(event);
      response.write(`${event.type ? `event: ${event.type}\n` : ''}data: ${data}\n\n`);
    }
    response.end();
  };
}

/** Runs external agents in real sandboxes for the enclosing suite. Each sandbox stays up until its test ends. */
export function useExternalTrials(backend) {
  const { start } = useBackend(backend);
  return async function prepare(
    context,
    { agent, task, api = 'chat', replies = [], model = {}, bundle = agentBundleFor(agent) },
  ) {
    const server = await serve(context, api, replies, { price: PRICE, retries: 0, ...model });
    const sandbox = await start({ ...task.environment, bundle });
    async function run(
      files: Files = {},
      {
        limits = {},
        signal = NEVER,
        instruction = task.instruction,
        as = agent,
        offer = task,
        profile = undefined,
        recorder = new Recorder(as.name, server.model.name),
      } = {},
    ) {
      const earlier = server.requests.length;
      const ending = await runExternalAgent(as, snapshotOf(files), {
        ...{ model: server.model, recorder, instruction, signal, taskExtras: offer, emit: () => {} },
        checkout: task.isCheckout ? 'fresh' : undefined,
        layout: await layoutSpecFor({ agent: as, profile, workspace: task.dir }),
        machine: { sandbox, user: task.agent.user, secrets: [KEY] },
        limits: { steps: 30, seconds: 300, ...limits },
      });
      return { ending, recorder, requests: server.requests.slice(earlier) };
    }
    return { sandbox, run, reward: async () => (await runVerifier(sandbox, task, [KEY], NEVER)).reward };
  };
}
