import { audit } from '../../../workflows/audit/audit.js';
import type { SharedFlags } from '../../flags/settings.js';
import { type Invocation, printResult } from '../../invocation.js';
import { renderAudit } from '../../render/audit.js';

export async function auditCommand(flags: SharedFlags & { dir?: string }, invocation: Invocation): Promise<void> {
  printResult(flags, invocation, await audit(flags), renderAudit);
}
