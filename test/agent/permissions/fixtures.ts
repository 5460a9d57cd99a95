import { readdirSync } from 'node:fs';
import path from 'node:path';
import { expect } from 'vitest';
import { commandAction } from '../../../src/agent/permissions/actions.js';
import { objectionsTo, permissionLayerOf } from '../../../src/agent/permissions/decide.js';
import type { Permissions } from '../../../src/config/schema/permissions.js';
import { shellQuote } from '../../../src/support/text/text.js';

export const placeOf = (file: string) => {
  const real = path.resolve('/app', file.replace(/^~/, '/home/me'));
  return { real, names: [real], workdir: '/app', home: '/home/me' };
};

/** The user's answer to a command, in a sandbox at /app that has no links. */
export async function verdictOn(command: string, permissions: Permissions, options = {}) {
  const action = await commandAction(command, options);
  const needs = action.accesses.map((need) =>
    'path' in need && need.path ? { ...need, resolved: placeOf(need.path) } : need,
  );
  return (
    objectionsTo({ ...action, accesses: needs }, [permissionLayerOf('the user', permissions, 'default')])[0]?.verdict ??
    'allow'
  );
}

/** Someone who gives these answers in turn, and then says no. */
export function person(...answers: string[]) {
  const questions = [];
  const ask = async (question) => answers[questions.push(question) - 1] ?? 'no';
  return { questions, ask };
}

export const filesIn = ({ sandbox }) => readdirSync(sandbox.paths.workdir).sort();
export const printing = (output: object) => `echo ${shellQuote(JSON.stringify(output))}`;
export const REFUSED = expect.stringContaining('Permission refused');
