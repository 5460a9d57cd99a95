import { ModelError } from '../../model/model.js';
import { UserFacingError } from '../../support/errors.js';

export interface DoctorCheck {
  check: string;
  /** `absent` means missing, but not needed. */
  status: 'ok' | 'absent' | 'failed';
  detail: string;
}

export interface CheckOptions {
  /** Calls no model, and downloads or installs no agent. */
  isOffline?: boolean;
  signal: AbortSignal;
}

/** `probe` describes what it found, or throws. Only a bug in ahe ends the command. */
export async function runCheck(check: string, probe: () => Promise<string>): Promise<DoctorCheck> {
  try {
    return { check, status: 'ok', detail: await probe() };
  } catch (error) {
    if (!(error instanceof UserFacingError || error instanceof ModelError)) throw error;
    return { check, status: 'failed', detail: error.message };
  }
}
