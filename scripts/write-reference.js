import { writeFileSync } from 'node:fs';
import { createProgram } from '../dist/cli/program.js';
import { configSchema } from '../dist/config/schema/schema.js';
import { commandsPage } from './reference/commands.js';
import { configurationPage } from './reference/configuration.js';

writeFileSync('docs/reference/commands.md', commandsPage(createProgram()));
writeFileSync('docs/reference/configuration.md', configurationPage(configSchema));
