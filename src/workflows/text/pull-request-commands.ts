import { displayPath } from '../../support/files/files.js';
import { shellWord } from '../../support/text/text.js';

/** What the user runs to open a pull request for a branch that a run made. */
export function pullRequestCommands(branch: string, summaryFile: string, isPruning: boolean): string[] {
  const [name, title] = [shellWord(branch), `${isPruning ? 'Prune' : 'Evolve'} the harness`];
  return [
    `git push -u origin ${name}`,
    `gh pr create --head ${name} --title '${title}' --body-file ${shellWord(displayPath(summaryFile))}`,
  ];
}
