import { readdirSync, readFileSync } from 'node:fs';
import { assetPath } from '../../support/assets.js';
import { didYouMean } from '../../support/text/text.js';
import type { Snapshot } from '../snapshot.js';

export const STOCK_PREFIX = 'ahe:';

const STOCK_FOLDERS = {
  middleware: { folder: 'middleware', ending: '.ts' },
  tool: { folder: 'tool_descriptions', ending: '.tool.yaml' },
};
export type StockKind = keyof typeof STOCK_FOLDERS;

let files: Snapshot | undefined;

export const isStock = (reference: string) => reference.startsWith(STOCK_PREFIX);

/** The tools and middleware that ship with ahe, laid out as a workspace, with `ahe:` before each path. */
export function stockFiles(): Snapshot {
  files ??= new Map(
    readdirSync(assetPath('stock'), { recursive: true, encoding: 'utf8' })
      .filter((file) => /\.(ts|yaml)$/.test(file))
      .sort()
      .map((file) => [STOCK_PREFIX + file, readFileSync(assetPath(`stock/${file}`))]),
  );
  return files;
}

/** The file behind `ahe:<name>`, or else what to write instead. */
export function findStock(kind: StockKind, reference: string): { file: string } | { hint: string } {
  const { folder, ending } = STOCK_FOLDERS[kind];
  const place = `${STOCK_PREFIX}${folder}/`;
  const names = [...stockFiles().keys()]
    .filter((file) => file.startsWith(place))
    .map((file) => STOCK_PREFIX + file.slice(place.length, -ending.length));
  if (names.includes(reference)) return { file: place + reference.slice(STOCK_PREFIX.length) + ending };
  return { hint: didYouMean(reference, names) ?? `There are: ${names.join(', ')}.` };
}
