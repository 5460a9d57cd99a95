import { renderPrompt } from '../support/assets.js';
import type { CallOptions, CompletionRequest, Model, ModelReply } from './model.js';

/** The smallest request that shows whether a model answers and calls tools. `label` sets it apart from those answered before. */
export function pingRequest(label = ''): CompletionRequest {
  const prompt = renderPrompt('ping');
  const tools = [
    { name: 'ping', description: 'Shows that tools work.', inputSchema: { type: 'object', properties: {} } },
  ];
  return { system: `${prompt} ${label}`.trim(), messages: [{ role: 'user', content: prompt }], tools };
}

export function ping(model: Model, options: CallOptions, label?: string): Promise<ModelReply> {
  return model.complete(pingRequest(label), options);
}
