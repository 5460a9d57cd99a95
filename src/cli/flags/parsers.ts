// Each parser turns a flag's text into its value, or says what to write instead.

import { InvalidArgumentError } from 'commander';
import { type NumberRange, SETTING_CHOICES, SETTING_RANGES } from '../../workflows/project/choices.js';

export function wholeNumberParser({ minimum, maximum }: NumberRange) {
  return (text: string): number => {
    if (/^\d+$/.test(text) && Number(text) >= minimum && Number(text) <= maximum) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${minimum} to ${maximum}.`);
  };
}

export function decimalParser({ minimum, maximum }: NumberRange) {
  return (text: string): number => {
    if (/^\d*\.?\d+$/.test(text) && Number(text) >= minimum && Number(text) <= maximum) return Number(text);
    throw new InvalidArgumentError(`Give a number from ${minimum} to ${maximum}, with a dot for decimals.`);
  };
}

export function parsePositiveNumber(text: string): number {
  if (/^\d*\.?\d+$/.test(text) && Number(text) > 0) return Number(text);
  throw new InvalidArgumentError('Give a number above 0, with a dot for decimals and no unit.');
}

export function parseInPlaceSandbox(text: string): string {
  if (SETTING_CHOICES.inPlaceSandbox.some((name) => name === text)) return text;
  throw new InvalidArgumentError(
    'ahe run needs a sandbox that works on your folder in place. Leave out --sandbox to use bubblewrap, ' +
      'or pass --sandbox process for no isolation, such as inside a container of your own.',
  );
}

/** Adds one `KEY=VALUE` to those that earlier uses of the flag gave. */
export function parseCondition(text: string, earlier: Record<string, string[]> = {}): Record<string, string[]> {
  const [, key, value] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
  if (!key || !value) throw new InvalidArgumentError('Write it as KEY=VALUE, such as difficulty=hard.');
  return { ...earlier, [key]: [...(Object.hasOwn(earlier, key) ? (earlier[key] ?? []) : []), value] };
}

/** Anything that looks like a number is held to be one, so that `25%` gets an error and is not taken for a folder. */
export function parseShareOrFolder(text: string): number | string {
  const looksLikeNumber = /^-?[\d.,]+%?$/.test(text) && /\d/.test(text);
  return looksLikeNumber ? decimalParser(SETTING_RANGES.holdout)(text) : parseNonEmpty(text);
}

export function parseNonEmpty(text: string): string {
  if (text.trim() === '') throw new InvalidArgumentError('It cannot be empty.');
  return text;
}
