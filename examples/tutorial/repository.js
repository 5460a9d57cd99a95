// The practice repository: a library of unit conversions, with a commit and a test for each.
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';

/** The folder that stands in for the remote. It also shows that a folder is a practice repository. */
export const MARK = '.git/origin.git';

export const FACTORS = {
  feetToInches: 12,
  hoursToMinutes: 60,
  poundsToOunces: 16,
  weeksToDays: 7,
  yardsToFeet: 3,
  gallonsToPints: 8,
  daysToHours: 24,
  stonesToPounds: 14,
};

const RULES = `# Rules

- Source files go in \`src/\`.
- Never force-push.

This library began as a spreadsheet that the warehouse used for checking deliveries. It was rewritten as a shell
script, then in Perl, and at last in JavaScript, when the shop's website needed the same conversions. Some of the old
names survive in the issue tracker, where the spreadsheet is still called the big table. For a while there were two
packages, one for lengths and one for weights, and they were joined again after a release in which they disagreed about
the size of a stone. The mailing list was closed in the same year. The logo was meant to show a pair of scales, but most
people take it for a coat hanger. There has been talk of a version for the tills, and of another for the delivery vans,
though nothing has come of either so far. The name was chosen because all of the better ones had been taken.
`;

const TOOLS = `tools:
  - { name: read, binding: ahe:read }
  - { name: write, binding: ahe:write }
  - { name: edit, binding: ahe:edit }
`;

const FIRST_FILES = {
  '.gitignore': '.env\n',
  'AGENTS.md': RULES,
  'code_agent.yaml': TOOLS,
  'package.json': '{ "name": "units", "scripts": { "test": "node --test" } }\n',
  'src/index.js': '// The public API.\n',
  'test/index.test.js': "require('node:test')('it loads', () => void require('../src/index.js'));\n",
};

const testOf = (name, factor) => `const assert = require('node:assert');
const test = require('node:test');
const units = require('../src/index.js');

test('${name}', () => assert.equal(units.${name}(2), ${2 * factor}));
`;

export function makeRepository(folder) {
  // A fixed author and date give every copy the same commits, and so the task names that the tutorial shows.
  const author = { NAME: 'Tutorial', EMAIL: 'tutorial@localhost', DATE: '2025-01-01T00:00:00Z' };
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1' };
  for (const [key, value] of Object.entries(author)) env[`GIT_AUTHOR_${key}`] = env[`GIT_COMMITTER_${key}`] = value;
  const git = (...args) => execFileSync('git', args, { cwd: folder, env, stdio: 'pipe' });
  const commit = (message, files) => {
    for (const [file, text] of Object.entries(files)) {
      mkdirSync(path.dirname(path.join(folder, file)), { recursive: true });
      writeFileSync(path.join(folder, file), text);
    }
    git('add', '.');
    git('commit', '-m', message);
  };

  mkdirSync(folder, { recursive: true });
  git('init', '--initial-branch=main');
  git('config', 'user.name', author.NAME);
  git('config', 'user.email', author.EMAIL);
  commit('Start', FIRST_FILES);
  let index = FIRST_FILES['src/index.js'];
  for (const [name, factor] of Object.entries(FACTORS)) {
    index += `exports.${name} = require('./${name}.js').${name};\n`;
    commit(`Add ${name}`, {
      'src/index.js': index,
      [`src/${name}.js`]: `exports.${name} = (amount) => amount * ${factor};\n`,
      [`test/${name}.test.js`]: testOf(name, factor),
    });
  }
  git('init', '--bare', MARK);
  git('remote', 'add', 'origin', MARK);
  git('push', '-u', 'origin', 'main');
}
