import { sha256 } from '../support/files.js';
import type { CompletionRequest, ModelSettings } from './model.js';

/**
 * The same throughout a conversation. OpenAI routes by the start of the prompt, which all trials of a harness share,
 * and spills a busy route over to machines that lack the cache.
 */
export function promptCacheKey({ system, messages }: CompletionRequest, settings: ModelSettings): string | undefined {
  return settings.sendsCacheKey ? sha256(`${system}\n${messages[0]?.content}`).slice(0, 32) : undefined;
}
