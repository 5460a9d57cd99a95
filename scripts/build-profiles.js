// Saves the built-in profiles as JSON, which is far quicker to read than YAML.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { prebuiltProfilePath } from '../dist/harness/profiles/cli-facts.js';
import { PROFILE_NAMES } from '../dist/harness/profiles/profiles.js';
import { readAsset } from '../dist/support/assets.js';
import { parseYaml } from '../dist/support/formats/yaml.js';

rmSync('dist/profiles', { recursive: true, force: true });
mkdirSync('dist/profiles');
for (const file of PROFILE_NAMES.map((name) => `profiles/${name}.yaml`)) {
  const text = readAsset(file);
  writeFileSync(prebuiltProfilePath(text), JSON.stringify(parseYaml(text, file)));
}
