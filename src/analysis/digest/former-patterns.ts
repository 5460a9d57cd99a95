import type { Analysis } from '../record.js';

/**
 * The model's patterns that the last round had and this one lacks. A failure that the model did not get to may
 * still belong to one. A first-pass pattern also goes when the model takes over its tasks, so its going says nothing.
 */
export function patternsNoLongerSeen({ model, former_patterns, tasks, grouping_shortfall }: Analysis) {
  const former = model ? former_patterns.filter(({ tasks_before, origin }) => tasks_before && origin === 'model') : [];
  const isWhole = !grouping_shortfall && !tasks.some(({ shortfall }) => shortfall);
  return { patterns: former, label: isWhole ? 'No longer seen' : 'Not seen, though some failures are unexplained' };
}
