import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect } from 'node:net';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { filterRequest } from '../../../src/external/gateway/filter/filter.js';
import { RefusedRequest } from '../../../src/external/gateway/refusal.js';
import { openRelay } from '../../../src/external/gateway/relay.js';
import { estimateInput, transcriptOf } from '../../../src/external/gateway/transcript/transcript.js';
import { anthropic } from '../../../src/model/protocols/anthropic.js';
import { chat } from '../../../src/model/protocols/chat.js';
import { responses } from '../../../src/model/protocols/responses.js';
import { afterRunning, PICTURE, SHELL } from '../../model/server.js';
import { cutAt, cuts, mangled } from '../../support/arbitraries.js';
import { runs } from '../../support/faults.js';

test.for(Object.entries({ chat, responses, anthropic }))(
  'a request in %s with any value in any place is refused, or read as text',
  ([api, protocol]) => {
    const turn = { role: 'assistant', content: 'Look.', toolCalls: [{ id: 'c', name: 'shell', arguments: { a: 1 } }] };
    const messages = afterRunning(turn, { images: [{ ...PICTURE, data: 'AAAA' }] });
    const settings = { name: 'm', api, reasoningEffort: 'high' };
    const sound = JSON.parse(
      JSON.stringify(protocol.write({ system: 'Be brief.', messages, tools: [SHELL] }, settings)),
    );
    expect(filterRequest(api, structuredClone(sound), () => {})).toMatchObject({ model: 'm' });

    const property = fc.property(mangled([{ ...sound, service_tier: 'priority' }]), ([body]) => {
      try {
        const admitted = filterRequest(api, structuredClone(body), () => {});
        expect(protocol.applySettings(admitted, settings)).not.toHaveProperty('service_tier');
        const transcript = transcriptOf(api, admitted, {});
        for (const { text } of transcript.entries) expect(text).toBeTypeOf('string');
        expect(estimateInput(transcript)).toBeGreaterThanOrEqual(0);
      } catch (error) {
        if (!(error instanceof RefusedRequest)) throw error;
      }
    });
    fc.assert(property, runs());
  },
);

test("the relay carries any bytes whole, wherever its program's output is cut", async () => {
  let places: number[] = [];
  const sandbox = {
    paths: { bundle: { node: process.execPath } },
    async spawn(command, { onOutput }) {
      const child = spawn('bash', ['-c', command], { env: { PATH: process.env.PATH } });
      child.stdout.on('data', (bytes) => {
        for (const piece of cutAt(bytes, places)) onOutput(piece);
      });
      const exitCode = once(child, 'close');
      const close = () => child.kill() && exitCode;
      return { stdin: child.stdin.on('error', () => {}), exitCode, stderr: () => '', close };
    },
  };
  const relay = await openRelay(sandbox, (connection) => connection.pipe(connection), new AbortController().signal);
  onTestFinished(() => relay.close());
  const payload = fc
    .tuple(fc.uint8Array(), fc.constantFrom(1, 100, 10_000))
    .map(([bytes, times]) => Buffer.alloc(bytes.length * times, bytes.length > 0 ? bytes : 0));
  const echoOf = async (sent) => Buffer.concat(await connect(relay.port, '127.0.0.1').end(sent).toArray());

  const property = fc.asyncProperty(fc.array(payload, { minLength: 1, maxLength: 4 }), cuts, async (payloads, at) => {
    places = at;
    const echoes = await Promise.race([Promise.all(payloads.map(echoOf)), relay.lost]);
    expect(echoes.map((echo, index) => echo.equals(payloads[index]))).not.toContain(false);
  });
  await fc.assert(property, runs(30));
});
