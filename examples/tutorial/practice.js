// Sets up the tutorial (docs/start/tutorial.md) with no key: it makes a small repository in a new folder, and serves
// a scripted model for it until Ctrl-C. Run again on the same folder, it only serves the model.
import { once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import { json } from 'node:stream/consumers';
import { completionFor } from './model.js';
import { MARK, makeRepository } from './repository.js';

const [folder] = process.argv.slice(2);
if (!folder || (existsSync(folder) && !existsSync(path.join(folder, MARK)))) {
  console.error('Name a folder that does not exist yet, as in `node practice.js units`.');
  process.exit(2);
}
if (!existsSync(folder)) makeRepository(folder);

const server = createServer(async (request, response) => {
  response.setHeader('content-type', 'application/json');
  try {
    response.end(JSON.stringify(completionFor(await json(request))));
  } catch (error) {
    response.writeHead(400).end(JSON.stringify({ error: { message: `The script has no reply: ${error}` } }));
  }
});
await once(server.listen(0, '127.0.0.1'), 'listening');
// These two come before OPENAI_BASE_URL and OPENAI_API_KEY, so a real key in the shell is not used.
const settings = `LLM_BASE_URL=http://127.0.0.1:${server.address().port}/v1\nLLM_API_KEY=practice-key\n`;
writeFileSync(path.join(folder, '.env'), settings);
console.log(`The repository is in ${folder}. Its scripted model answers until you press Ctrl-C.`);
