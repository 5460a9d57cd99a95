import { createWriteStream, mkdirSync } from 'node:fs';
import { hostname } from 'node:os';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { pack } from 'tar-fs';
import { expect } from 'vitest';
import { assetPath } from '../../src/support/assets.js';
import { KEY, type Project } from '../cli/project.js';
import { RUN } from './fixture.js';

/** Packs these entries of a project into a fixture, with nothing in them that tells of this machine. */
export async function archive(project: Project, entries: string[], file: string): Promise<void> {
  const texts = project
    .files('.')
    .filter((file) => entries.includes(file.split('/')[0]) && !/\.git\/(objects\/|index$)/.test(file));
  // A process sandbox's folder is named for its owner, as PID@HOST.
  const neutral = (text: string) => text.replaceAll(project.dir, '/project').replaceAll(`@${hostname()}`, '-owner');
  for (const file of texts) project.write({ [file]: neutral(project.read(file)) });

  const history = project.git(`runs/${RUN}/workspace`, 'log', '--all', '--patch', '--format=fuller');
  const ofThisMachine = [
    path.basename(project.dir),
    assetPath('.'),
    path.resolve(project.cli, '../../..'),
    process.execPath,
    process.env.PATH,
    KEY,
    `@${hostname()}`,
    `"${hostname()}"`,
  ];
  const linesThatTell = (text: string) =>
    text.split('\n').filter((line) => ofThisMachine.some((part) => line.includes(part)));
  expect([history, ...texts.map((file) => project.read(file))].flatMap(linesThatTell)).toEqual([]);

  mkdirSync(path.dirname(file), { recursive: true });
  const archive = pack(project.dir, {
    entries,
    sort: true,
    ignore: (entry) => entry.endsWith('.sample'),
    map: (header) => ({ ...header, uid: 0, gid: 0 }),
  });
  await pipeline(archive, createGzip({ level: 9 }), createWriteStream(file));
}
