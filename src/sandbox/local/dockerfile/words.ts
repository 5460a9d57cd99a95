import type { EnvVariables } from '../../../support/env-variables.js';

const VARIABLE = String.raw`\$\{(?<braced>\w+)(?:(?<operator>:?[-+])(?<word>[^}]*))?\}|\$(?<bare>\w+)`;
const UNQUOTED = new RegExp(
  String.raw`'(?<literal>[^']*)'|"(?<quoted>(?:[^"\\]|\\.)*)"|\\(?<escaped>.)|${VARIABLE}`,
  'g',
);
const QUOTED = new RegExp(String.raw`\\(?<escaped>["$\\])|${VARIABLE}`, 'g');

/** Reads one word of a Dockerfile as Docker does: quotes, backslashes, `$NAME`, `${NAME:-x}` and `${NAME:+x}`. */
export function expandWord(text: string, variables: EnvVariables, syntax = UNQUOTED): string {
  return text.replace(syntax, (...match) => {
    const {
      literal,
      quoted,
      escaped,
      braced,
      bare,
      operator,
      word = '',
    }: Record<string, string | undefined> = match.at(-1);
    if (quoted !== undefined) return expandWord(quoted, variables, QUOTED);
    const name = braced ?? bare;
    if (name === undefined) return literal ?? escaped ?? '';
    const value = variables[name];
    if (!operator) return value ?? '';
    const isSet = operator.startsWith(':') ? Boolean(value) : value !== undefined;
    if (operator.endsWith('+')) return isSet ? expandWord(word, variables) : '';
    return isSet ? (value ?? '') : expandWord(word, variables);
  });
}
