// A scripted model, in a process of its own so that its CPU is not counted. It speaks as the contract tests' server does.
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { transformSync } from 'esbuild';

const source = readFileSync(new URL('../../test/model/wires.ts', import.meta.url), 'utf8');
const { code } = transformSync(source, { loader: 'ts' });
const { WIRES } = await import(`data:text/javascript,${encodeURIComponent(code)}`);

const steps = Number(process.argv[2]);
const SENTENCE = 'That file does not hold the fault, so I will read the next one and compare.';
let step = 0;

/** The reply's text goes a word to an event. */
function linesOf(wire, reply) {
  const middle = reply.text.length >> 1;
  const halves = [reply.text.slice(0, middle), reply.text.slice(middle)];
  return wire.events(reply).flatMap((event) => {
    const line = typeof event === 'string' ? event : JSON.stringify(event);
    const half = halves.find((each) => line.includes(`"${each}"`));
    return half ? half.split(/(?= )/).map((word) => line.replace(half, word)) : line;
  });
}

const server = createServer(async (request, response) => {
  const { length } = await buffer(request);
  const wire = WIRES.find(({ path }) => path === request.url);
  step = (step % steps) + 1;
  const command = `sed -n '${step},+39p' source.txt`;
  const reply = {
    text: `Step ${step}. ${Array(3).fill(SENTENCE).join(' ')}`,
    calls: step < steps ? [{ id: `call_${step}`, name: 'run_shell_command', args: JSON.stringify({ command }) }] : [],
    usage: { input: Math.round(length / 4), cached: 0, output: 80 },
  };
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  for (const line of linesOf(wire, reply)) response.write(`data: ${line}\n\n`);
  response.end();
});
server.listen(0, '127.0.0.1', () => process.send(server.address().port));
process.on('disconnect', () => process.exit());
