import { hasCode, InputError, UserFacingError } from './errors.js';
import { DiskFull } from './files/disk.js';
import { displayPath } from './files/files.js';

const FILE_FAULTS: Record<string, string> = {
  EACCES: 'permission is denied. Check who owns it',
  EPERM: 'permission is denied. Check who owns it',
  EROFS: 'its file system is read-only. Choose another place',
  EISDIR: 'it is a folder, where a file is needed. Check the path',
  ENOTDIR: 'part of that path is a file, where a folder is needed. Check the path',
  EEXIST: 'it is a file, where a folder is needed. Check the path',
  ENOENT: 'it does not exist. Check the path',
  ENAMETOOLONG: 'its name is too long. Shorten it',
  ELOOP: 'it is a link that leads back to itself. Fix the link',
};

/** The error in words for the user, unless it is a fault of ahe's own. */
export function toUserFacingError(error: unknown): UserFacingError | undefined {
  if (error instanceof UserFacingError) return error;
  const { code = '', path } = (error ?? {}) as NodeJS.ErrnoException;
  if (hasCode(error, 'ENOSPC', 'EDQUOT')) return new DiskFull(path);
  const fault = FILE_FAULTS[code];
  return fault && path ? new InputError(`Cannot use ${displayPath(path)}: ${fault}.`) : undefined;
}
