import { canLoad } from '../../../../agent/layouts.js';
import type { Trigger } from '../../../../evaluation/firing/firing.js';
import { MixtureLab, type MixtureLabOptions } from '../../../../run/judging/mixture-lab.js';
import type { TrialSource } from '../../../../run/trials/trials.js';
import { partAndItsRules } from '../../../../verdict/parts/units.js';
import type { Trial } from '../../../../verdict/policy.js';
import type { HarnessParts } from '../harness-parts.js';

/** The run's mixtures are all kept as those of one round. */
export const MEASURING_ROUND = 1;

/** A lab in which each change leaves out one part of a harness. */
export class PartsLab extends MixtureLab {
  /** Each part's id, with those of the sections that hold it. */
  readonly #holders = new Map<string, string[]>();

  private constructor(
    private readonly harness: HarnessParts,
    ...[setting, triggers, source]: [MixtureLabOptions, ReadonlyMap<string, Trigger>, TrialSource]
  ) {
    const changes = [...harness.all.keys()].map((id) => ({
      id,
      get files() {
        return harness.without([id]);
      },
    }));
    super(setting, triggers, harness.layout, { base: harness.outline.files, changes }, source);
    for (const part of harness.all.values())
      for (const { id } of partAndItsRules(part)) this.#holders.set(id, [...(this.#holders.get(id) ?? []), part.id]);
  }

  static async of(...given: [HarnessParts, MixtureLabOptions, ReadonlyMap<string, Trigger>, TrialSource]) {
    const lab = new PartsLab(...given);
    await lab.loadStoredTrials();
    return lab;
  }

  /** Whether the part is still there once these are left out. */
  isPresent(id: string, leftOut: readonly string[]): boolean {
    return !this.#holders.get(id)?.some((each) => leftOut.includes(each));
  }

  protected override canFireIn({ changes }: Trial, id: string): boolean {
    return this.isPresent(id, changes);
  }

  protected override async build(wanted: readonly string[]) {
    const { all, layout, without } = this.harness;
    const ids = [...all.keys()].filter((id) => wanted.includes(id));
    const files = without(ids);
    // Loading is the slow part, and most mixtures load.
    if (await canLoad(layout, files)) return { files, applied: ids };
    const applied: string[] = [];
    for (const id of ids) if (await canLoad(layout, without([...applied, id]))) applied.push(id);
    return { files: without(applied), applied };
  }

  protected override labelOf(): string {
    return 'Leaving parts out';
  }
}
