import path from 'node:path';
import { splitFrontMatter } from '../../harness/load/skill.js';
import { error, type Finding, warning } from '../finding.js';
import type { HarnessScan } from '../scan.js';
import { checkParses } from './settings.js';

/** The skills and sub-agents of a layout like the built-in agent's. */
export function checkDefinitions(scan: HarnessScan): Finding[] {
  const skills = scan.nonEmptyMembers('skills').filter((file) => file.endsWith('.md'));
  const agents = scan.nonEmptyMembers('sub_agents');
  return [
    ...skills.flatMap((file) => checkFrontMatter('invalid-skill', file, scan.text(file))),
    ...agents.flatMap((file) =>
      (file.endsWith('.md') ? checkFrontMatter : checkParses)('invalid-sub-agent', file, scan.text(file)),
    ),
    ...(['skills', 'sub_agents'] as const).flatMap((component) => foldersWithoutIndicator(scan, component)),
  ];
}

function checkFrontMatter(rule: string, file: string, text: string): Finding[] {
  const given = splitFrontMatter(text);
  const missing = (['name', 'description'] as const).filter((key) => !given[key]);
  if (missing.length === 0) return [];
  const fix = 'Start the file with a block between --- lines that gives name and description.';
  return [error(rule, { file, line: 1 }, `its front matter has no ${missing.join(' or ')}`, fix)];
}

function foldersWithoutIndicator(scan: HarnessScan, component: 'skills' | 'sub_agents'): Finding[] {
  const { dirs = [], indicators = [] } = scan.profile.check[component] ?? {};
  if (indicators.length === 0) return [];
  const folderOf = (file: string) =>
    dirs.flatMap((dir) =>
      file.startsWith(`${dir}/`) && path.posix.dirname(file) !== dir
        ? file.slice(0, file.indexOf('/', dir.length + 1))
        : [],
    );
  const marked = new Set(scan.members(component).flatMap(folderOf));
  const unmarked = [...new Set([...scan.files.keys()].flatMap(folderOf))].filter((folder) => !marked.has(folder));
  const rule = component === 'skills' ? 'invalid-skill' : 'invalid-sub-agent';
  return unmarked.map((file) =>
    warning(
      rule,
      { file },
      `it has no ${indicators.join(' or ')}, so nothing loads it`,
      'Add one, if the folder is meant to be loaded.',
    ),
  );
}
