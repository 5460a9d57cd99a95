import { writeFileSync } from 'node:fs';
import { publishedSchemas } from '../dist/cli/formats.js';

for (const [file, content] of publishedSchemas()) writeFileSync(`schemas/${file}`, content);
