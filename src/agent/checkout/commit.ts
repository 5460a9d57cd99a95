import { SandboxError } from '../../sandbox/sandbox.js';
import { shellQuote } from '../../support/text/text.js';
import type { AgentMachine } from '../machine.js';
import { runSetupScript } from '../setup-script.js';

/**
 * Commits the harness, so that the agent neither sees it as its own work nor undoes it with git. Whatever else the
 * task left staged or edited stays so. A repository's only commit is replaced, which leaves no old rules to look up.
 * A longer or tagged history keeps its hashes, which a task may name, and gets one more commit.
 */
const COMMIT = `
record() {
  git ls-files -z -- "$@" | git update-index -z --force-remove --stdin
  written | git update-index -z --add --replace --stdin
}
old=$(git rev-parse -q --verify HEAD) || old=
tree=$(set -e; export GIT_INDEX_FILE="$HOME/index"; git read-tree \${old:---empty}; record "$@"; git write-tree)
record "$@"
[ -z "$old" ] || [ "$tree" != "$(git rev-parse 'HEAD^{tree}')" ] || exit 0
if [ "$old" ] && [ "$(git rev-list --count --all HEAD)" = 1 ] && [ -z "$(git tag)" ]; then
  field() { git log -1 --format="%$1"; }
  new=$(field B | GIT_AUTHOR_NAME=$(field an) GIT_AUTHOR_EMAIL=$(field ae) GIT_AUTHOR_DATE=$(field aD) \\
    GIT_COMMITTER_DATE=$(field cD) git commit-tree "$tree")
  for ref in HEAD $(git for-each-ref --format='%(refname)'); do git update-ref "$ref" "$new"; done
  git reflog expire --expire=all --all
  rm -f "$(git rev-parse --git-path ORIG_HEAD)"
else
  new=$(git commit-tree \${old:+-p "$old"} -m "Update the coding agent's files" "$tree")
  git update-ref HEAD "$new"
fi`;

/** A checkout with no repository, or an image with no git, has nothing to commit to. */
export async function commitHarness(
  machine: AgentMachine,
  { removed, written }: { removed: readonly string[]; written: readonly string[] },
  signal: AbortSignal,
): Promise<void> {
  const { logs, root = '/' } = machine.sandbox.paths;
  // The ceiling keeps git from a repository of the user's that lies above a process sandbox.
  const script = `set -e
export HOME=${shellQuote(`${logs}/agent/.commit`)} GIT_CEILING_DIRECTORIES=${shellQuote(root)} GIT_LITERAL_PATHSPECS=1
export GIT_AUTHOR_NAME=ahe GIT_AUTHOR_EMAIL=ahe@localhost GIT_COMMITTER_NAME=ahe GIT_COMMITTER_EMAIL=ahe@localhost
trap 'rm -rf "$HOME"' EXIT
mkdir "$HOME"
printf '[safe]\\ndirectory = *\\n' >"$HOME/.gitconfig"
git() { command git -c core.hooksPath=/dev/null -c core.safecrlf=false "$@"; }
git rev-parse --git-dir >/dev/null 2>&1 || exit 0
written() { ${written.length > 0 ? `printf '%s\\0' ${written.map(shellQuote).join(' ')}` : ':'}; }
set -- ${removed.map(shellQuote).join(' ')}
${COMMIT}`;
  const commitAs = (user?: string) => runSetupScript({ ...machine, user }, script, 'commit the harness', signal);
  // What root added to .git would be closed to the agent, so root steps in only where all of it is.
  await commitAs(machine.user).catch((error) =>
    error instanceof SandboxError ? commitAs('root') : Promise.reject(error),
  );
}
