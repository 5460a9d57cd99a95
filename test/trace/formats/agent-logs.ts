/**
 * One run, as each agent would record it. An edit of sum.py is followed by three runs of the tests that fail alike,
 * and the agent then finishes. Each of its five replies reads 100 tokens, 40 of them cached, writes 10 and costs 1 cent.
 */
import { jsonl } from './samples.js';

export const PROMPT = 'Make the tests pass.';
export const FAILURE = 'FAILED test_sum.py::test_sum - assert "2" == 5\n1 failed in 0.02s\n';
export const SUBMIT = 'echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT && git add -A && git diff --cached';
const EDIT = "sed -i 's/-/+/' sum.py";
const RUNS = [1, 2, 3];

const START = Date.UTC(2026, 0, 1);
/** Reply n comes at second 10n, and its call takes 2. */
export const ms = (n: number, later = 0) => START + (10 * n + later) * 1000;
export const iso = (n: number, later = 0) => new Date(ms(n, later)).toISOString();
export const pretty = (value: unknown) => JSON.stringify(value, null, 2);

const usage = { prompt_tokens: 100, completion_tokens: 10, prompt_tokens_details: { cached_tokens: 40 } };
const opening = [
  { role: 'system', content: 'Be brief.' },
  { role: 'user', content: PROMPT },
];

export function mini(messages: unknown[], exit_status = 'Submitted', more = {}) {
  const info = { exit_status, submission: 'a patch\n', model_stats: { instance_cost: 0.05 }, mini_version: '2.0.0' };
  return { info, messages: [...opening, ...messages], trajectory_format: 'mini-swe-agent-1.1', ...more };
}

const miniTurns = [
  { command: EDIT, code: 0, output: '' },
  ...RUNS.map(() => ({ command: 'pytest', code: 1, output: FAILURE })),
];
const fenced = (command: string, n: number) => ({
  role: 'assistant',
  content: `THOUGHT: Next.\n\n\`\`\`bash\n${command}\n\`\`\``,
  extra: { response: { created: ms(n) / 1000, model: 'm', usage } },
});
const MINI_TEXT = mini([
  ...miniTurns.flatMap(({ command, code, output }, n) => [
    fenced(command, n),
    {
      role: 'user',
      content: [{ type: 'text', text: `<returncode>${code}</returncode>\n<output>\n${output}</output>` }],
    },
  ]),
  fenced(SUBMIT, 4),
  { role: 'user', content: 'a patch' },
]);

function miniWithCalls(isResponses: boolean) {
  const reply = (command: string, n: number) => {
    const call = { name: 'bash', arguments: JSON.stringify({ command }) };
    const extra = { actions: [{ command, tool_call_id: `c${n}` }], cost: 0.01, timestamp: ms(n) / 1000 };
    if (!isResponses) {
      const tool_calls = [{ id: `c${n}`, function: call }];
      return { role: 'assistant', content: null, tool_calls, extra: { ...extra, response: { model: 'm', usage } } };
    }
    const counts = { input_tokens: 100, output_tokens: 10, input_tokens_details: { cached_tokens: 40 } };
    const output = [{ type: 'function_call', call_id: `c${n}`, ...call }];
    return { object: 'response', model: 'm', output, usage: counts, extra };
  };
  const turns = miniTurns.flatMap(({ command, code: returncode, output }, n) => {
    const [content, extra] = [pretty({ returncode, output }), { returncode, timestamp: ms(n, 2) / 1000 }];
    const result = isResponses
      ? { type: 'function_call_output', call_id: `c${n}`, output: content }
      : { role: 'tool', tool_call_id: `c${n}`, content };
    return [reply(command, n), { ...result, extra }];
  });
  return mini([...turns, reply(SUBMIT, 4), { role: 'exit', content: 'a patch', extra: { exit_status: 'Submitted' } }]);
}

export function sweAgent(turns: [action: string, observation: string][], exit_status = 'submitted', isOld = false) {
  const state = { open_file: 'sum.py' };
  const config = { agent: { model: { name: 'm' } } };
  return {
    trajectory: turns.map(([action, observation]) => ({
      action: `${action}\n`,
      observation: observation.replaceAll('\n', '\r\n'),
      response: 'Next.',
      thought: 'Next.',
      ...(isOld ? { state: JSON.stringify(state) } : { state, execution_time: 2 }),
    })),
    history: [...opening, { role: 'user', content: 'An example.', is_demo: true }].map((each) => ({
      ...each,
      agent: 'main',
    })),
    info: { exit_status, model_stats: { instance_cost: 0.05, tokens_sent: 500, tokens_received: 50 } },
    replay_config: isOld ? undefined : JSON.stringify(config),
  };
}
const sweTurns = (edit: string): [string, string][] => [
  [edit, 'Edited.'],
  ...RUNS.map((): [string, string] => ['pytest', FAILURE]),
  ['submit', 'a patch'],
];

