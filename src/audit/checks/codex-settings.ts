import { error, type Finding } from '../finding.js';
import type { Survey } from '../survey.js';

const SETTINGS = '.codex/config.toml';

export async function checkCodexSettings(survey: Survey): Promise<Finding[]> {
  if (!survey.files.has(SETTINGS)) return [];
  const { parse, TomlError } = await import('smol-toml');
  try {
    parse(survey.text(SETTINGS));
    return [];
  } catch (fault) {
    if (!(fault instanceof TomlError)) throw fault;
    // The lines after the first quote the file, which may hold a key.
    const [cause = ''] = fault.message.split('\n');
    return [
      error(
        'broken-registration',
        { file: SETTINGS, line: fault.line, column: fault.column },
        cause,
        'Mend that line.',
      ),
    ];
  }
}
