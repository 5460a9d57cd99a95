// Rules past the size that an agent reads.

import { cliFactsOf } from '../../harness/profiles/cli-facts.js';
import { error, type Finding, lineAt, warning } from '../finding.js';
import type { HarnessScan } from '../scan.js';
import { isLoadedWith, isSample, type RulesFile, settingValues } from './loaded.js';

const bytes = (amount: number) => `${amount.toLocaleString('en-US')} bytes`;

/** The rules as far as the agent reads them. `found` has the outermost first. */
export function cutToSize(found: readonly RulesFile[], scan: HarnessScan, title: string) {
  const { largest_file_bytes, shared_bytes, shared_bytes_key } = cliFactsOf(scan.profile).rules ?? {};
  const shared = settingValues(scan, shared_bytes_key).find((value) => typeof value === 'number') ?? shared_bytes;
  const files: RulesFile[] = [];
  const findings: Finding[] = [];
  for (const rules of found) {
    const content = Buffer.from(rules.text);
    if (largest_file_bytes && content.length > largest_file_bytes) {
      const message = `${title} skips it, as it has ${bytes(content.length)} and the limit is ${bytes(largest_file_bytes)}`;
      findings.push(error('rules-too-large', { file: rules.real, line: 1 }, message, 'Move the detail to skills.'));
      continue;
    }
    const above = shared === undefined ? [] : files.filter((each) => isLoadedWith(each, rules));
    const used = above.reduce((sum, { text }) => sum + Buffer.byteLength(text), 0);
    const room = Math.max(0, (shared ?? content.length) - used);
    const text = content.toString('utf8', 0, room);
    files.push({ ...rules, text });
    // A total of 0 turns the rules off. With no room at all, the file above has the finding.
    if (!shared || room === 0 || !content.toString('utf8', room).trim() || isSample(rules.file)) continue;
    const when = above.length > 0 ? `started in ${rules.scope}, ` : '';
    const sharing = above.length > 0 ? `, ${bytes(used)} of them in the folders above` : '';
    findings.push(
      warning(
        'rules-too-large',
        { file: rules.real, line: lineAt(text, text.length) },
        `${when}${title} reads ${bytes(shared)} of rules${sharing}, so the ${bytes(content.length - room)} from here on are cut off`,
        `Move the detail to skills, or raise ${shared_bytes_key} in ${scan.profile.registration[0]}.`,
      ),
    );
  }
  return { files, findings };
}
