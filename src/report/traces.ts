import { isTry, triesIn } from '../evaluation/store/tries.js';
import { FINAL_LINK_PREFIX } from '../run/log/activity.js';
import type { Run } from '../run/run.js';
import { messageOf } from '../support/errors.js';
import { scrubAll } from '../support/secrets.js';
import { clip } from '../support/text/text.js';
import { findLinks, formatLink, type TraceLink } from '../trace/link.js';
import { type RunOrAnalysis, traceSourceOf } from '../workflows/project/run-or-analysis.js';
import type { TraceData } from './data.js';
import { requireInside } from './require-inside.js';

const VERIFIER_CHARS = 200_000;

/** The link that `harness/task/n` spells, if it spells that and nothing more. */
export function parseLinkPath(place: string): TraceLink | undefined {
  const [link] = findLinks(`trace://${place}`);
  return link && link.step === undefined && formatLink(link) === `trace://${place}` ? link : undefined;
}

export function storeOfHarness(run: Run, harness: string) {
  if (isTry({ harness })) return { store: triesIn(run.dir), harness };
  return harness.startsWith(FINAL_LINK_PREFIX)
    ? { store: run.finalTrials, harness: harness.slice(FINAL_LINK_PREFIX.length) }
    : { store: run.trials, harness };
}

/** Opens a subject's traces, with secrets masked. One that is damaged says so, and the rest can still be read. */
export function traceOpener(subject: RunOrAnalysis, secrets: readonly string[]) {
  let training: ReturnType<typeof traceSourceOf> | undefined;
  const locate = async (link: TraceLink) => {
    if (subject.run) {
      const { store, harness } = storeOfHarness(subject.run, link.harness);
      const at = { ...link, harness };
      await requireInside(subject.dir, Object.values(store.filesOf(at)));
      return { source: store, at };
    }
    training ??= traceSourceOf(subject);
    return { source: await training, at: link };
  };
  return async (link: TraceLink): Promise<TraceData | undefined> => {
    const trace: TraceData = { verifierLog: '' };
    try {
      const { source, at } = await locate(link);
      const result = await source.result(at);
      if (!result) return undefined;
      trace.result = { task: result.task, status: result.status, reason: result.reason, ending: result.ending };
      trace.verifierLog = await source.verifierLog(at);
      trace.trajectory = await source.trajectory(at);
    } catch (error) {
      trace.problem = messageOf(error);
    }
    const scrubbed = scrubAll(trace, secrets);
    return { ...scrubbed, verifierLog: clip(scrubbed.verifierLog, VERIFIER_CHARS) };
  };
}
