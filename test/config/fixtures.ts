import { type ConfigSources, loadConfig } from '../../src/config/config.js';
import { folderWith } from '../sandbox/fixtures.js';

/** The config of a project with these files, which sees none of this machine's environment. */
export function configOf(files: Record<string, string>, sources: Partial<ConfigSources> = {}) {
  return loadConfig({ cwd: folderWith(files), flags: {}, env: {}, ...sources });
}

/** Ways in which editors save the same text. */
export const SAVINGS = Object.entries<(text: string) => string>({
  'a byte order mark': (text) => `\uFEFF${text}`,
  'Windows line ends': (text) => text.replaceAll('\n', '\r\n'),
  'no last line end': (text) => text.trimEnd(),
  'spaces at the ends of lines': (text) => text.replaceAll('\n', ' \t\n'),
  'lines of spaces': (text) => text.replaceAll('\n', '\n  \n'),
  'an indent': (text) => text.replace(/^/gm, '  '),
  comments: (text) => text.replaceAll('\n', " # it's so\n# k = 1\n"),
});
