import { once } from 'node:events';
import { serveSite } from '../../../report/site/server.js';
import { openSite } from '../../../report/site/site.js';
import { displayPath } from '../../../support/files/files.js';
import { findRunOrAnalysis } from '../../../workflows/project/run-or-analysis.js';
import type { SharedFlags } from '../../flags/settings.js';
import { type Invocation, offlineConfigFor, printResult } from '../../invocation.js';

export async function viewCommand(flags: SharedFlags & { port?: number }, invocation: Invocation): Promise<void> {
  const { terminal, signal } = invocation;
  const config = await offlineConfigFor(flags, invocation);
  const { warn } = invocation.terminal;
  const subject = await findRunOrAnalysis(config, flags.run, warn);
  const server = await serveSite(openSite(subject, config.secrets), flags.port ?? 0, warn);
  terminal.note(`Serving ${displayPath(subject.dir)} to this machine only. Press Ctrl-C to stop.`);
  printResult(flags, invocation, { url: server.url, dir: subject.dir }, ({ url }) => [url]);
  if (!signal.aborted) await once(signal, 'abort');
  await server.close();
}
