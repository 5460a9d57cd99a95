// Works out from a bash command's text what it would run, read and write, for the permission rules to judge.
import type { ExecOptions } from '../../api.js';
import { type Access, isFileAccess, UNKNOWN_TEXT } from '../access.js';
import { literalPath } from '../resolve-paths.js';
import { SET_BY_BASH } from './programs.js';
import { type KnownAtStart, ScriptEffects, ScriptReader, WORKSPACE_VARIABLE } from './script.js';

const MAX_COMMAND_LENGTH = 1_000_000;
const MAX_FOLDER_CHANGES = 4;

type CommandOptions = Pick<ExecOptions, 'cwd' | 'env'>;

/** Everything that a bash command line would run, read and write, as far as its text tells. */
export function accessesOfCommand(command: string, { cwd, env = {} }: CommandOptions = {}): Access[] {
  const found =
    command.length > MAX_COMMAND_LENGTH || command.includes(UNKNOWN_TEXT) ? undefined : readScript(command, env);
  if (!found) return [{ kind: 'unknown', shown: command }];
  const folders = foldersVisited(literalPath(cwd ?? '.'), found.folderChanges);
  const evaluations = found.evaluations.map(
    (shown): Access =>
      found.holdsQuotedCode ? { kind: 'unknown', shown } : { kind: 'command', shown, text: shown, aliases: [] },
  );
  const commands = new Set(found.accesses.flatMap((access) => (access.kind === 'command' ? access.shown : [])));
  return [
    ...found.accesses.flatMap((access) => inEachFolder(access, folders)),
    ...evaluations.filter((access) => access.kind === 'unknown' || !commands.has(access.shown)),
  ];
}

function readScript(command: string, env: Record<string, string>): ScriptEffects | undefined {
  const read = (given?: KnownAtStart) => {
    const found = new ScriptEffects();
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
    Object.entries({ AHE_WORKSPACE: WORKSPACE_VARIABLE, ...env }).filter(([name]) => !SET_BY_BASH.test(name)),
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
  if (moves.length > MAX_FOLDER_CHANGES) return [start, undefined];
  const folders = new Set([start]);
  for (const move of moves) for (const folder of [...folders]) folders.add(within(folder, move));
  return [...folders];
}

function inEachFolder(access: Access, folders: (string | undefined)[]): Access[] {
  if (!isFileAccess(access)) return [access];
  const paths = [...new Set(folders.map((folder) => within(folder, access.path)))];
  return paths.filter((path) => path !== undefined || !access.harmless).map((path) => ({ ...access, path }));
}

/** Joined without dropping `..`, which leads elsewhere after a link. */
function within(folder: string | undefined, file: string | undefined): string | undefined {
  if (file === undefined || folder === '.' || /^[/~]/.test(file)) return file;
  return folder && `${folder}/${file}`;
}
