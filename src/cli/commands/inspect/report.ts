import { statSync } from 'node:fs';
import path from 'node:path';
import { REPORT_FILE, writeReport } from '../../../report/site/write.js';
import { InputError } from '../../../support/errors.js';
import { displayPath } from '../../../support/files/files.js';
import { count } from '../../../support/text/text.js';
import { findRunOrAnalysis } from '../../../workflows/project/run-or-analysis.js';
import { writeRunSummary } from '../../../workflows/project/summary.js';
import type { SharedFlags } from '../../flags/settings.js';
import { type Invocation, offlineConfigFor, printResult } from '../../invocation.js';

export async function reportCommand(flags: SharedFlags & { out?: string }, invocation: Invocation): Promise<void> {
  const { terminal, signal } = invocation;
  const config = await offlineConfigFor(flags, invocation);
  const subject = await findRunOrAnalysis(config, flags.run, terminal.warn);
  const file = path.resolve(flags.out ?? path.join(subject.dir, REPORT_FILE));
  if (statSync(file, { throwIfNoEntry: false })?.isFile() === false) {
    throw new InputError(`${displayPath(file)} is not a file. Give --out a file's name, such as ${REPORT_FILE}.`);
  }
  const { included, leftOut, capMegabytes } = await writeReport(subject, { file, secrets: config.secrets, signal });
  if (subject.run && flags.out === undefined) await writeRunSummary(subject.run, config);
  printResult(flags, invocation, { file, traces: included, traces_left_out: leftOut }, () => [
    `Wrote ${displayPath(file)}, with ${count(included, 'trace')}.`,
    ...(leftOut > 0
      ? [`It leaves out ${count(leftOut, 'trace')}, to keep them within ${capMegabytes} MB. \`ahe view\` has them all.`]
      : []),
  ]);
}
