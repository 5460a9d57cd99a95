import { expect, test } from 'vitest';
import { readAtif } from '../../../src/trace/formats/atif.js';
import { usageOfTrace } from '../../../src/trace/usage.js';

const call = (prompt_tokens, cached_tokens, total_tokens?) => ({
  source: 'agent',
  metrics: { prompt_tokens, cached_tokens, completion_tokens: 10, extra: { total_tokens } },
});

test.each([
  ['follows the rule', { steps: [call(1000, 900, 1010), call(1200, 100)] }, 2200],
  ['has more cached tokens than prompt tokens in one call', { steps: [call(100, 900), call(1100, 100)] }, 2200],
  ['shows by its total that it counts them apart', { steps: [call(1100, 100, 1210)] }, 1200],
  ['gives only totals', { steps: [], final_metrics: { total_prompt_tokens: 100, total_cached_tokens: 900 } }, 1000],
])('the input of an ATIF trace includes the cached tokens when it %s', async (_, trace, input) => {
  expect(usageOfTrace(await readAtif(trace, 'trajectory.json', {})).input_tokens).toBe(input);
});
