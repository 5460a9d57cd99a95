import { MODEL_APIS } from '../../support/services/model-apis.js';
import {
  described,
  dollarAmount,
  nonEmptyText,
  nonNegativeInteger,
  positiveInteger,
  seconds,
  textMap,
} from './values.js';

const rates = {
  input: described(dollarAmount, 'The rate for input tokens.'),
  cached_input: described(
    dollarAmount,
    'The rate for input that is read from the cache. The default is the input rate.',
  ),
  cache_write: described(
    dollarAmount,
    'The rate for input that is written to the cache. The default is 1.25 times the input rate.',
  ),
  cache_write_1h: described(
    dollarAmount,
    'The rate for input that is cached for an hour. The default is twice the input rate.',
  ),
  output: described(dollarAmount, 'The rate for output tokens.'),
} as const;

const tier = {
  type: 'object',
  additionalProperties: false,
  required: ['above_tokens', 'input', 'output'],
  properties: {
    above_tokens: described(positiveInteger, 'The tier applies to a call with more input tokens than this.'),
    ...rates,
  },
} as const;

const fallbackSchema = {
  type: 'object',
  additionalProperties: false,
  properties: {
    name: described(nonEmptyText, "The model's name on its server. The default is `LLM_MODEL`."),
    base_url: described(
      nonEmptyText,
      "The server's address, such as `http://localhost:8000/v1`. The default is `LLM_BASE_URL`, then `OPENAI_BASE_URL`, then the address of the vendor whose protocol is used.",
    ),
    api_key: {
      type: 'string',
      description:
        "The server's key. The default is `LLM_API_KEY`, then the vendor's own variable, such as `OPENAI_API_KEY`, `ANTHROPIC_API_KEY` or `GEMINI_API_KEY`.",
    },
    headers: described(textMap, 'HTTP headers for every request to this server. Their values are masked as secrets.'),
    api: {
      enum: MODEL_APIS,
      description:
        "The server's protocol. The default is `responses` at OpenAI's address, `anthropic` at Anthropic's, and otherwise `chat` until the server asks for `responses`. Gemini CLI makes it `gemini`.",
    },
    reasoning_effort: described(
      nonEmptyText,
      "How much the model reasons, such as `low` or `high`. The default is the server's.",
    ),
    temperature: { type: 'number', minimum: 0, description: "The sampling temperature. The default is the server's." },
    max_output_tokens: described(
      positiveInteger,
      "The most tokens in one reply. The default is the server's; with `api: anthropic` it is 32,000, or 64,000 at the two highest efforts.",
    ),
    context_tokens: described(
      positiveInteger,
      "The size of the model's context window. A larger request gives a warning. By default it is unknown.",
    ),
    images: { type: 'boolean', description: 'Whether the model takes images. The default is `true`.' },
    timeout_sec: described(
      seconds,
      'The deadline for one request, up to the last byte of its reply. The default is 1200.',
    ),
    idle_timeout_sec: described(seconds, 'The longest silence once the model has begun to write. The default is 300.'),
    retries: described(
      nonNegativeInteger,
      'How often a request is sent again after a temporary failure. The default is 6.',
    ),
    outage_wait_sec: {
      description:
        'How long calls wait for a server that has stopped answering. The default is 3600, or 0 with `fallbacks` or `retries: 0`.',
      type: 'number',
      minimum: 0,
      maximum: 21_600,
    },
    price: {
      description:
        "The model's rates, in dollars per million tokens. Without them, a cost is known only if the server states it.",
      type: 'object',
      additionalProperties: false,
      required: ['input', 'output'],
      properties: {
        ...rates,
        tiers: {
          type: 'array',
          items: tier,
          description:
            'Other rates for long prompts. A whole call is billed at the highest tier that its input passes.',
        },
      },
    },
  },
} as const;

export const modelSchema = {
  description: 'The model that the agent uses. `model: NAME` is short for `model.name`.',
  ...fallbackSchema,
  properties: {
    ...fallbackSchema.properties,
    fallbacks: {
      type: 'array',
      items: fallbackSchema,
      description:
        'Other models, which middleware such as `ahe:llm-failover` may ask after this one has failed. Each takes the keys of `model`.',
    },
  },
} as const;
