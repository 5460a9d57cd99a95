import { existsSync } from 'node:fs';
import path from 'node:path';
import type { Finding } from '../../audit/finding.js';
import { displayPath } from '../../support/files/files.js';
import { count, oneLine } from '../../support/text/text.js';
import type { Line } from '../terminal/terminal.js';

interface Findings {
  workspace: string;
  findings: readonly Finding[];
}

export function renderFindings({ workspace, findings }: Findings): Line[] {
  return findings.flatMap(({ severity, file, line, column, message, fix, rule }): Line[] => [
    [
      { text: severity.padEnd(9), tone: severity === 'error' ? 'red' : 'yellow' },
      {
        text: oneLine([displayPath(path.join(workspace, file)), line, column].filter(Boolean).join(':')),
        tone: 'bold',
      },
      `: ${oneLine(message, 400)} `,
      { text: `[${rule}]`, tone: 'dim' },
    ],
    `${' '.repeat(9)}${oneLine(fix)}`,
  ]);
}

export const NO_HARNESS = 'There is no harness here: no rules such as AGENTS.md or CLAUDE.md, skills or settings.';

export function countFindings({ findings }: Findings): string {
  const errors = findings.filter(({ severity }) => severity === 'error').length;
  return `${count(errors, 'error')}, ${count(findings.length - errors, 'warning')}`;
}

export function describeProfile({
  profile,
  profile_reason: reason,
}: {
  profile?: string;
  profile_reason?: string;
}): string {
  return `profile ${profile}${reason ? `, picked because ${reason}` : ''}`;
}

/** GitHub's workflow commands, with paths from the repository's root. */
export function renderAnnotations({ workspace, findings }: Findings): Line[] {
  const root = findRepositoryRoot(workspace) ?? process.cwd();
  const escaped = (text: string, special: RegExp) => text.replace(special, encodeURIComponent);
  return findings.map(({ severity, file, line, column, message, fix, rule }) => {
    const properties = Object.entries({
      file: path.relative(root, path.join(workspace, file)),
      line,
      col: column,
      title: rule,
    })
      .filter(([, value]) => value)
      .map(([key, value]) => `${key}=${escaped(String(value), /[%\r\n:,]/g)}`);
    return `::${severity} ${properties.join(',')}::${escaped(`${message}. ${fix}`, /[%\r\n]/g)}`;
  });
}

function findRepositoryRoot(dir: string): string | undefined {
  if (existsSync(path.join(dir, '.git'))) return dir;
  return path.dirname(dir) === dir ? undefined : findRepositoryRoot(path.dirname(dir));
}
