// The protocols that ahe speaks to model servers. Each only translates requests and replies.
import type { Api } from '../model.js';
import { anthropic } from './anthropic.js';
import { chat } from './chat.js';
import { gemini } from './gemini.js';
import type { ModelProtocol } from './protocol.js';
import { responses } from './responses.js';

export const PROTOCOLS: Record<Api, ModelProtocol<object>> = { chat, responses, anthropic, gemini };
