export const EXIT = { done: 0, checkFailed: 1, badInput: 2, infrastructure: 3, interrupted: 130 } as const;

/** An error written for the user: it names the cause and the fix, and is printed without a stack. */
export abstract class UserFacingError extends Error {
  abstract readonly exitCode: number;
}

/** Something the user supplied is wrong. Trying again unchanged will not help. */
export class InputError extends UserFacingError {
  readonly exitCode = EXIT.badInput;
}

/** A service that ahe depends on is down. The same command resumes once it is back. */
export class InfrastructureError extends UserFacingError {
  readonly exitCode = EXIT.infrastructure;
}

/** No more may be spent. The same command goes on with a higher budget. */
export class BudgetSpent extends UserFacingError {
  readonly exitCode = EXIT.infrastructure;
}

export class Interrupted extends UserFacingError {
  readonly exitCode = EXIT.interrupted;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return typeof error === 'object' && error !== null && 'code' in error && codes.includes(String(error.code));
}

/** Why `work` was refused as bad input, if it was. Any other failure is thrown on. */
export async function inputFaultOf(work: Promise<unknown>): Promise<string | undefined> {
  try {
    await work;
    return undefined;
  } catch (error) {
    if (error instanceof InputError) return error.message;
    throw error;
  }
}
