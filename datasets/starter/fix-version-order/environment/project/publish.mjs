import { readFileSync, writeFileSync } from 'node:fs';
import { compare } from './compare.mjs';

const releases = readFileSync('releases.txt', 'utf8').trim().split('\n').sort(compare);
const stable = releases.findLast((version) => !version.split('+')[0].includes('-'));
const feed = `${JSON.stringify({ stable, newest: releases.at(-1) }, null, 2)}\n`;
if (process.argv[2] === '--print') process.stdout.write(feed);
else writeFileSync('feed.json', feed);
