import { listedFiles, rulePatterns } from '../../harness/external/listed-files.js';
import { cliFactsOf } from '../../harness/profiles/cli-facts.js';
import { error, type Finding, warning } from '../finding.js';
import type { ProjectFiles } from '../project/project.js';
import type { HarnessScan } from '../scan.js';
import { isMissing } from './missing.js';
import type { SettingsSource } from './source.js';

/** The plugins, prompts and rules that the settings name by path. A pattern may be waiting for files to come. */
export function checkListedFiles(
  scan: HarnessScan,
  settings: readonly SettingsSource[],
  project: ProjectFiles,
): Finding[] {
  const { profile } = scan;
  const rulesKey = cliFactsOf(profile).listed_files?.rules ?? '';
  const listed = settings.flatMap((source) => {
    const own = new Map([[source.file, source.content]]);
    const rules = rulePatterns(profile, own).filter((pattern) => !/[*?{[]/.test(pattern));
    return [
      ...listedFiles(profile, own).map(({ file, keys }) => ({ source, file, keys, report: error })),
      ...rules.map((file) => ({ source, file, keys: [rulesKey], report: warning })),
    ];
  });
  return listed
    .filter(({ file }) => isMissing(file, project))
    .map(({ source, file, keys, report }) => {
      const place = { file: source.file, line: source.lineOf(keys) };
      return report(
        'broken-registration',
        place,
        `it names ${file}, which does not exist`,
        'Add the file, or fix the path.',
      );
    });
}
