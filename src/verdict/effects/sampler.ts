// Fits one model to all trials, by Gibbs sampling. A trial's expected reward is the logistic function of its task's
// level, plus a shift and a move for each change that it carried. docs/internals/verdicts.md explains it.

import { GibbsChain, type PosteriorDraw } from './gibbs-chain.js';
import { seededRandom } from './random.js';
import type { SamplerInput } from './sampler-input.js';

const BURN_IN = { share: 0.1, least: 18 };
const MAX_DRAWS = 400;

interface SamplerEffort {
  sweeps: number;
  chains: number;
  mostDraws?: number;
}

/** A chain seldom moves a large effect from one change to another that went with it, so few trials need several. */
export function samplePosterior(
  evidence: SamplerInput,
  { sweeps, chains, mostDraws = MAX_DRAWS }: SamplerEffort,
): PosteriorDraw[] {
  const random = seededRandom(evidence.rewards.length);
  const draws = Math.min(sweeps, Math.ceil(mostDraws / chains));
  return Array.from({ length: chains }, () => {
    const chain = new GibbsChain(evidence, random);
    for (let sweep = 0; sweep < BURN_IN.least + BURN_IN.share * sweeps; sweep += 1) chain.sweep();
    return Array.from({ length: draws }, () => {
      for (let sweep = 0; sweep < sweeps / draws; sweep += 1) chain.sweep();
      return chain.draw();
    });
  }).flat();
}
