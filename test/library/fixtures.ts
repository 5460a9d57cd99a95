import type { Project } from '../cli/project.js';

/** The options that aim a call of the library at a project and its scripted model. */
export function inProject({ dir, env }: Project, config: object = {}) {
  const model = { name: 'scripted', base_url: env.OPENAI_BASE_URL, api_key: env.OPENAI_API_KEY };
  return { dir, config: { model, ...config } };
}
