import { writeFileSync } from 'node:fs';
import { publishedSchemas } from '../dist/workflows/project/schemas.js';

for (const [file, content] of publishedSchemas()) writeFileSync(`schemas/${file}`, content);
