import path from 'node:path';
import type { Config } from '../../config/config.js';
import { REPORT_FILE, writeReport } from '../../report/site/write.js';
import { messageOf } from '../../support/errors.js';
import { DiskFull } from '../../support/files/disk.js';
import { displayPath } from '../../support/files/files.js';
import { readRunOrAnalysis } from '../../workflows/project/run-or-analysis.js';
import { type CommandWork, type Invocation, withObserver } from '../invocation.js';

/** Does a command's `work`, then writes the report of each run that it opened, unless Ctrl-C or a full disk ended it. */
export async function withReports(
  { runs, secrets }: Pick<Config, 'runs' | 'secrets'>,
  invocation: Invocation,
  work: CommandWork,
): Promise<void> {
  const { terminal, signal } = invocation;
  const opened = new Set<string>();
  try {
    await work(withObserver(invocation, (event) => event.type === 'run_opened' && opened.add(event.name)));
  } catch (error) {
    if (error instanceof DiskFull) opened.clear();
    throw error;
  } finally {
    for (const name of signal.aborted ? [] : opened) {
      const file = path.join(runs, name, REPORT_FILE);
      try {
        const subject = await readRunOrAnalysis(path.dirname(file), secrets);
        if (!subject) continue;
        await writeReport(subject, { file, secrets, signal });
        terminal.note(`Report: ${displayPath(file)}`);
      } catch (error) {
        terminal.warn({
          code: 'file_not_written',
          subject: file,
          message: `${displayPath(file)} was not written; \`ahe report\` tries again. ${messageOf(error)}`,
        });
      }
    }
  }
}
