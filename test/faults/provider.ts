import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import type { ModelScript, ScriptRequest } from '../../src/demo/scripted-model.js';
import { textOfParts } from '../../src/model/content-text.js';
import { answer, reset, stall, stream } from '../model/server.js';
import { WIRES } from '../model/wires.js';

const HALF_A_REPLY = '{"id": "reply",';

export const FAULTS = {
  429: () => answer(429, { error: { message: 'Slow down' } }, { 'retry-after-ms': '20' }),
  500: () => answer(500, { error: { message: 'Internal error' } }, { 'retry-after-ms': '1' }),
  reset: () => (response) => response.destroy(),
  'reset midway': (wire, isStream) =>
    isStream ? reset(wire.opening('Let me')) : (response) => response.write(HALF_A_REPLY, () => response.destroy()),
  stall: (wire, isStream) => (isStream ? stall(wire.opening('Let me')) : (response) => response.write(HALF_A_REPLY)),
};

/** Fails three calls of every ten, with each kind of fault in turn. The seed picks the calls. */
export function seededFaults(seed: number) {
  const kinds = Object.keys(FAULTS);
  const draw = (call: number) => createHash('sha256').update(`${seed} ${call}`).digest('hex');
  let [calls, faults] = [0, 0];
  return () => {
    const call = calls++;
    const ten = Array.from({ length: 10 }, (_, index) => draw(call - (call % 10) + index));
    return ten.sort().indexOf(draw(call)) < 3 ? kinds[(seed + faults++) % kinds.length] : undefined;
  };
}

/** A scripted model in all three protocols. `faultFor` may name a fault to give in place of a reply. */
export async function serveWithFaults(script: ModelScript) {
  const provider = {
    baseUrl: '',
    faultFor: (_request: ScriptRequest): string | undefined => undefined,
    /** For each call, its fault or "reply". */
    outcomes: [] as string[],
  };
  const server = createServer(async (incoming, response) => {
    const wire = WIRES.find(({ path }) => path === incoming.url);
    const body = await json(incoming).catch(() => undefined);
    if (!body) return;
    const request = asScriptRequest(body);
    const fault = provider.faultFor(request);
    provider.outcomes.push(fault ?? 'reply');
    if (fault) return FAULTS[fault](wire, body.stream)(response);
    const { content: text, calls = [] } = await script(request);
    const id = (index) => `call_${request.messages.length}_${index}`;
    const sent = calls.map((call, index) => ({ id: id(index), name: call.name, args: JSON.stringify(call.arguments) }));
    const reply = { text, calls: sent, usage: null };
    (body.stream ? stream(wire.events(reply)) : answer(200, wire.whole(reply)))(response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  provider.baseUrl = `http://127.0.0.1:${server.address().port}/v1`;
  return provider;
}

function asScriptRequest({ system, instructions, messages, input, tools = [] }): ScriptRequest {
  const turns = (messages ?? input).flatMap((turn) => {
    if (turn.type === 'function_call') return { role: 'assistant', content: '' };
    if (turn.type === 'function_call_output') return { role: 'tool', content: textOfParts(turn.output) };
    const results = [turn.content].flat().filter((block) => block?.type === 'tool_result');
    if (results.length > 0) return results.map(({ content }) => ({ role: 'tool', content: textOfParts(content) }));
    return { role: turn.role, content: textOfParts(turn.content) };
  });
  return {
    messages: [{ role: 'system', content: textOfParts(system ?? instructions) }, ...turns],
    tools: tools.map((tool) => ({ function: tool.function ?? tool })),
  };
}
