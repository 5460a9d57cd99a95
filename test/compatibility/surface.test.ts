import { expect, test } from 'vitest';
import { currentSurface, promisedSurface } from './surface.js';

test('nothing has left the public surface', () => {
  const current = new Set(currentSurface());
  const promised = promisedSurface();

  expect(promised).toEqual(
    expect.arrayContaining([
      'command ahe evolve --policy measured',
      'exit 3 infrastructure',
      'schema ahe-config .model.price.input',
      'export ahe evolve',
      'type ahe/harness Middleware.beforeAgent',
    ]),
  );
  expect(
    promised.filter((line) => !current.has(line)),
    'Users rely on these. Put them back: see docs/reference/compatibility.md',
  ).toEqual([]);
});
