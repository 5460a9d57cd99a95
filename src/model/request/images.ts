import { count } from '../../support/text/text.js';
import type { CompletionRequest, ModelImage, ModelMessage, ToolMessage } from '../model.js';
import { memoized } from './memo.js';

export function imagesOf(message: ModelMessage): readonly ModelImage[] {
  return (message.role === 'tool' && message.images) || [];
}

function hasImages({ messages }: CompletionRequest): boolean {
  return messages.some((message) => imagesOf(message).length > 0);
}

export function dataUrl({ mediaType, data }: ModelImage): string {
  return `data:${mediaType};base64,${data}`;
}

/** Puts a note where each result's images were. The same request, if it has none. */
export function withoutImages(request: CompletionRequest): CompletionRequest {
  if (!hasImages(request)) return request;
  const messages = request.messages.map((message) =>
    message.role === 'tool' && message.images?.length ? withNote(message) : message,
  );
  return { ...request, messages };
}

const withNote = memoized(({ images = [], ...result }: ToolMessage): ToolMessage => {
  const note = `[${count(images.length, 'image')} left out, which this model cannot view.]`;
  return { ...result, content: `${result.content}\n${note}` };
});
