/** One small piece of work in each format: a failing test run, a sub-agent where the format has them, and a last word. */
export const jsonl = (rows: unknown[]) => `${rows.map((row) => JSON.stringify(row)).join('\n')}\n`;
const at = (second: number) => new Date(Date.UTC(2026, 0, 1, 0, 0, second)).toISOString();

export const atif = (steps: object[] = [{ source: 'user', message: 'Fix it.' }], more = {}) =>
  JSON.stringify({
    schema_version: 'ATIF-v1.6',
    agent: { name: 'coder', version: '1' },
    steps: steps.map((step, index) => ({ step_id: index + 1, ...step })),
    ...more,
  });

export const CHAT = [
  { role: 'system', content: 'Be brief' },
  { role: 'user', content: [{ type: 'text', text: 'Fix tést' }] },
  {
    role: 'assistant',
    content: null,
    tool_calls: [
      { id: 'a', type: 'function', function: { name: 'bash', arguments: '{"command":"npm test"}' } },
      { id: 'b', type: 'function', function: { name: 'bash', arguments: '{"comm' } },
    ],
  },
  { role: 'tool', tool_call_id: 'b', content: 'bad JSON' },
  { role: 'tool', tool_call_id: 'a', content: '1 failed' },
  { role: 'assistant', content: 'Gave up.' },
];

export const claudeRow = (type: string, second: number, message: object, more = {}) => ({
  isSidechain: false,
  sessionId: 's1',
  version: '2.1.0',
  type,
  message: { role: type, ...message },
  uuid: `u${second}`,
  timestamp: at(second),
  ...more,
});
const usage = (output_tokens: number) => ({
  input_tokens: 5,
  cache_read_input_tokens: 100,
  cache_creation_input_tokens: 20,
  output_tokens,
});
const use = (id: string, name: string, input: object) => [{ type: 'tool_use', id, name, input }];
const result = (tool_use_id: string, content: unknown, is_error?: boolean) => ({
  content: [{ type: 'tool_result', tool_use_id, content, is_error }],
});
export const CLAUDE = [
  { type: 'file-history-snapshot', snapshot: {} },
  claudeRow('user', 0, { content: 'Fix it.' }),
  claudeRow('assistant', 1, { id: 'm1', content: [{ type: 'thinking', thinking: 'Test first.' }], usage: usage(1) }),
  claudeRow('assistant', 2, { id: 'm1', content: use('a', 'Bash', { command: 'npm test' }), usage: usage(1) }),
  claudeRow('user', 5, result('a', '1 failed', true)),
  claudeRow('assistant', 6, { id: 'm1', content: use('b', 'Task', { prompt: 'Look.' }), usage: usage(30) }),
  claudeRow('user', 9, result('b', [{ type: 'text', text: 'Here.' }]), { toolUseResult: { agentId: 'x1' } }),
  { type: 'system', subtype: 'compact_boundary', uuid: 'u10' },
  claudeRow('user', 11, { content: 'So far: one failure.' }, { isCompactSummary: true }),
  claudeRow('assistant', 12, { id: 'm2', content: [{ type: 'text', text: 'Gave up.' }], usage: usage(4) }),
];
export const sidechain = (more = {}) => [
  claudeRow('user', 7, { content: 'Look.' }, { isSidechain: true, parentUuid: null, ...more }),
  claudeRow(
    'assistant',
    8,
    { id: 'm3', content: [{ type: 'text', text: 'Here.' }], usage: usage(2) },
    { isSidechain: true, parentUuid: 'u7', ...more },
  ),
];

const row = (type: string, payload: object) => ({ timestamp: at(0), type, payload });
const item = (payload: object) => row('response_item', payload);
const counts = ([input_tokens, cached_input_tokens, output_tokens]: number[]) => ({
  input_tokens,
  cached_input_tokens,
  output_tokens,
});
const count = (total: number[], last: number[]) =>
  row('event_msg', { type: 'token_count', info: { total_token_usage: counts(total), last_token_usage: counts(last) } });

