import { count } from '../../support/text/text.js';
import { type UnsupportedFormat, unsupportedFault } from '../../trace/read/unsupported.js';
import type { SkippedInputs } from '../record.js';

/** Counts what is passed over, though nothing is wrong with it. */
export class SkippedInputCounter {
  notTraces = 0;
  duplicates = 0;
  missingTrials = 0;
  readonly #unsupported = new Map<UnsupportedFormat, Set<string>>();

  addUnsupported(file: string, format: UnsupportedFormat): void {
    this.#unsupported.set(format, (this.#unsupported.get(format) ?? new Set<string>()).add(file));
  }

  addUnsupportedOf(other: SkippedInputCounter): void {
    for (const [format, files] of other.#unsupported) for (const file of files) this.addUnsupported(file, format);
  }

  toRecord(): SkippedInputs {
    const unsupported = [...this.#unsupported].map(([format, files]) => {
      const [first = ''] = files;
      const others = files.size > 1 ? ` The same goes for ${count(files.size - 1, 'other file')}.` : '';
      return { files: files.size, message: `${unsupportedFault(first, format).message}${others}` };
    });
    return { not_traces: this.notTraces, duplicates: this.duplicates, missing_trials: this.missingTrials, unsupported };
  }
}
