import type { JsonObject } from '../support/formats/lenient-json.js';
import type { StepCall } from './builder/builder.js';

const OWN_TOOL = /^(goto|scroll_up|scroll_down|find_file|search_dir|search_file|set_cursors|submit)$/;
const FIRST_ARGUMENT = /^\s*(?:"([^"]*)"|'([^']*)'|(\S+))/;
/** No exit code is recorded, so these words are all that shows that one of its own tools failed. */
export const SWE_AGENT_TOOL_ERROR =
  /^\s*(Your proposed edit has introduced new syntax error|Your edit was not applied|No replacement was performed|No file open|Your bash command contained syntax errors|File already exists at|Parameter `\w+` is required|Invalid `\w+`|The (path|parent directory) \S+ (does not exist|is not an absolute path|is a directory)|(Error: )?(File|Directory) \S+ (not found|already exists))/;

/** Every action is a line for the shell, where SWE-agent's own tools are programs. */
export function parseSweAgentAction(action: string, openFile?: string): Pick<StepCall, 'function_name' | 'arguments'> {
  const [name, rest] = splitFirst(action);
  const call = (args: JsonObject, input: string) => ({
    function_name: name,
    arguments: { ...args, ...(input && { input }) },
  });
  if (name === 'edit' || name === 'insert') {
    return call({ path: openFile && openFile !== 'n/a' ? openFile : 'the open file' }, rest);
  }
  if (name === 'open' || name === 'create' || name === 'filemap') {
    const [file, more] = splitFirst(rest);
    return call({ path: file }, more);
  }
  if (name === 'str_replace_editor') {
    const [command, target] = splitFirst(rest);
    const [file, more] = splitFirst(target);
    return call({ command, path: file }, more);
  }
  return OWN_TOOL.test(name) ? call({}, rest) : { function_name: 'bash', arguments: { command: action } };
}

function splitFirst(text: string): [word: string, rest: string] {
  const [whole = '', ...forms] = FIRST_ARGUMENT.exec(text) ?? [];
  return [forms.find(Boolean) ?? '', text.slice(whole.length).trim()];
}
