import { renderPrompt } from '../support/assets.js';
import type { CallOptions, Model, ModelReply } from './model.js';

/** The smallest call that shows whether a model answers and calls tools. `label` sets it apart from those answered before. */
export function ping(model: Model, options: CallOptions, label = ''): Promise<ModelReply> {
  const prompt = renderPrompt('ping');
  const tools = [
    { name: 'ping', description: 'Shows that tools work.', inputSchema: { type: 'object', properties: {} } },
  ];
  return model.complete(
    { system: `${prompt} ${label}`.trim(), messages: [{ role: 'user', content: prompt }], tools },
    options,
  );
}
