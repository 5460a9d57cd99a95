import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { assetPath, readAsset } from '../../src/support/assets.js';
import { commandTree } from './command-tree.js';

function helpOf(name: string): string {
  let help = '';
  commandTree()
    .get(name)
    ?.configureOutput({ writeOut: (text) => (help += text), getOutHelpWidth: () => 80 })
    .outputHelp();
  return help;
}

/** The command that the real parser would run for a line of shell. It throws what the user would be told. */
async function commandOf(line: string): Promise<string> {
  const words = (line.match(/'[^']*'|"[^"]*"|\S+/g) ?? []).map((word) => word.replace(/^(['"])(.*)\1$/, '$2'));
  const end = words.findIndex((word) => /^(#|>|\||&&)/.test(word));
  const tree = commandTree();
  const reached = ['ahe'];
  for (const [name, command] of tree) {
    command.configureOutput({ writeOut() {}, writeErr() {} });
    if (command.commands.length === 0) command.action(() => void reached.unshift(name));
  }
  await tree
    .get('ahe')
    ?.parseAsync(words.slice(1, end < 0 ? undefined : end), { from: 'user' })
    .catch((error) => {
      if (error.exitCode !== 0) throw new Error(`${line}: ${error.message}`);
    });
  return reached[0];
}

const linesIn = (text: string) => text.replaceAll('\\\n', '').match(/(?<=^ *(?:- run: )?)ahe [a-z].*/gm) ?? [];

/** In a `console` block, a command starts with "$ " and the other lines are its output. */
const withoutOutput = (block: string) => (block.replaceAll('\\\n', '').match(/(?<=^\$ ).*/gm) ?? []).join('\n');

test.each([...commandTree().keys()])('the help of %s has examples, which parse', async (name) => {
  const examples = linesIn(helpOf(name).split('\nExamples:\n')[1] ?? '');

  expect(examples).not.toEqual([]);
  for (const line of examples) expect(`${await commandOf(line)} `).toContain(`${name} `);
});

test('every command, argument and flag is described', () => {
  const bare = [...commandTree()].flatMap(([name, command]) => [
    ...(command.description() ? [] : [name]),
    ...[...command.registeredArguments, ...command.options]
      .filter(({ description }) => !description)
      .map((part) => `${name} ${part.name()}`),
  ]);

  expect(bare).toEqual([]);
});

test('every command line in the manual parses', async () => {
  const pages = readdirSync(assetPath('docs'), { recursive: true }).map((page) => `docs/${page}`);
  const lines = [...pages, 'README.md', 'examples/README.md']
    .filter((file) => file.endsWith('.md'))
    .flatMap((file) => readAsset(file).match(/^```(?:bash|sh|console|yaml)\n.*?^```/gms) ?? [])
    .map((block) => (block.startsWith('```console') ? withoutOutput(block) : block))
    .flatMap(linesIn);

  expect(lines.length).toBeGreaterThan(40);
  for (const line of lines) await commandOf(line);
  await expect(commandOf('ahe evolve --iterations many')).rejects.toThrow('whole number');
});
