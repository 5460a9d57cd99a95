import { parse, stringify } from 'yaml';
import { fileText } from '../../src/harness/snapshot.js';
import { ModelError } from '../../src/model/model.js';
import { type Script, scriptedModel } from '../agent/fixtures.js';
import { edited, SEED } from '../harness/fixtures.js';

export const TOOLS = ['read', 'write', 'edit', 'search', 'glob', 'background'];

export function registration(middlewares: object[], tools = TOOLS) {
  const seed = parse(fileText(SEED, 'code_agent.yaml'));
  const stock = tools.map((name) => ({ name, binding: `ahe:${name}` }));
  return { 'code_agent.yaml': stringify({ ...seed, tools: [...seed.tools, ...stock], middlewares }) };
}

/** The seed with every stock tool. */
export const WITH_TOOLS = edited(SEED, registration([]));

/** The seed with every stock tool and one stock middleware. */
export function withStock(name: string, params = {}, entry = {}) {
  return edited(SEED, registration([{ import: `ahe:${name}`, params, ...entry }]));
}

export function modelWith(settings: object, script: Script = []) {
  return { ...scriptedModel(script), ...settings };
}

export const failure = (kind: ModelError['kind'], status?: number) => () => {
  throw new ModelError(kind, `scripted ${kind}`, status);
};

/** What middleware said to the model, by the trace. */
export function said({ steps }): string[] {
  return steps.filter((step) => step.source === 'user' && step.extra?.middleware).map((step) => step.message);
}

/** A turn that does something behind the agent's back first. */
export const after = (action: () => unknown, turn) => async () => {
  await action();
  return turn;
};