const openCodeCounts = {
  cost: 0.01,
  tokens: { total: 110, input: 50, output: 7, reasoning: 3, cache: { read: 40, write: 10 } },
};
export function openCodeReply(n: number, part: object, id = 'ses_parent') {
  const info = {
    id: `msg_${id}_${n}`,
    sessionID: id,
    role: 'assistant',
    modelID: 'm',
    time: { created: ms(n, -1), completed: ms(n, 2) },
  };
  const parts = [{ type: 'step-start' }, part, { type: 'step-finish', ...openCodeCounts }];
  return { info: { ...info, ...openCodeCounts }, parts: parts.map((each, place) => ({ id: `prt_${place}`, ...each })) };
}
export const openCodeCall = (n: number, tool: string, input: object, state: object) => ({
  type: 'tool',
  tool,
  callID: `c${n}`,
  state: { status: 'completed', input, time: { start: ms(n), end: ms(n, 2) }, ...state },
});
export function openCode(replies: ReturnType<typeof openCodeReply>[], id = 'ses_parent', more = {}) {
  const info = { id: `msg_${id}`, sessionID: id, role: 'user', time: { created: ms(-1) } };
  return {
    info: { id, projectID: 'p', version: '1.2.3', title: 'Sums', time: { created: ms(-1) }, ...more },
    messages: [{ info, parts: [{ id: 'prt_0', type: 'text', text: PROMPT }] }, ...replies],
  };
}
export const OPENCODE_REPLIES = [
  openCodeCall(0, 'edit', { filePath: 'sum.py', oldString: '-', newString: '+' }, { output: 'Edited.' }),
  ...RUNS.map((n) => openCodeCall(n, 'bash', { command: 'pytest' }, { output: FAILURE, metadata: { exit: 1 } })),
  { type: 'text', text: 'All done.' },
].map((part, n) => openCodeReply(n, part));

function openCodeStorage(isFirstLayout: boolean) {
  const { info: session, messages } = openCode(OPENCODE_REPLIES);
  const [root, parts] = isFirstLayout ? ['session/', 'part/ses_parent'] : ['', 'part'];
  return Object.fromEntries([
    [`session/${isFirstLayout ? 'info' : 'p'}/ses_parent.json`, pretty(session)],
    ...messages.flatMap(({ info, parts: own }) => [
      [`${root}message/ses_parent/${info.id}.json`, pretty(info)],
      ...own.map((part) => [`${root}${parts}/${info.id}/${part.id}.json`, pretty(part)]),
    ]),
  ]);
}
const OPENCODE_ROWS = OPENCODE_REPLIES.flatMap(({ parts }, n) =>
  parts.map((part: { id: string; type?: string }) => {
    const type = part.type === 'tool' ? 'tool_use' : part.type?.replace('-', '_');
    return { type, timestamp: ms(n, 2), sessionID: 'ses_parent', part };
  }),
);

