import path from 'node:path';
import { commandAction } from '../../src/agent/oversight/actions.js';
import { layerOf, objectionsTo } from '../../src/agent/oversight/decide.js';
import type { Permissions } from '../../src/config/oversight.js';

export const placeOf = (file: string) => {
  const real = path.resolve('/app', file.replace(/^~/, '/home/me'));
  return { real, names: [real], workdir: '/app', home: '/home/me' };
};

/** The operator's answer to a command, in a sandbox at /app that has no links. */
export async function verdictOn(command: string, permissions: Permissions, options = {}) {
  const action = await commandAction(command, options);
  const needs = action.needs.map((need) =>
    'path' in need && need.path ? { ...need, place: placeOf(need.path) } : need,
  );
  return objectionsTo({ ...action, needs }, [layerOf('the operator', permissions, 'default')])[0]?.verdict ?? 'allow';
}
