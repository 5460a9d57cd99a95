import fc from 'fast-check';
import { expect, test } from 'vitest';
import { splitTasks } from '../../src/dataset/split.js';

const tasksOf = (size: number, categories = 1) =>
  Array.from({ length: size }, (_, index) => ({ name: `task-${index}`, category: `c${index % categories}` }));
const heldOut = (tasks, options = {}) =>
  splitTasks(tasks, options)
    .heldOut.map(({ name }) => name)
    .sort();

test.each([
  [19, undefined, 0],
  [20, undefined, 5],
  [89, undefined, 22],
  [89, 0, 0],
  [4, 0.01, 1],
  [4, 0.99, 3],
])('of %i tasks, a share of %s holds out %i', (size, share, expected) => {
  expect(heldOut(tasksOf(size), { share })).toHaveLength(expected);
});

test('the split follows the seed, and not the order of the tasks', () => {
  const tasks = tasksOf(40, 3);
  expect(heldOut(tasks.toReversed())).toEqual(heldOut(tasks));
  expect(heldOut(tasks, { seed: 1 })).not.toEqual(heldOut(tasks));
});

test('a critical task is never held out', () => {
  const pinned = heldOut(tasksOf(40));
  expect(heldOut(tasksOf(40), { pinned }).filter((name) => pinned.includes(name))).toEqual([]);
});

test('each category gives about its share, and a new task moves few others', () => {
  const property = fc.property(
    fc.integer({ min: 20, max: 200 }),
    fc.integer({ min: 1, max: 9 }),
    fc.nat(),
    (size, categories, seed) => {
      const tasks = tasksOf(size, categories);
      const held = heldOut(tasks, { seed });
      for (const { category } of tasks.slice(0, categories)) {
        const own = tasks.filter((task) => task.category === category);
        expect(Math.abs(own.filter(({ name }) => held.includes(name)).length - own.length / 4)).toBeLessThan(1.5);
      }
      const later = heldOut(tasksOf(size + 1, categories), { seed });
      expect(held.filter((name) => !later.includes(name)).length).toBeLessThanOrEqual(2);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 50 });
});
