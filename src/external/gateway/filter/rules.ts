// What the filters of the protocols have in common.
import type { JsonObject } from '../../../support/formats/lenient-json.js';

/** Is told of each thing that is removed from a request. */
export type OnLeftOut = (what: string) => void;

export const NO_STORED_STATE = 'The gateway keeps no state with the provider: send the whole history in each request.';
export const NO_PROVIDER_TOOLS = 'Tools that the provider runs, such as web search, are not available.';
export const NO_FETCHING = 'The provider may not fetch a URL for the agent. Send the content itself, as base64.';
export const ONE_REPLY = 'must be 1. Make one call for each reply.';

export const wordSet = (text: string) => new Set(text.split(/\s+/));

export function allowedFields(fields: JsonObject, allowed: Set<string>, onLeftOut: OnLeftOut, prefix = ''): JsonObject {
  for (const name of Object.keys(fields)) if (!allowed.has(name)) onLeftOut(`the field ${prefix}${name}`);
  return Object.fromEntries(Object.entries(fields).filter(([name]) => allowed.has(name)));
}
