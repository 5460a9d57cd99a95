import { readFileSync } from 'node:fs';

const { dependencies, peerDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));

/** The packages that are loaded from node_modules. All others are bundled. diff is installed only for its types. */
export const INSTALLED = Object.keys({ ...dependencies, ...peerDependencies }).filter((name) => name !== 'diff');

export const FOR_NODE = {
  bundle: true,
  metafile: true,
  platform: 'node',
  target: 'node20',
  mainFields: ['module', 'main'],
  logLevel: 'warning',
};
