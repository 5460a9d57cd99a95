// Files that ahe can read and an agent CLI cannot, as Windows programs often save them.

import { agentTitle, cliFactsOf } from '../../harness/profiles/cli-facts.js';
import { isUtf16 } from '../../support/text/encoding.js';
import { error, type Finding } from '../finding.js';
import type { HarnessScan } from '../scan.js';

export const SAVE_WITHOUT_BOM = 'Save it as UTF-8 without one.';

export function hasByteOrderMark(file: string, scan: HarnessScan): boolean {
  return scan.bytes(file)?.toString('hex', 0, 3) === 'efbbbf';
}

/** `files` are those that the CLI loads. */
export function checkEncodings(files: readonly string[], scan: HarnessScan): Finding[] {
  const { reads_utf16: readable, refuses_byte_order_mark: strict } = cliFactsOf(scan.profile).loading ?? {};
  const title = agentTitle(scan.profile);
  return [...new Set(files)].flatMap((file) => {
    const bytes = scan.bytes(file);
    const place = { file, line: 1 };
    if (bytes && isUtf16(bytes) && !readable?.includes(file))
      return error('not-text', place, `it is saved as UTF-16, which ${title} cannot read`, 'Save the file as UTF-8.');
    if (!strict?.includes(file) || !hasByteOrderMark(file, scan)) return [];
    return error(
      'broken-registration',
      place,
      `it starts with a byte order mark, so ${title} cannot parse it`,
      SAVE_WITHOUT_BOM,
    );
  });
}
