import { expect, test } from 'vitest';
import { commandsPage } from '../../scripts/reference/commands.js';
import { configurationPage } from '../../scripts/reference/configuration.js';
import { createProgram } from '../../src/cli/program.js';
import { configSchema } from '../../src/config/schema/schema.js';
import { readAsset } from '../../src/support/assets.js';
import { EXIT } from '../../src/support/errors.js';

const commands = readAsset('docs/reference/commands.md');

test('the reference is what `npm run generate` would write', () => {
  expect(commands).toBe(commandsPage(createProgram()));
  expect(readAsset('docs/reference/configuration.md')).toBe(configurationPage(configSchema));
});

test('it lists every exit code', () => {
  expect(commands.match(/(?<=^\| )\d+(?= \|)/gm).map(Number)).toEqual(Object.values(EXIT));
});
