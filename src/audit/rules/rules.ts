// The checks on the text of a harness's rules.

import { isCodeFile, isPromptFile } from '../../harness/external/mentions.js';
import { agentTitle, cliFactsOf } from '../../harness/profiles/cli-facts.js';
import { isChangelog, isReadme } from '../../support/files/project-files.js';
import { checkEncodings } from '../clis/encodings.js';
import type { Finding } from '../finding.js';
import { classifyFolder, isProject } from '../project/contents.js';
import type { ProjectFiles } from '../project/project.js';
import type { HarnessScan } from '../scan.js';
import { linesWithoutComments } from './comments.js';
import { checkHidden } from './hidden.js';
import { followImports } from './imports.js';
import { frontMatterText, isSample, type RulesFile, rulesFoundBy } from './loaded.js';
import { checkReferences } from './references/references.js';
import { checkRepeats } from './repeats.js';
import { cutToSize } from './size.js';

export interface SentRules {
  file: string;
  text: string;
  importedBy?: string;
}

export interface RulesReview {
  findings: Finding[];
  /** What goes with every call of an agent that is started at the top, each file once. */
  sent: SentRules[];
}

/** For an agent CLI. The rules of the built-in agent's layout speak of the tasks' files, which are not here. */
export async function reviewRules(scan: HarnessScan, project: ProjectFiles): Promise<RulesReview> {
  const title = agentTitle(scan.profile);
  const contents = classifyFolder(project, scan);
  const found = await rulesFoundBy(scan);
  const sized = cutToSize(found, scan, title);
  const { files, findings } = followImports(sized.files, scan, project, isProject(contents));
  const written = files.filter(isWrittenAsRules);
  // What is cut off is checked too, as it is meant to be read.
  const whole = written.map((rules) => found.find(({ file }) => file === rules.file) ?? rules);
  const textSent = ({ text }: RulesFile) =>
    cliFactsOf(scan.profile).rules?.strips_notes
      ? linesWithoutComments(text.slice(frontMatterText(text).length)).join('\n')
      : text;
  return {
    findings: [
      ...checkEncodings(
        [...found, ...files.filter(({ file }) => isPromptFile(file))].map(({ file }) => file),
        scan,
      ),
      ...sized.findings,
      ...findings,
      ...checkHidden(files, scan, project, title),
      ...checkRepeats(written),
      ...(await checkReferences(whole, project, contents, workflowsOf(scan))),
    ],
    sent: files
      .filter(({ scope, isConditional }) => scope === '.' && !isConditional)
      .map((rules) => ({ file: rules.file, text: textSent(rules), importedBy: rules.importedBy })),
  };
}

/** An imported README speaks to the project's users, and of their files. */
function isWrittenAsRules({ file, importedBy }: RulesFile): boolean {
  return (
    !isSample(importedBy ?? file) && (!importedBy || (isPromptFile(file) && !isReadme(file) && !isChangelog(file)))
  );
}

function workflowsOf(scan: HarnessScan): string {
  const rules = new Set(scan.members('system_rules'));
  return [...scan.files.keys()]
    .filter((file) => !rules.has(file) && (isPromptFile(file) || isCodeFile(file)))
    .map((file) => scan.text(file))
    .join('\n');
}
