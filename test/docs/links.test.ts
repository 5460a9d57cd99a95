import { existsSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { assetPath, readAsset } from '../../src/support/assets.js';

const filesIn = (folder: string) =>
  readdirSync(assetPath(folder), { recursive: true, encoding: 'utf8' }).map((file) => `${folder}/${file}`);
const manual = filesIn('docs').filter((file) => file.endsWith('.md'));
const pages = [...manual, 'README.md', 'CHANGELOG.md', 'AGENTS.md', 'examples/README.md', 'bench/README.md'];

const proseOf = (page: string) => readAsset(page).replace(/^ *(`{3,}).*?^ *\1$/gms, '');
const anchorsOf = (page: string) =>
  [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

function linksOf(page: string): string[] {
  const prose = proseOf(page).replace(/`[^`\n]*`/g, 'code');
  return [...prose.matchAll(/\]\((?!https?:)([^)]+)\)/g)].map(([, link]) =>
    link.startsWith('#') ? page + link : path.posix.join(path.posix.dirname(page), link),
  );
}

function isDead(link: string): boolean {
  const [file, anchor] = link.split('#');
  return !existsSync(assetPath(file)) || (anchor !== undefined && !anchorsOf(file).includes(anchor));
}

test.each(pages)('every link in %s leads to a file and a heading that exist', (page) => {
  expect(linksOf(page).filter(isDead)).toEqual([]);
});

test('the index of the manual lists every page', () => {
  const listed = linksOf('docs/README.md').map((link) => link.split('#')[0]);
  expect(manual.filter((page) => page !== 'docs/README.md' && !listed.includes(page))).toEqual([]);
});

test('every page that a message or a comment names exists', () => {
  const sources = ['src', 'bench', 'templates', 'examples']
    .flatMap(filesIn)
    .filter((file) => /\.(tsx?|js|ya?ml)$/.test(file));
  const named = sources.flatMap((file) => readAsset(file).match(/\bdocs\/[\w/-]+\.md(#[\w-]+)?/g) ?? []);
  expect(named.length).toBeGreaterThan(5);
  expect(named.filter(isDead)).toEqual([]);
});

test.each(['AGENTS.md', 'docs/internals/architecture.md', 'docs/internals/contributing.md'])(
  'every source path in %s exists',
  (page) => {
    const paths = proseOf(page).match(/(?<=`)(src|test|bench|scripts)\/[\w./-]*(?=`)/g) ?? [];
    expect(paths).not.toEqual([]);
    expect(paths.filter(isDead)).toEqual([]);
  },
);