const geminiCalls = [
  { name: 'replace', args: { file_path: 'sum.py', old_string: '-', new_string: '+' }, output: 'Edited.' },
  ...RUNS.map((n) => ({
    name: 'run_shell_command',
    args: { command: 'pytest' },
    output: `<untrusted_context>\nOutput: ${FAILURE}Exit Code: 1\nProcess Group PGID: ${n}\n</untrusted_context>`,
  })),
].map(({ name, args, output }, n) => ({
  call: { id: `c${n}`, name, args },
  result: [{ functionResponse: { id: `c${n}`, name, response: { output } } }],
}));
export const geminiReply = (n: number, more = {}) => ({
  id: `m${n}`,
  timestamp: iso(n),
  type: 'gemini',
  content: 'All done.',
  tokens: { input: 95, tool: 5, cached: 40, output: 7, thoughts: 3, total: 110 },
  model: 'm',
  ...more,
});
export const GEMINI_HEADING = { sessionId: 'parent-session', projectHash: 'p', startTime: iso(-1) };
export const GEMINI_PROMPT = { id: 'u', timestamp: iso(-1), type: 'user', content: [{ text: PROMPT }] };
const geminiReplies = geminiCalls.map(({ call, result }, n) =>
  geminiReply(n, { content: '', toolCalls: [{ ...call, result, status: 'success', timestamp: iso(n, 2) }] }),
);
export const GEMINI_ROWS = [
  GEMINI_HEADING,
  GEMINI_PROMPT,
  ...geminiCalls.flatMap(({ result }, n) => [
    geminiReply(n, { content: '' }),
    { $set: { lastUpdated: iso(n) } },
    geminiReplies[n],
    { id: `r${n}`, timestamp: iso(n, 2), type: 'user', content: result },
  ]),
  geminiReply(4),
];
export const GEMINI_HISTORY = [
  { role: 'user', parts: [{ text: PROMPT }] },
  ...geminiCalls.flatMap(({ call, result }) => [
    { role: 'model', parts: [{ functionCall: call }] },
    { role: 'user', parts: result },
  ]),
  { role: 'model', parts: [{ text: 'All done.' }] },
];
export const GEMINI_STREAM = [
  { type: 'init', timestamp: iso(-1), session_id: 'parent-session', model: 'm' },
  { type: 'message', timestamp: iso(-1), role: 'user', content: PROMPT },
  ...geminiCalls.flatMap(({ call: { id: tool_id, name, args } }, n) => [
    { type: 'tool_use', timestamp: iso(n), tool_name: name, tool_id, parameters: args },
    { type: 'tool_result', timestamp: iso(n, 2), tool_id, status: 'success', output: n ? FAILURE : '' },
  ]),
  ...['All ', 'done.'].map((content) => ({
    type: 'message',
    timestamp: iso(4),
    role: 'assistant',
    content,
    delta: true,
  })),
  {
    type: 'result',
    timestamp: iso(4),
    status: 'success',
    stats: { total_tokens: 550, input_tokens: 500, output_tokens: 35, cached: 200 },
  },
];

const openHandsCalls = [
  { action: 'edit', name: 'str_replace_editor', args: { command: 'str_replace', path: 'sum.py' }, output: 'Edited.' },
  ...RUNS.map(() => ({ action: 'run', name: 'execute_bash', args: { command: 'pytest' }, output: FAILURE })),
  { action: 'finish', name: 'finish', args: { message: 'All done.' }, output: undefined },
];
const ended = (action: string) =>
  action === 'run' ? { metadata: { exit_code: 1, suffix: '\n[The command completed with exit code 1.]' } } : {};
export const spent = (replies: number) => ({
  accumulated_cost: replies / 100,
  accumulated_token_usage: {
    prompt_tokens: 100 * replies,
    cache_read_tokens: 40 * replies,
    completion_tokens: 10 * replies,
  },
});
export const OPENHANDS_EVENTS = [
  { id: 0, timestamp: iso(-1), source: 'user', action: 'message', args: { content: PROMPT } },
  {
    id: 1,
    timestamp: iso(-1),
    source: 'environment',
    observation: 'agent_state_changed',
    extras: { agent_state: 'running' },
  },
  ...openHandsCalls.flatMap(({ action, name, args, output }, n) => {
    const tool_calls = [{ id: 'toolu_01', function: { name, arguments: JSON.stringify(args) } }];
    const model_response = { id: `r${n}`, model: 'm', usage, choices: [{ message: { content: 'Next.', tool_calls } }] };
    const tool_call_metadata = { tool_call_id: 'toolu_01', model_response };
    const id = 2 * n + 4;
    const asked = {
      id,
      timestamp: iso(n),
      source: 'agent',
      action,
      args,
      tool_call_metadata,
      llm_metrics: spent(n + 1),
    };
    const seen = { id: id + 1, timestamp: iso(n, 2), source: 'agent', cause: id, observation: action, content: output };
    return output ? [asked, { ...seen, extras: ended(action) }] : [asked];
  }),
];
export const SDK_EVENTS = [
  {
    source: 'user',
    llm_message: { role: 'user', content: [{ type: 'text', text: PROMPT }] },
    kind: 'MessageEvent',
    timestamp: iso(-1),
  },
  ...openHandsCalls.flatMap(({ action, name, args, output = '' }, n) => {
    const call = { tool_name: name, tool_call_id: `c${n}` };
    const asked = { action: args, tool_call: { arguments: JSON.stringify(args) }, llm_response_id: `r${n}` };
    const observation = { content: [{ type: 'text', text: output }], is_error: false, ...ended(action) };
    return [
      { source: 'agent', timestamp: iso(n), ...call, ...asked, kind: 'ActionEvent' },
      { source: 'environment', timestamp: iso(n, 2), ...call, observation, kind: 'ObservationEvent' },
    ];
  }),
].map((event, n) => ({ id: `e${n}`, ...event }));

