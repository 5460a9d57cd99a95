import { PLACEHOLDER } from '../harness/secrets/find.js';
import { hideSecrets } from '../harness/secrets/secrets.js';
import { type HarnessSecret, scrub } from '../support/secrets.js';

export interface KnownSecrets {
  secrets: readonly string[];
  harnessSecrets: readonly HarnessSecret[];
}

/** For a file that is no part of the harness. Nothing of it is written back, so it needs no placeholders. */
export function maskSecrets(file: string, text: string, { secrets, harnessSecrets }: KnownSecrets): string {
  const hidden = hideSecrets(new Map([[file, Buffer.from(text)]]), harnessSecrets).files.get(file) ?? '';
  return scrub(hidden.toString().replace(PLACEHOLDER, '[redacted]'), secrets);
}
