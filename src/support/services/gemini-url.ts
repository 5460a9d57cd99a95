export const GEMINI_HOST = 'generativelanguage.googleapis.com';
/** Vertex AI has the same calls under its publisher. */
const HOLDS_MODELS = /\/(v\d+((alpha|beta)\d*)?|publishers\/google)$/;

/**
 * Where a server has Gemini's `models/`. Google's clients take an address without the version, and its
 * OpenAI-compatible endpoint is one folder below.
 */
export function geminiBaseUrl(address: string): string {
  if (!URL.canParse(address)) return address;
  const url = new URL(address);
  const folder = url.pathname.replace(/\/+$/, '').replace(/(?<=\/v1beta)\/openai$/, '');
  url.pathname = HOLDS_MODELS.test(folder) ? folder : `${folder}/v1beta`;
  return url.href;
}