export function sdkFolder(dir: string, events: object[], usage_to_metrics: object) {
  return Object.fromEntries([
    [`${dir}/base_state.json`, pretty({ id: dir, agent: { llm: { model: 'm' } }, stats: { usage_to_metrics } })],
    ...events.map((event, n) => [
      `${dir}/events/event-${String(n).padStart(5, '0')}-abcdef12.json`,
      JSON.stringify(event),
    ]),
  ]);
}

export function inspectSample(id: number, more = {}) {
  const calls = [EDIT, 'pytest', 'pytest', 'pytest'].flatMap((cmd, n) => [
    {
      id: `m${n}`,
      role: 'assistant',
      content: '',
      tool_calls: [{ id: `c${n}`, function: 'bash', arguments: { cmd } }],
    },
    { role: 'tool', tool_call_id: `c${n}`, content: n ? FAILURE : '' },
  ]);
  const counts = {
    input_tokens: 300,
    input_tokens_cache_read: 200,
    output_tokens: 50,
    total_tokens: 550,
    total_cost: 0.05,
  };
  const messages = [...opening, ...calls, { role: 'assistant', content: [{ type: 'text', text: 'All done.' }] }];
  return { id, epoch: 1, messages, model_usage: { m: counts }, ...more };
}
export const inspectLog = (samples: object[]) => ({
  version: 2,
  eval: { task: 'sums', task_id: 't', model: 'm' },
  samples,
});

/** The files of each form, and what that form does not record. */
export const AGENT_LOGS: [name: string, files: Record<string, string>, lacks?: string][] = [
  ['mini-swe-agent 1', { 'a.traj.json': pretty(MINI_TEXT) }, 'durations'],
  ['mini-swe-agent 2', { 'a.traj.json': pretty(miniWithCalls(false)) }],
  ['mini-swe-agent 2 on Responses', { 'a.traj.json': pretty(miniWithCalls(true)) }],
  [
    'SWE-agent 0.x',
    { 'a.traj': pretty(sweAgent(sweTurns('edit 1:1\nx\nend_of_edit'), 'submitted', true)) },
    'codes cache model durations',
  ],
  [
    'SWE-agent 1.x',
    { 'a.traj': pretty(sweAgent(sweTurns("str_replace_editor str_replace sum.py --old_str '-'"))) },
    'codes cache',
  ],
  ['an OpenCode export', { 'a.json': pretty(openCode(OPENCODE_REPLIES)) }],
  ["OpenCode's output", { 'a.jsonl': `Migrating the database.\n${jsonl(OPENCODE_ROWS)}` }, 'model prompt'],
  ["OpenCode's storage", openCodeStorage(false)],
  ["OpenCode's first storage", openCodeStorage(true)],
  [
    'a Gemini CLI session',
    { 'a.json': pretty({ ...GEMINI_HEADING, messages: [GEMINI_PROMPT, ...geminiReplies, geminiReply(4)] }) },
    'cost',
  ],
  ['a Gemini CLI session in rows', { 'a.jsonl': jsonl(GEMINI_ROWS) }, 'cost'],
  [
    "Gemini CLI's output",
    { 'a.jsonl': `${jsonl(GEMINI_STREAM.slice(0, 3))}\nRetrying.\n${jsonl(GEMINI_STREAM.slice(3))}` },
    'cost codes',
  ],
  [
    'a Gemini CLI checkpoint',
    { 'checkpoint-a.json': pretty({ history: GEMINI_HISTORY }) },
    'cost tokens model durations',
  ],
  ['a list of OpenHands events', { 'a.json': pretty(OPENHANDS_EVENTS) }],
  [
    'a folder of OpenHands events',
    Object.fromEntries([
      ...OPENHANDS_EVENTS.map((event) => [`s/events/${event.id}.json`, JSON.stringify(event)]),
      ['s/event_cache/0-25.json', JSON.stringify(OPENHANDS_EVENTS)],
    ]),
  ],
  ["a folder of the OpenHands SDK's events", sdkFolder('s', SDK_EVENTS, { agent: spent(4), condenser: spent(1) })],
  [
    "an evaluation on OpenHands' SDK",
    {
      'output.jsonl': jsonl([
        { instance_id: 'a', metadata: { llm: { model: 'm' } }, history: SDK_EVENTS, metrics: spent(5) },
      ]),
    },
  ],
  ['an Inspect log', { 'a.json': pretty(inspectLog([inspectSample(1)])) }, 'codes durations'],
];
