import type { Git } from '../../support/git.js';

export const AHE_IDENTITY = { name: 'ahe', email: 'ahe@localhost' };

/** The arguments that let git commit for a user who has set no name. */
export function identityIfMissing(git: Git): Promise<string[]> {
  return git(['var', 'GIT_COMMITTER_IDENT']).then(
    () => [],
    () => ['-c', `user.name=${AHE_IDENTITY.name}`, '-c', `user.email=${AHE_IDENTITY.email}`],
  );
}
