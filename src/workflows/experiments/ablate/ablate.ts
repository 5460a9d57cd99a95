// `ahe ablate`: which components account for the difference between a harness and its seed.

import { canLoad, chooseLayout } from '../../../agent/layouts.js';
import { harnessId, type Snapshot } from '../../../harness/snapshot.js';
import { COMPONENT_GROUPS, type ComponentGroup } from '../../../harness/swap-components.js';
import type { CommandContext } from '../../../run/context.js';
import { InputError } from '../../../support/errors.js';
import { compareHarnesses, type HarnessComparison } from '../comparison/comparison.js';
import { saveComparisons, type TitledComparison } from '../comparison/file.js';
import { type ExperimentCost, runExperiment } from '../experiments.js';
import { readNamedHarness, readSeedHarness } from '../named-harness.js';

export interface AblationReport extends ExperimentCost {
  harness: string;
  seed: string;
  /** The seed against the harness. */
  whole: HarnessComparison;
  /** Each that differs. A side is null if the harness that it needs does not load. */
  components: {
    component: ComponentGroup;
    /** The seed, against the seed with this component. */
    alone: HarnessComparison | null;
    /** The harness, against the harness with the seed's version of this component. */
    left_out: HarnessComparison | null;
  }[];
}

export async function ablate(
  command: CommandContext,
  request: { harness?: string; seed?: string; runName?: string },
): Promise<AblationReport> {
  const [full, seed] = [
    await readNamedHarness(command.config, request.harness),
    await readSeedHarness(command.config, request.seed),
  ];
  const layout = await chooseLayout(command.config);
  const parts = (Object.keys(COMPONENT_GROUPS) as ComponentGroup[])
    .map((part) => ({
      part,
      alone: layout.withComponentsFrom(part, full.files, seed.files),
      without: layout.withComponentsFrom(part, seed.files, full.files),
    }))
    .filter(
      ({ alone, without }) =>
        harnessId(alone) !== harnessId(seed.files) && harnessId(without) !== harnessId(full.files),
    );
  const [only, second] = parts;
  if (!only) throw new InputError(`${full.name} has the same components as ${seed.name}. Name another with --seed.`);
  // Rebuilding a registration changes its layout, and so the id under which trials are stored.
  if (!second) Object.assign(only, { alone: full.files, without: seed.files });

  const differing = parts.map(({ part }) => part).join(', ');
  command.emit({ type: 'notice', message: `From ${seed.name} to ${full.name}, these differ: ${differing}.` });
  const experiment = { kind: 'ablate' as const, runName: request.runName, harnesses: [seed.files, full.files] };
  return runExperiment(command, experiment, async (context) => {
    const against = async (label: string, from: Snapshot, to: Snapshot) =>
      (await canLoad(layout, to)) ? compareHarnesses(context, label, from, to) : null;
    const whole = await compareHarnesses(context, 'All components', seed.files, full.files);
    const components: AblationReport['components'] = [];
    for (const { part, alone, without } of parts) {
      components.push({
        component: part,
        alone: await against(`${part} alone`, seed.files, alone),
        left_out: await against(`${part} left out`, full.files, without),
      });
    }
    const report = { harness: full.name, seed: seed.name, whole, components };
    await saveComparisons(context.run, comparisonsIn(report));
    return report;
  });
}

export function comparisonsIn({
  seed,
  harness,
  whole,
  components,
}: Omit<AblationReport, keyof ExperimentCost>): TitledComparison[] {
  return [
    { title: `From ${seed} to ${harness}`, comparison: whole },
    ...components.flatMap(({ component, alone, left_out }) => [
      { title: `The seed, given only ${component}`, comparison: alone },
      { title: `The harness, with ${component} left out`, comparison: left_out },
    ]),
  ];
}
