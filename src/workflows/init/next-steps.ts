import { AGENT_CLIS, isCliName } from '../../config/agent-clis.js';
import { OPENAI, vendorOf } from '../../config/models/vendors.js';
import type { InitReport } from './init.js';
import { PAPER_GUIDE } from './preset.js';

/** The lines of shell that take a project from `init` to its first run. */
export function nextStepsAfterInit({ agent, is_repository, preset, obstacle }: InitReport): string[] {
  const api = isCliName(agent) ? AGENT_CLIS[agent].protocol : undefined;
  const key = `export ${(vendorOf({ api }) ?? OPENAI).keyVariable}=...`;
  if (preset) {
    return [
      `less ${PAPER_GUIDE}    # its cost, and what differs from the paper`,
      'ahe evolve --plan       # fetches the tasks, and spends nothing',
      key,
      "# In ahe.yaml, set the model's price.",
      'ahe evolve --budget-usd DOLLARS',
    ];
  }
  if (!is_repository) return ['ahe audit', ...(obstacle ? [] : [key, 'ahe evolve --model NAME'])];
  const mine = "ahe tasks mine                              # tasks from this repository's history";
  if (obstacle) return [mine];
  return [
    key,
    "# In ahe.yaml, set the model's name and price, if you have not.",
    mine,
    "ahe prune --budget-usd 50                   # which of today's rules help",
    'ahe evolve --budget-usd 200 --branch ahe    # a branch, and the text of its pull request',
    '# Add --plan to either to see what its budget buys.',
  ];
}
