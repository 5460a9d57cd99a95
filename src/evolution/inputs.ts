import type { Config } from '../config/config.js';
import type { Task } from '../dataset/task.js';
import type { ModelSettings } from '../model/model.js';
import type { RunInputs } from './state.js';

/** The server's address, its key and its prices may change during a run. What the model is asked for may not. */
export function inputsOf(config: Config, tasks: readonly Task[], sandbox: string, model?: ModelSettings): RunInputs {
  return {
    agent: config.agent,
    tasks: Object.fromEntries(tasks.map(({ name, checksum }) => [name, checksum])),
    model: model && {
      name: model.name,
      api: model.api,
      reasoning_effort: model.reasoningEffort,
      temperature: model.temperature,
      max_output_tokens: model.maxOutputTokens,
    },
    limits: model && config.limits,
    sandbox,
    k: config.k,
  };
}
