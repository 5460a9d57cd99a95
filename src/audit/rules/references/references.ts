// The paths and commands that the rules name and that the project no longer has.

import path from 'node:path';
import { isInAgentFolder } from '../../../harness/external/mentions.js';
import { isAtOrBelow } from '../../../support/files/files.js';
import { type Finding, warning } from '../../finding.js';
import { type FolderContents, wouldHold } from '../../project/contents.js';
import type { FileRemoval } from '../../project/history.js';
import type { ProjectFiles } from '../../project/project.js';
import type { RulesFile } from '../loaded.js';
import { RunnerTasks } from './dead-commands.js';
import { isSourceCode, isSurelyPath, type NamedPath, removalOf } from './dead-paths.js';
import type { Mention } from './mention.js';
import { ReferenceReader } from './reader.js';
import { mayNotBeAboutProject } from './wording.js';

const { basename } = path.posix;
/** Where there is no code, rules with this many names that were never here, and hardly any that are, are a template. */
const MIN_FOREIGN = 6;

/** `workflows` is the text of the harness's skills, sub-agents and hooks. */
export async function checkReferences(
  files: readonly RulesFile[],
  project: ProjectFiles,
  contents: FolderContents,
  workflows: string,
): Promise<Finding[]> {
  const tasks = new RunnerTasks(project);
  const findings: Finding[] = [];
  for (const rules of files) {
    const reader = new ReferenceReader(rules, project, tasks);
    // A finding that is not proven rests on how the name looks.
    const suspicions = reader.deadTasks
      .filter(({ hasFile }) => hasFile || contents === 'code')
      .map(({ line, message, fix, hasFile }) => ({
        finding: warning('dead-command', { file: rules.real, line }, message, fix),
        isProven: hasFile,
      }));
    for (const { named, mention } of reader.missing.filter(({ named }) => wouldHold(contents, named))) {
      const history = await project.history();
      const removal = removalOf(named, history);
      // Notes and folders that a workflow names too are mostly ones that it makes.
      const isDoubtful = () =>
        named.use !== 'script' &&
        (mayNotBeAboutProject(mention) ||
          (!isSourceCode(named.place) && named.place.includes('/') && workflows.includes(named.place)));
      if (removal ? project.mayBeAbsent(removal.place) || isToolState(removal.place) : isStockGuide(rules, mention))
        continue;
      if (!removal && (!isSurelyPath(named, mention, project, history) || isDoubtful())) continue;
      const { message, fix } = await describe(named, removal, project);
      const finding = warning('dead-path', { file: rules.real, line: mention.line }, message, fix);
      suspicions.push({ finding, isProven: removal !== undefined });
    }
    const withoutFile = reader.deadTasks.filter(({ hasFile }) => !hasFile);
    const doubted = suspicions.filter(({ isProven }) => !isProven).length + withoutFile.length;
    const isForeign = contents !== 'code' && doubted >= MIN_FOREIGN && reader.present * 4 < doubted;
    const kept = suspicions.filter(({ isProven }) => isProven || !isForeign).map(({ finding }) => finding);
    findings.push(...new Map(kept.map((each) => [`${each.line} ${each.message}`, each])).values());
  }
  return findings;
}

const isInToolFolder = (file: string) => /^\.(?!github\/)[^/]+\//.test(file) && !isInAgentFolder(file);

/** What a tool keeps in a dot folder of its own is often committed by mistake and removed, and still in use. */
function isToolState(place: string): boolean {
  return isInToolFolder(place) && !isSourceCode(place) && !place.endsWith('.md');
}

/** A tool puts its guide in such a folder too, and draws any user's project. */
function isStockGuide({ real }: RulesFile, { root = '' }: Mention): boolean {
  return isInToolFolder(real) || /^(?:(?:your|my)[_-]\w+|project)\/?$/.test(root);
}

async function describe(named: NamedPath, removal: FileRemoval | undefined, project: ProjectFiles) {
  const renamed = removal && (await (await project.history()).renameOf(removal));
  const fate = removal ? `was removed in commit ${removal.commit.slice(0, 8)}` : 'does not exist';
  const guess = guessFor(named, project);
  const advice = guess ? `Did you mean ${guess}?` : 'Correct the path, or take it out of the rules.';
  return {
    message: `it names ${named.place}${named.isFolder ? '/' : ''}, which ${fate}`,
    fix: renamed && project.has(renamed) ? `It was renamed to ${renamed}. Name that.` : advice,
  };
}

/** The one file of that name below the rules' folder. */
function guessFor({ place, bases: [home = '.'] }: NamedPath, project: ProjectFiles): string | undefined {
  if (/^(index|main|mod|__init__|readme|skill)\.|^[^.]*$/i.test(basename(place))) return undefined;
  const namesakes = project.endingWith(basename(place)).filter((file) => home === '.' || isAtOrBelow(home, file));
  return namesakes.length === 1 ? namesakes[0] : undefined;
}
