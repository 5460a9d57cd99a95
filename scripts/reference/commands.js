import { code, pageFrom, table } from './markdown.js';

/** A flag that this many commands declare alike is described once. */
const SHARED_BY = 3;

/** The page of commands, from the commander program that parses them. */
export function commandsPage(program) {
  const commands = leavesOf(program);
  const options = commands.flatMap((command) => command.options);
  const uses = (option) => options.filter((other) => isSame(option, other)).length;
  // A flag with two common meanings is shared only in the commoner, so that it has one row there.
  const isShared = (option) =>
    uses(option) >= SHARED_BY && options.every((other) => other.flags !== option.flags || uses(other) <= uses(option));
  const shared = options.filter((option) => isShared(option) && options.find((o) => isSame(option, o)) === option);
  return pageFrom('commands.md', [
    ...commands.map((command) => commandSection(command, isShared)),
    '## Shared flags',
    table(['Flag', 'Meaning'], shared.toSorted((a, b) => a.name().localeCompare(b.name())).map(optionRow)),
  ]);
}

const leavesOf = (command) => (command.commands.length > 0 ? command.commands.flatMap(leavesOf) : [command]);
const nameOf = (command) => (command.parent ? `${nameOf(command.parent)} ${command.name()}` : command.name());
const isSame = (a, b) => a.flags === b.flags && a.description === b.description;
const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}${text.endsWith('.') ? '' : '.'}`;

function commandSection(command, isShared) {
  const rows = [
    ...command.registeredArguments.map(argumentRow),
    ...command.options.filter((option) => !isShared(option)).map(optionRow),
  ];
  const shared = command.options.filter(isShared).map((option) => code(option.long ?? option.short));
  return [
    `## ${nameOf(command)}`,
    sentence(command.description()),
    `\`\`\`bash\n${examplesOf(command)}\n\`\`\``,
    rows.length > 0 && table(['Argument or flag', 'Meaning'], rows),
    shared.length > 0 && `It takes the [shared flags](#shared-flags) ${shared.join(', ')}.`,
  ];
}

function argumentRow(argument) {
  const name = `${argument.name()}${argument.variadic ? '...' : ''}`;
  return [code(argument.required ? `<${name}>` : `[${name}]`), sentence(argument.description)];
}

function optionRow({ flags, description, argChoices }) {
  return [code(flags), `${sentence(description)}${argChoices ? ` One of ${argChoices.map(code).join(', ')}.` : ''}`];
}

/** Those at the end of its help. */
function examplesOf(command) {
  let help = '';
  command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
  return help.split('\nExamples:\n')[1].replace(/^ {2}/gm, '').trim();
}
