import { GEMINI_HOST } from '../../support/services/gemini-url.js';
import type { ModelConfig } from '../schema/schema.js';

export const OPENAI = { url: 'https://api.openai.com/v1', api: 'responses', keyVariable: 'OPENAI_API_KEY' } as const;
export const ANTHROPIC = {
  url: 'https://api.anthropic.com/v1',
  api: 'anthropic',
  keyVariable: 'ANTHROPIC_API_KEY',
} as const;
export const GOOGLE = { url: `https://${GEMINI_HOST}/v1beta`, api: 'gemini', keyVariable: 'GEMINI_API_KEY' } as const;

export function baseUrlOf({ base_url, api }: ModelConfig = {}): string {
  const url = base_url ?? (api === 'anthropic' ? ANTHROPIC : api === 'gemini' ? GOOGLE : OPENAI).url;
  // Anthropic's own clients take its address without the version.
  return `${url.replace(/\/+$/, '')}/v1` === ANTHROPIC.url ? ANTHROPIC.url : url;
}

/** Whose own server a model is at, if anyone's. */
export function vendorOf(model: ModelConfig | undefined) {
  const url = baseUrlOf(model);
  // In any other protocol, Google's is one of the many OpenAI-compatible servers.
  const vendors = model?.api === 'gemini' ? [OPENAI, ANTHROPIC, GOOGLE] : [OPENAI, ANTHROPIC];
  return vendors.find((vendor) => URL.canParse(url) && new URL(url).host === new URL(vendor.url).host);
}

export function isWebAddress(text: string): boolean {
  return /^https?:\/\//.test(text) && URL.canParse(text);
}
