import path from 'node:path';
import { InputError } from '../../support/errors.js';
import { parseYaml } from '../../support/formats/yaml.js';
import { oneLine } from '../../support/text/text.js';
import { fileText, type Snapshot } from '../snapshot.js';

export interface Skill {
  name: string;
  description: string;
  /** Its SKILL.md. */
  file: string;
  body: string;
  /** The other files in its folder, by their paths from that folder. */
  resources: string[];
}

/** A Markdown file's front matter. A key that it does not give is empty. */
export function splitFrontMatter(text: string): { name: string; description: string; body: string } {
  const [block = '', settings = ''] = /^---[ \t]*\n((?:.*\n)*?)---[ \t]*(?:\n|$)/.exec(text) ?? [];
  const read = (key: string) => {
    const [entry = '', written = ''] = new RegExp(`^${key}:(.*(?:\\n(?:[ \\t].*)?$)*)`, 'm').exec(settings) ?? [];
    // A bare description with a colon in it is common, and is not YAML.
    return oneLine(/^\s*["'|>]/.test(written) ? (yamlValue(entry, key) ?? written) : written);
  };
  return { name: read('name'), description: read('description'), body: text.slice(block.length).trim() };
}

function yamlValue(entry: string, key: string): string | undefined {
  try {
    return String(Object(parseYaml(entry, key))[key]);
  } catch {
    return undefined;
  }
}

export function readSkill(files: Snapshot, file: string): Skill {
  const { name, description, body } = splitFrontMatter(fileText(files, file) ?? '');
  if (!name || !description) {
    throw new InputError(
      `${file} has no ${name ? 'description' : 'name'}. Start it with a block between --- lines that gives name and description.`,
    );
  }
  const folder = `${path.posix.dirname(file)}/`;
  const hasOwnFolder = path.posix.basename(file) === 'SKILL.md';
  const resources = [...files.keys()].filter((each) => hasOwnFolder && each.startsWith(folder) && each !== file);
  return { name, description, file, body, resources: resources.map((each) => each.slice(folder.length)).sort() };
}
