// `ahe prune`: which of a harness's parts earn their place. measure/ leaves parts out, removal/ confirms and delivers
// the lean harness, and findings/ records what was found.

import type { CommandContext } from '../../../run/context.js';
import { refreshSummaryFile } from '../../adopt/summary-file.js';
import { saveFindings } from './findings/file.js';
import { findingsOf } from './findings/findings.js';
import { writePruneSummary } from './findings/markdown.js';
import { measureHarness } from './measure/measure.js';
import { withPruneRun } from './open-run.js';
import { chooseRemoval } from './removal/choice.js';
import { canFinish, removeParts, withoutRemoval } from './removal/removal.js';
import { isRemoving, type PruneRequest } from './request.js';
import { type PruneReport, pruneReportOf } from './result.js';

/** Each step finds on disk the trials that it has paid for, so running it again is how a run resumes. */
export function prune(command: CommandContext, request: PruneRequest = {}): Promise<PruneReport> {
  return withPruneRun(command, request, async (context) => {
    const { run, config, emit } = context;
    const measurement = await measureHarness(context, request);
    const choice = await chooseRemoval(context, measurement, request);
    let removal = await withoutRemoval(context, choice);
    let findings = findingsOf(context, measurement, choice, removal);
    // Saved now, as an outage may stop what follows.
    await saveFindings(run, findings);
    if (isRemoving(request)) {
      removal = await removeParts(context, measurement, choice, request);
      findings = findingsOf(context, measurement, choice, removal);
      await saveFindings(run, findings);
    }

    await refreshSummaryFile(run, config, emit, writePruneSummary);
    if (canFinish(context, removal)) await run.save({ status: 'finished' });
    return pruneReportOf(context, findings, removal);
  });
}
