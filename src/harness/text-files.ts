import path from 'node:path';
import { displayPath } from '../support/files/files.js';
import { encodingFault, isText } from '../support/text/encoding.js';

const PROSE = /\.(md|mdc|markdown)$|(^|\/)\.\w+rules$/i;
const SETTINGS_OR_SOURCE = /\.(txt|rst|j2|jinja2?|ya?ml|jsonc?|toml|[cm]?[jt]s)$/i;
const IN_SKILL = /(^|\/)skills\//;

/** Whether ahe or the agent reads it as text. Other files, such as a skill's images, samples and notes, are only copied. */
export function isReadAsText(file: string): boolean {
  return IN_SKILL.test(file) ? file.endsWith('/SKILL.md') : PROSE.test(file) || SETTINGS_OR_SOURCE.test(file);
}

/** For a harness as the user saved it in `dir`. One that a run has stored is taken as it is, so that the run opens. */
export function requireText<Files extends ReadonlyMap<string, Buffer>>(files: Files, dir: string): Files {
  for (const [file, content] of files) {
    if (isReadAsText(file) && !isText(content)) throw encodingFault(content, displayPath(path.join(dir, file)));
  }
  return files;
}
