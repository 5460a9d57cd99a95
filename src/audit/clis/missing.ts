import { readlinkSync } from 'node:fs';
import path from 'node:path';
import { isInside } from '../../support/files/files.js';
import { error, type Finding } from '../finding.js';
import type { ProjectFiles } from '../project/project.js';
import type { HarnessScan } from '../scan.js';

/** One move of a folder can break hundreds of links. */
const MIN_TO_GROUP = 5;

/** Whether it is not there, and no build, install, submodule or link would bring it. */
export function isMissing(file: string, project: ProjectFiles): boolean {
  return !project.has(file) && !project.mayBeAbsent(file);
}

/** A link out of the workspace may well lead somewhere on its maker's machine. */
export function checkLinks(scan: HarnessScan, project: ProjectFiles): Finding[] {
  const byRealPlace = new Map<string, Finding>();
  for (const file of scan.deadLinks) {
    const link = path.join(scan.resolve(path.posix.dirname(file)) ?? scan.root, path.posix.basename(file));
    const real = path.resolve(path.dirname(link), readlinkSync(link));
    const target = path.relative(scan.root, real);
    if (byRealPlace.has(link) || !isInside(scan.root, real) || (real !== link && !isMissing(target, project))) continue;
    const message = real === link ? 'it is a link to itself' : `it is a link to ${target}, which leads nowhere`;
    byRealPlace.set(link, error('broken-link', { file }, message, 'Point it at what was meant.'));
  }
  const folderOf = ({ file }: Finding) => file.split('/', 2).join('/');
  const all = [...byRealPlace.values()];
  return all.flatMap((finding) => {
    const alike = all.filter((each) => folderOf(each) === folderOf(finding));
    if (alike.length < MIN_TO_GROUP) return finding;
    const message = `${finding.message}, and ${alike.length - 1} more links in ${folderOf(finding)} are broken`;
    return finding === alike[0] ? { ...finding, message } : [];
  });
}
