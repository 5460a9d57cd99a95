import { parsePatch } from 'diff';
import { ToolError } from '../agent/tools/tools.js';
import { type Component, REGISTRATION_FILES } from '../harness/components.js';
import type { Change } from '../harness/manifest/manifest.js';
import { listSome } from '../support/text/text.js';

const FAILED_ROUNDS = 2;

/** What earlier rounds have ruled out. Only a refuted change counts: any other may be tried again. */
export class RefutedChanges {
  /** The tasks that changes to a component have failed to fix in two rounds. */
  readonly exhaustedTasksByComponent = new Map<Component, string[]>();
  readonly #refuted = new Map<string, Change>();

  constructor(rounds: readonly (readonly Change[])[]) {
    const failures = new Map<string, number>();
    for (const changes of rounds) {
      const counted = new Set<string>();
      for (const change of changes.filter(({ outcome }) => outcome === 'refuted')) {
        this.#refuted.set(patchFingerprint(change.patch ?? ''), change);
        const { component, result } = change;
        for (const task of result?.false_predictions ?? []) {
          const key = `${component} ${task}`;
          if (counted.has(key)) continue;
          counted.add(key);
          failures.set(key, (failures.get(key) ?? 0) + 1);
          if (failures.get(key) === FAILED_ROUNDS)
            this.exhaustedTasksByComponent.set(component, [
              ...(this.exhaustedTasksByComponent.get(component) ?? []),
              task,
            ]);
        }
      }
    }
  }

  /** A failure pattern is known by its tasks, since its title is reworded from round to round. */
  refuseRepeat({ component, patch = '', predicted_impact: { expected_fixes: fixes } }: Change): void {
    const refuted = this.#refuted.get(patchFingerprint(patch));
    if (refuted) {
      throw new ToolError(
        `These are the edits of ${refuted.change_id}, which was reverted. ${refuted.verdict_reason} Call discard_edits, and try something else.`,
      );
    }
    const exhausted = fixes.filter((task) => this.exhaustedTasksByComponent.get(component)?.includes(task));
    if (exhausted.length * 2 <= fixes.length) return;
    throw new ToolError(
      `Changes to ${component} have failed to fix ${listSome(exhausted)} in two rounds. ` +
        'Call discard_edits, and go at that failure through another component.',
    );
  }
}

/** A diff's lines, less what can be varied without making it another idea: spacing, case, place and file names. */
function patchFingerprint(patch: string): string {
  const files = parsePatch(patch).map(({ newFileName = '', hunks }) => ({
    isRegistration: REGISTRATION_FILES.includes(newFileName.slice('b/'.length)),
    lines: hunks
      .flatMap(({ lines }) => lines.map((line) => line[0] + line.slice(1).toLowerCase().replace(/\s+/g, '')))
      .filter((line) => /^[+-]./.test(line)),
  }));
  const isWiring = (line: string) => /^.-?(middlewares|import|name|binding|description_path):/.test(line);
  const significant = files.flatMap(({ isRegistration, lines }) =>
    isRegistration && files.length > 1 ? lines.filter((line) => !isWiring(line)) : lines,
  );
  return significant.join('\n');
}
