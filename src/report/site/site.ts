// The report as web pages. server.ts serves them for `ahe view`, and write.ts packs them into one file.

import { stat } from 'node:fs/promises';
import path from 'node:path';
import { ANALYSIS_FILE } from '../../analysis/record.js';
import { lockHolder } from '../../run/lock.js';
import { InputError } from '../../support/errors.js';
import { displayPath, ifPresent, sha256 } from '../../support/files/files.js';
import { type RunOrAnalysis, readRunOrAnalysis } from '../../workflows/project/run-or-analysis.js';
import { DATA_PATHS } from '../data.js';
import { listDigests, readDigest } from '../digests.js';
import { readReport } from '../report.js';
import { parseLinkPath, traceOpener } from '../traces.js';
import { TrialIndex } from '../trial-index.js';
import { contentPolicyFor, pageHalves } from './page.js';

/** The report's pages for a server. */
export interface ReportSite {
  /** Nothing, for a path that is not one of the site's. Throws an `InputError` for a file that is damaged. */
  get(pathname: string): Promise<{ type: string; body: string | Buffer } | undefined>;
}

/** Whatever happens in a run changes one of these. */
const WATCHED = ['run.json', 'events.jsonl', 'branches.json', ANALYSIS_FILE, `analysis/${ANALYSIS_FILE}`];

/** For the server's header. */
export function contentSecurityPolicy(): string {
  return `${contentPolicyFor("'self'")}; frame-ancestors 'none'`;
}

export function openSite(subject: RunOrAnalysis, secrets: readonly string[] = []): ReportSite {
  const { dir } = subject;
  const index = new TrialIndex();
  let openTrace = traceOpener(subject, secrets);

  const current = async () => {
    const fresh = await readRunOrAnalysis(dir, secrets);
    if (!fresh) throw new InputError(`${displayPath(dir)} has been moved or removed.`);
    return fresh;
  };

  const dataAt = async (pathname: string): Promise<unknown> => {
    if (pathname === DATA_PATHS.version) return versionOf(dir);
    if (pathname === DATA_PATHS.report) {
      const fresh = await current();
      openTrace = traceOpener(fresh, secrets);
      return readReport(fresh, secrets, index);
    }
    const [, kind, place = ''] = pathname.match(/^\/data\/(digest|trace)\/(.+)$/) ?? [];
    if (kind === 'digest') {
      const digest = listDigests(await current()).find(({ id }) => id === place);
      return digest && readDigest(subject, digest.folder, secrets);
    }
    const link = parseLinkPath(place);
    return link && openTrace(link);
  };

  return {
    async get(pathname) {
      if (pathname === '/')
        return { type: 'text/html; charset=utf-8', body: pageHalves(contentPolicyFor("'self'")).join('') };
      const part = await dataAt(pathname);
      return part === undefined ? undefined : { type: 'application/json; charset=utf-8', body: JSON.stringify(part) };
    },
  };
}

async function versionOf(dir: string): Promise<string> {
  const stats = await Promise.all(WATCHED.map((file) => ifPresent(stat(path.join(dir, file)))));
  return sha256(JSON.stringify([await lockHolder(dir), stats.map((each) => [each?.mtimeMs, each?.size])]));
}
