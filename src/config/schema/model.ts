import { dollarAmount, nonEmptyText, positiveInteger, seconds } from './values.js';

const rates = {
  input: dollarAmount,
  cached_input: dollarAmount,
  cache_write: { ...dollarAmount, description: 'By default, 1.25 times the input rate.' },
  cache_write_1h: {
    ...dollarAmount,
    description: 'For a write that is kept an hour. By default, twice the input rate.',
  },
  output: dollarAmount,
} as const;

const tier = {
  type: 'object',
  additionalProperties: false,
  required: ['above_tokens', 'input', 'output'],
  properties: { above_tokens: positiveInteger, ...rates },
} as const;

const fallbackSchema = {
  type: 'object',
  additionalProperties: false,
  properties: {
    name: nonEmptyText,
    base_url: nonEmptyText,
    api_key: { type: 'string' },
    headers: {
      type: 'object',
      additionalProperties: { type: 'string' },
      description: 'HTTP headers for every request to this server. Their values are masked as secrets.',
    },
    api: { enum: ['chat', 'responses', 'anthropic', 'gemini'] },
    reasoning_effort: nonEmptyText,
    temperature: { type: 'number', minimum: 0 },
    max_output_tokens: positiveInteger,
    context_tokens: positiveInteger,
    images: { type: 'boolean', description: 'False for a model that takes no images.' },
    timeout_sec: seconds,
    idle_timeout_sec: seconds,
    retries: { type: 'integer', minimum: 0 },
    outage_wait_sec: {
      type: 'number',
      minimum: 0,
      maximum: 21_600,
      description: 'How long calls wait for a server that has stopped answering.',
    },
    price: {
      description: 'Dollars per million tokens.',
      type: 'object',
      additionalProperties: false,
      required: ['input', 'output'],
      properties: {
        ...rates,
        tiers: {
          type: 'array',
          items: tier,
          description: 'Other rates for the whole of a call whose input is above a number of tokens.',
        },
      },
    },
  },
} as const;

export const modelSchema = {
  ...fallbackSchema,
  properties: {
    ...fallbackSchema.properties,
    fallbacks: { type: 'array', items: fallbackSchema, description: 'Other models, for middleware to turn to.' },
  },
} as const;
