import { DiskFull } from '../support/disk.js';
import { EXIT, hasCode, InputError, Interrupted, UserFacingError } from '../support/errors.js';
import { displayPath } from '../support/files.js';
import type { Invocation } from './invocation.js';

const FILE_FAULTS: Record<string, string> = {
  EACCES: 'permission is denied. Check who owns it',
  EPERM: 'permission is denied. Check who owns it',
  EROFS: 'its file system is read-only. Choose another place',
  EISDIR: 'it is a folder, where a file is needed. Check the path',
  ENOTDIR: 'part of that path is a file, where a folder is needed. Check the path',
  EEXIST: 'it is a file, where a folder is needed. Check the path',
  ENOENT: 'it does not exist. Check the path',
  ENAMETOOLONG: 'its name is too long. Shorten it',
  ELOOP: 'it is a link that leads back to itself. Mend the link',
};

/** Says what went wrong, and returns the exit code. */
export function reportFailure(error: unknown, { terminal, signal }: Invocation): number {
  const { message, exitCode } = describeFailure(error, signal);
  if (signal.aborted || error instanceof Interrupted) terminal.note(message);
  else terminal.error(message);
  return exitCode;
}

/** Only a fault of ahe's own gets a stack trace. */
export function describeFailure(error: unknown, signal: AbortSignal): { message: string; exitCode: number } {
  if (signal.aborted) return new Interrupted('Interrupted. Finished work is kept: run the same command to continue.');
  if (error instanceof UserFacingError) return error;
  const { code = '', path, stack } = (error ?? {}) as NodeJS.ErrnoException;
  if (hasCode(error, 'ENOSPC', 'EDQUOT')) return new DiskFull(path);
  if (FILE_FAULTS[code] && path) return new InputError(`Cannot use ${displayPath(path)}: ${FILE_FAULTS[code]}.`);
  const message = `ahe has a bug. Finished trials are kept. Please report this:\n${stack ?? error}`;
  return { message, exitCode: EXIT.infrastructure };
}
