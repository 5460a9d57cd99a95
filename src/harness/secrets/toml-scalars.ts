// The TOML parser gives no positions, so this follows the keys, and leaves the reading of each value to it.

import { parse, TomlError } from 'smol-toml';
import type { KeyPath, Scalar } from './scalar.js';

const TOKEN =
  /#.*|"""(?:\\[\s\S]|[^\\])*?"{3,5}|'''[\s\S]*?'{3,5}|"(?:\\.|[^"\\\r\n])*"?|'[^'\r\n]*'?|[[\]{}=,\n]|[^\s[\]{}=,#"']+/g;

/** An inline table or an array that is still open. Only an array has an index. */
interface Container {
  path: KeyPath;
  index?: number;
}

export function tomlScalars(text: string): Scalar[] {
  const scalars: Scalar[] = [];
  const open: Container[] = [];
  let table: KeyPath = [];
  let keys: string[] = [];
  let isValue = false;
  for (const { 0: token, index: start } of text.matchAll(TOKEN)) {
    const within = open.at(-1);
    const inArray = within?.index !== undefined;
    if (token.startsWith('#') || (token === '\n' && within)) continue;
    if (token === '\n' || token === ',') {
      if (within?.index !== undefined) within.index += 1;
      [keys, isValue] = [[], false];
    } else if (token === '=') isValue = true;
    else if (token === ']' || token === '}') {
      if (within) open.pop();
      else table = keys;
    } else if (isValue || inArray) {
      const path = [...(within?.path ?? table), ...(inArray ? [within.index ?? 0] : keys)];
      if (token === '[' || token === '{') {
        open.push({ path, index: token === '[' ? 0 : undefined });
        [keys, isValue] = [[], false];
      } else scalars.push({ path, value: readToken(token), start, end: start + token.length });
    } else if (token !== '[')
      keys.push(...(/^["']/.test(token) ? [readToken(token)] : token.split('.').filter(Boolean)));
  }
  return scalars;
}

function readToken(token: string): string {
  try {
    return /^["']/.test(token) ? String(parse(`value = ${token}`).value) : token;
  } catch (error) {
    if (error instanceof TomlError) return token.slice(1);
    throw error;
  }
}
