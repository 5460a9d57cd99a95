import { EXIT, hasCode, UserFacingError } from '../support/errors.js';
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

/** Says what went wrong, and returns the exit code. Only a fault of ahe's own gets a stack trace. */
export function reportFailure(error: unknown, { terminal, signal }: Invocation): number {
  if (signal.aborted) {
    terminal.note('Interrupted. Finished trials are kept: run the same command to continue.');
    return EXIT.interrupted;
  }
  if (error instanceof UserFacingError) {
    terminal.error(error.message);
    return error.exitCode;
  }
  if (hasCode(error, 'ENOSPC', 'EDQUOT')) {
    terminal.error('The disk is full. Free some space, then run the same command to continue.');
    return EXIT.infrastructure;
  }
  const { code = '', path, stack } = (error ?? {}) as NodeJS.ErrnoException;
  if (FILE_FAULTS[code] && path) {
    terminal.error(`Cannot use ${displayPath(path)}: ${FILE_FAULTS[code]}.`);
    return EXIT.badInput;
  }
  terminal.error(`ahe has a bug. Finished trials are kept. Please report this:\n${stack ?? error}`);
  return EXIT.infrastructure;
}
