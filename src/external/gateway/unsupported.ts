// Requests for a model that the gateway cannot carry. An agent that makes no other kind is set up wrongly.
import { InputError } from '../../support/errors.js';
import { oneLine } from '../../support/text/text.js';

const OTHER_PROTOCOLS: [string, RegExp][] = [
  ["Vertex AI's API", /\/publishers\/.+:\w+$|:(stream)?(raw)?predict$/i],
  ["Gemini Code Assist's API", /\/v1internal:/],
  ["Gemini's Interactions API", /\/v1\w*\/interactions$/],
  ["Bedrock's API", /\/model\/.+\/(converse|invoke)[\w-]*$/],
  ["Ollama's API", /\/api\/(chat|generate|tags|show|version|ps|pull)$/],
  ["Azure OpenAI's API", /\/openai\/deployments\//],
  ["OpenAI's legacy Completions API", /^\/v1\/completions$/],
];
const ASKS_FOR_A_REPLY = /chat|complet|messages|responses|generat|converse|invoke|predict|interactions|inference/i;
const IS_PROBE = /(count_?tokens|input_tokens|\/api\/(show|pull))$/i;

export const SUPPORTED_ROUTES =
  'The gateway serves POST /v1/chat/completions, /v1/responses, /v1/messages, ' +
  'and /v1beta/models/MODEL:generateContent or :streamGenerateContent.';

/** The gateway's reason for turning a request away, to be told if the agent never reaches the model. */
export class UnsupportedRequest extends InputError {
  constructor(
    message: string,
    /** The request only asked what the server has, as an agent that works may do too. */
    readonly isProbe: boolean,
  ) {
    super(message);
  }
}

/** Undefined for a request that is not meant for a model, such as a health check or telemetry. */
export function unsupportedRequestError(method: string, path: string, refusal: { status: number; message: string }) {
  const protocol = OTHER_PROTOCOLS.find(([, shape]) => shape.test(path))?.[0];
  const isCall = (method === 'POST' || refusal.status === 426) && ASKS_FOR_A_REPLY.test(path) && !IS_PROBE.test(path);
  // These two are about what one trial sent, and not about how the agent is set up.
  if ((!isCall && !protocol) || refusal.status === 413 || refusal.status === 429) return undefined;
  const request = `${method} ${oneLine(path, 200)}`;
  const cause = protocol
    ? `It speaks ${protocol} (${request}), which ahe's gateway lacks.`
    : `ahe's gateway turned away its ${request}: ${refusal.message}`;
  const fix =
    'Have it use Chat Completions or Responses at $OPENAI_BASE_URL with $OPENAI_API_KEY, ' +
    'Anthropic Messages at $ANTHROPIC_BASE_URL with $ANTHROPIC_API_KEY, ' +
    "or Gemini's generateContent at $GOOGLE_GEMINI_BASE_URL with $GEMINI_API_KEY.";
  return new UnsupportedRequest(`The agent never reached the model. ${cause}\n${fix}`, !isCall);
}
