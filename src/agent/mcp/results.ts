import { isDeepStrictEqual } from 'node:util';
import type { CallToolResult, ContentBlock } from '@modelcontextprotocol/sdk/types.js';
import { tryParseJson } from '../../support/formats/lenient-json.js';
import type { Image, ToolResult } from '../api.js';

const IMAGE_TYPES: readonly Image['mediaType'][] = ['image/png', 'image/jpeg', 'image/gif', 'image/webp'];

/** What the model gets of a server's result. It is told of each part that it cannot be given. */
export function toToolResult({ content, structuredContent, isError = false }: CallToolResult): ToolResult {
  const parts = content.map(partOf);
  const texts = parts.filter((part) => typeof part === 'string');
  const images = parts.filter((part) => typeof part !== 'string');
  // Servers are asked to repeat their structured content as text, which need not be paid for twice.
  if (structuredContent && !texts.some((text) => isDeepStrictEqual(tryParseJson(text), structuredContent)))
    texts.push(JSON.stringify(structuredContent));
  const silence = isError ? 'The tool failed, and gave no reason.' : 'The tool gave no text.';
  return { content: texts.join('\n') || silence, isError, ...(images.length > 0 && { images }) };
}

function partOf(block: ContentBlock): string | Image {
  switch (block.type) {
    case 'text':
      return block.text;
    case 'image':
    case 'audio':
      return imageOf(block.mimeType, block.data) ?? `[${block.mimeType} content, which cannot be shown]`;
    case 'resource_link':
      return `[link to ${block.name}: ${block.uri}] ${block.description ?? ''}`.trim();
    case 'resource': {
      const { resource } = block;
      if ('text' in resource) return `[${resource.uri}]\n${resource.text}`;
      return imageOf(resource.mimeType, resource.blob) ?? `[${resource.uri}: binary content, which cannot be shown]`;
    }
  }
}

function imageOf(mimeType: string | undefined, data: string): Image | undefined {
  const mediaType = IMAGE_TYPES.find((type) => type === mimeType);
  return mediaType && data ? { mediaType, data } : undefined;
}
