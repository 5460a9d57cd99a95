#!/usr/bin/env node
// What `ahe` starts. It only chooses the bundle of `cli.ts` to run.
import { loadQuickCommand, quickCommandOf } from './quick-start.js';

const quick = quickCommandOf(process.argv.slice(2));
if (quick) loadQuickCommand(quick).run();
else await import('./cli.js');