export function codex(counted: 'before' | 'after' = 'after') {
  const turn = (tokens: object, ...reply: object[]) => (counted === 'before' ? [tokens, ...reply] : [...reply, tokens]);
  const first = count([100, 0, 10], [100, 0, 10]);
  const output = (call_id: string, text: string) => item({ type: 'function_call_output', call_id, output: text });
  return [
    row('session_meta', { id: 's1', cli_version: '0.87.0' }),
    item({ type: 'message', role: 'user', content: [{ type: 'input_text', text: 'Fix it.' }] }),
    row('event_msg', { type: 'user_message', message: 'Fix it.' }),
    row('turn_context', { model: 'gpt-x' }),
    row('event_msg', { type: 'token_count', info: null }),
    ...turn(
      first,
      item({ type: 'reasoning', summary: [{ type: 'summary_text', text: 'Test first.' }], content: null }),
      item({ type: 'function_call', name: 'exec_command', call_id: 'a', arguments: '{"cmd":"npm test"}' }),
      item({ type: 'custom_tool_call', name: 'apply_patch', call_id: 'b', input: '*** Begin Patch' }),
      item({ type: 'function_call', name: 'shell_command', call_id: 'c', arguments: '{"command":"cat log"}' }),
    ),
    output('a', 'Chunk ID: 1f\nWall time: 1.5000 seconds\nProcess exited with code 1\nOutput:\n1 failed'),
    output('b', '{"output":"No such file","metadata":{"exit_code":2,"duration_seconds":0.1}}'),
    output('c', 'Exit code: 0\nWall time: 0 seconds\nOutput:\nProcess exited with code 9'),
    first,
    ...turn(
      count([250, 90, 15], [150, 90, 5]),
      item({ type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'Gave up.' }] }),
    ),
  ];
}

const failure = { result: { content: 'not ok 1\n1 failed', exit_code: 1 } };
export const NEXAU_CLEANED = {
  id: 't1',
  timestamp: 'N/A',
  name: 'Agent: coder',
  input: { message: 'Fix it.' },
  system_prompt: 'Be brief',
  messages_count: 2,
  messages: [
    {
      role: 'assistant',
      content: '',
      startTime: 1767225600,
      tool_calls: [
        { id: 'a', name: 'Tool: bash', input: { parameters: { command: 'npm test' } }, output: failure, latency: 1500 },
        { id: 'b', name: 'Sub-agent: scout', input: { message: 'Look.' }, output: { result: 'Here.' } },
      ],
    },
    { role: 'assistant', content: 'Gave up.', tool_calls: [] },
  ],
  total_tokens: 330,
  calculated_total_cost: 'N/A',
  subagents: [
    { id: 'x1', name: 'scout', controller_observation_id: 'b', messages: [{ role: 'assistant', content: 'Here.' }] },
  ],
};

const llm = (start_time: number, outputs: object) => ({
  name: 'OpenAI chat.completions.create',
  type: 'LLM',
  start_time,
  inputs: { model: 'gpt-x', messages: [{ role: 'system', content: 'Be brief' }] },
  outputs: { ...outputs, usage: { prompt_tokens: 100, completion_tokens: 10 } },
  children: [],
});
const said = (content: string) => ({ choices: [{ message: { role: 'assistant', content } }] });
const agent = (id: string, type: string, message: string, children: object[]) => ({
  id,
  name: `Agent: ${id}`,
  type,
  inputs: { message },
  children,
});
export const NEXAU_SPANS = [
  agent('coder', 'AGENT', 'Fix it.', [
    llm(1, said('')),
    {
      id: 'a',
      name: 'Tool: bash',
      type: 'TOOL',
      start_time: 2,
      duration_ms: 1500,
      inputs: { parameters: { command: 'npm test' } },
      outputs: failure,
    },
    {
      id: 'b',
      name: 'Tool: scout',
      type: 'TOOL',
      start_time: 3,
      outputs: { result: 'Here.' },
      children: [agent('x1', 'SUB_AGENT', 'Look.', [llm(4, said('Here.'))])],
    },
    llm(5, { output: [{ type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'Gave up.' }] }] }),
  ]),
];

export const EVERY_FORMAT = {
  'atif.json': atif([
    { source: 'user', message: 'Fix it.' },
    { source: 'agent', message: 'Gave up.' },
  ]),
  'chat.json': JSON.stringify(CHAT, null, 2),
  'wrapped.json': JSON.stringify({ model: 'gpt-x', messages: CHAT }),
  'rows.jsonl': jsonl(CHAT),
  'claude.jsonl': jsonl([...CLAUDE, ...sidechain()]),
  'codex.jsonl': jsonl(codex()),
  'cleaned.json': JSON.stringify(NEXAU_CLEANED, null, 2),
  'spans.json': JSON.stringify(NEXAU_SPANS, null, 2),
};
