/** Whether the long variants of the fault and property tests run too. */
export const IS_THOROUGH = process.env.AHE_FAULTS === 'all';
/** All that is random in them follows from this, so a failure can be had again. */
export const SEED = Number(process.env.AHE_FAULT_SEED ?? 1);

/** Settings for `fc.assert`. */
export function runs(numRuns = 200) {
  return { seed: SEED, numRuns: IS_THOROUGH ? 20 * numRuns : numRuns };
}

/** The scripted agent prints its environment, so a trial's tokens vary a little, and with them a change's cost. */
export const costless = (text: string) => text.replace(/Cost: [^)]*\)|"cost": ?\{[^{}]*\}/g, 'COST');
