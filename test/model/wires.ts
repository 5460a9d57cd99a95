/** How each protocol words the same replies and requests, so that one suite can run over both. */

const USAGE = { input: 100, cached: 40, output: 20 };
const halves = (text) => [text.slice(0, text.length >> 1), text.slice(text.length >> 1)];

export const chunk = (delta, finish_reason = null) => ({ choices: [{ index: 0, delta, finish_reason }] });

const chatUsage = (usage) =>
  usage && {
    prompt_tokens: usage.input,
    completion_tokens: usage.output,
    prompt_tokens_details: { cached_tokens: usage.cached },
  };

export const chatWire = {
  api: 'chat',
  path: '/v1/chat/completions',
  opening: (text) => [chunk({ role: 'assistant', content: text })],
  events: ({ text = '', calls = [], thought, cut, usage = USAGE }) => [
    ...(thought ? halves(thought).map((part) => chunk({ reasoning_content: part })) : []),
    ...halves(text).map((content) => chunk({ content })),
    ...calls.flatMap(({ id, name = 'shell', args }, index) => [
      chunk({ tool_calls: [{ index, id, type: 'function', function: { name, arguments: '' } }] }),
      ...halves(args).map((part) => chunk({ tool_calls: [{ index, function: { arguments: part } }] })),
    ]),
    chunk({}, cut ? 'length' : calls.length > 0 ? 'tool_calls' : 'stop'),
    ...(usage ? [{ choices: [], usage: chatUsage(usage) }] : []),
    '[DONE]',
  ],
  whole: ({ text, calls = [], usage = USAGE }) => ({
    choices: [
      {
        message: {
          content: text,
          tool_calls: calls.map(({ id, args }) => ({ id, function: { name: 'shell', arguments: args } })),
        },
      },
    ],
    usage: chatUsage(usage),
  }),
  transcript: (body) =>
    body.messages
      .slice(1)
      .flatMap((turn) =>
        turn.role === 'tool'
          ? [`result ${turn.tool_call_id}: ${turn.content}`]
          : [
              ...(turn.reasoning_content ? [`thought: ${turn.reasoning_content}`] : []),
              ...(turn.content ? [`${turn.role}: ${turn.content}`] : []),
              ...(turn.tool_calls ?? []).map(
                (call) => `call ${call.id}: ${call.function.name} ${call.function.arguments}`,
              ),
            ],
      ),
};

export const reasoningItem = (id, text) => ({
  type: 'reasoning',
  id,
  summary: [{ type: 'summary_text', text }],
  encrypted_content: `sealed ${text}`,
});

export const messageItem = (id, text) => ({
  type: 'message',
  id,
  role: 'assistant',
  status: 'completed',
  content: [{ type: 'output_text', text, annotations: [] }],
});

export const callItem = ({ id, name = 'shell', args }) => ({
  type: 'function_call',
  id: `fc_${id}`,
  call_id: id,
  name,
  arguments: args,
});

const wholeResponse = ({ text, calls = [], thought, cut, usage = USAGE }) => ({
  status: cut ? 'incomplete' : 'completed',
  error: null,
  incomplete_details: cut ? { reason: 'max_output_tokens' } : null,
  output: [
    ...(thought ? [reasoningItem('rs_1', thought)] : []),
    ...(text ? [messageItem('msg_1', text)] : []),
    ...calls.map(callItem),
  ],
  usage: usage && {
    input_tokens: usage.input,
    output_tokens: usage.output,
    input_tokens_details: { cached_tokens: usage.cached },
  },
});

const CREATED = { type: 'response.created', response: { status: 'in_progress', output: [] } };

export const responsesWire = {
  api: 'responses',
  path: '/v1/responses',
  opening: (delta) => [CREATED, { type: 'response.output_text.delta', output_index: 0, delta }],
  events(reply) {
    const response = wholeResponse(reply);
    const items = response.output.map((item, index) => ({
      type: 'response.output_item.done',
      output_index: index,
      item,
    }));
    return [CREATED, ...items, { type: `response.${response.status}`, response }];
  },
  whole: wholeResponse,
  transcript: (body) =>
    body.input.map((item) => {
      if (item.type === 'reasoning') return item.encrypted_content.replace('sealed', 'thought:');
      if (item.type === 'function_call') return `call ${item.call_id}: ${item.name} ${item.arguments}`;
      if (item.type === 'function_call_output') return `result ${item.call_id}: ${item.output}`;
      return `${item.role}: ${item.content[0].text ?? item.content}`;
    }),
};

export const WIRES = [chatWire, responsesWire];
