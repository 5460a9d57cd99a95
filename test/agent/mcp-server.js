// An MCP server for the tests, bundled into their workspaces. Its first argument picks a way to misbehave.
import { appendFileSync, writeFileSync } from 'node:fs';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { CallToolRequestSchema, ListToolsRequestSchema, McpError } from '@modelcontextprotocol/sdk/types.js';

const [mode] = process.argv.slice(2);
const PAGE = 4;
const text = (value) => ({ content: [{ type: 'text', text: value }] });
const never = () => new Promise(() => {});
const flood = (stream, chunk) => stream.write(chunk, () => flood(stream, chunk));
const object = (properties, rest) => ({ type: 'object', properties, ...rest });

const tools = {
  add: {
    description: 'Adds two numbers.',
    inputSchema: object({ a: { type: 'number' }, b: { type: 'number' } }, { required: ['a', 'b'] }),
    annotations: { readOnlyHint: true },
    run: ({ a, b }) => text(String(a + b)),
  },
  where: {
    run: () => {
      const { AHE_WORKSPACE: workspace, NOTE: note } = process.env;
      const args = process.argv.slice(2);
      return text(JSON.stringify({ cwd: process.cwd(), uid: process.getuid(), args, workspace, note }));
    },
  },
  reply: { run: (result) => result },
  regex: {
    outputSchema: object({ word: { type: 'string', pattern: '^(a+)+$' } }),
    run: () => ({ content: [], structuredContent: { word: `${'a'.repeat(60)}!` } }),
  },
  python_schema: {
    inputSchema: object({ word: { type: 'string', pattern: '(?P<word>.+)' } }),
    run: ({ word }) => text(word),
  },
  refuse: { run: () => Promise.reject(new McpError(-32602, 'no such row')) },
  wait: {
    run: (_args, { signal }) => {
      console.error('still thinking');
      appendFileSync('waiting', 'yes\n');
      signal.addEventListener('abort', () => appendFileSync('cancelled', 'yes\n'));
      return never();
    },
  },
  die: { run: ({ words }) => new Promise(() => process.stderr.write(words, () => process.exit(7))) },
  flood: { run: ({ chunk }) => new Promise(() => flood(process.stdout, chunk.repeat(20_000))) },
  shout: { run: () => new Promise((done) => process.stderr.write(`${'x'.repeat(50e6)}last`, () => done(text('ok')))) },
  'dotted.name': { run: () => text('dotted') },
  dotted_name: { run: () => text('plain') },
  [`long_${'n'.repeat(80)}`]: { run: () => text('long') },
};

const server = new Server(
  { name: 'example', version: '1.0.0' },
  { capabilities: { tools: {} }, instructions: 'Prefer add to mental sums.' },
);
server.setRequestHandler(ListToolsRequestSchema, ({ params }) => {
  if (mode === 'unlisted') throw new Error('the catalogue is locked');
  if (mode === 'endless') return { tools: [], nextCursor: 'more' };
  const all = Object.entries(tools).map(([name, { run: _run, ...rest }]) => ({ name, inputSchema: object(), ...rest }));
  if (mode === 'reversed') all.reverse();
  const end = Number(params?.cursor ?? 0) + PAGE;
  return { tools: all.slice(end - PAGE, end), nextCursor: end < all.length ? String(end) : undefined };
});
server.setRequestHandler(CallToolRequestSchema, ({ params }, extra) => tools[params.name].run(params.arguments, extra));

writeFileSync('server.pid', String(process.pid));
console.log('Listening on stdio\n{"level":"info"}\n{"jsonrpc": broken');
void server.connect(new StdioServerTransport());
