/** The values of `model.api`. Each has a line in `src/model/protocols/registry.ts`, which may not be imported here. */
export const MODEL_APIS = ['chat', 'responses', 'anthropic', 'gemini'] as const;
