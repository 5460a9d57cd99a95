import type { ExecOptions } from '../../api.js';
import { HOLE, isFileNeed, type Need } from '../needs.js';
import { literalPath } from '../places.js';
import { SET_BY_BASH } from './programs.js';
import { Findings, type Given, ScriptReader, WORKSPACE } from './script.js';

const LONGEST_COMMAND = 1_000_000;
const MOST_MOVES = 4;

type Setting = Pick<ExecOptions, 'cwd' | 'env'>;

/** Everything that a bash command line would run, read and write, as far as its text tells. */
export function needsOfCommand(command: string, { cwd, env = {} }: Setting = {}): Need[] {
  const found = command.length > LONGEST_COMMAND || command.includes(HOLE) ? undefined : examine(command, env);
  if (!found) return [{ kind: 'unknown', shown: command }];
  const folders = foldersVisited(literalPath(cwd ?? '.'), found.moves);
  const evaluations = found.evaluations.map(
    (shown): Need =>
      found.holdsQuotedCode ? { kind: 'unknown', shown } : { kind: 'command', shown, text: shown, aliases: [] },
  );
  const commands = new Set(found.needs.flatMap((need) => (need.kind === 'command' ? need.shown : [])));
  return [
    ...found.needs.flatMap((need) => inEachFolder(need, folders)),
    ...evaluations.filter((need) => need.kind === 'unknown' || !commands.has(need.shown)),
  ];
}

function examine(command: string, env: Record<string, string>): Findings | undefined {
  const read = (given?: Given) => {
    const found = new Findings();
    const launcher = new ScriptReader(found);
    for (const [name, value] of Object.entries(env)) {
      launcher.assign(name, { text: `${name}=${value}`, source: `${name}=${value}` });
      found.holdsQuotedCode ||= /\$\(|`/.test(value);
    }
    const reader = new ScriptReader(found, given);
    reader.read(command);
    return { found, reader };
  };
  const variables = new Map(
    Object.entries({ AHE_WORKSPACE: WORKSPACE, ...env }).filter(([name]) => !SET_BY_BASH.test(name)),
  );
  const scratch = /^([a-z]\w*)=\$\(mktemp\)[;\n]/.exec(command)?.[1];
  try {
    const { found, reader } = read({ variables, scratch });
    const isChanged =
      reader.setsAnyVariable ||
      reader.assigned.some((name) => name === 'IFS' || variables.has(name)) ||
      reader.assigned.filter((name) => name === scratch).length > 1;
    return isChanged ? read().found : found;
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}

/** Any `cd` may fail or be skipped, so a relative path is judged from every folder that the shell could be in. */
function foldersVisited(start: string | undefined, moves: (string | undefined)[]): (string | undefined)[] {
  if (moves.length > MOST_MOVES) return [start, undefined];
  const folders = new Set([start]);
  for (const move of moves) for (const folder of [...folders]) folders.add(within(folder, move));
  return [...folders];
}

function inEachFolder(need: Need, folders: (string | undefined)[]): Need[] {
  if (!isFileNeed(need)) return [need];
  const paths = [...new Set(folders.map((folder) => within(folder, need.path)))];
  return paths.filter((path) => path !== undefined || !need.harmless).map((path) => ({ ...need, path }));
}

/** Joined without dropping `..`, which leads elsewhere after a link. */
function within(folder: string | undefined, file: string | undefined): string | undefined {
  if (file === undefined || folder === '.' || /^[/~]/.test(file)) return file;
  return folder && `${folder}/${file}`;
}
