import { createRequire } from 'node:module';

export function aheVersion(): string {
  return createRequire(import.meta.url)('../../package.json').version;
}
