import { patternSchema } from '../agent/tools/search.js';
import { type AgentTool, hostTool, ToolError } from '../agent/tools/tools.js';
import { pageOfText } from '../evaluation/store/trace-reader.js';
import type { WorkspaceDraft } from './draft.js';
import { NOTES_FOLDER, normalizeRunPath, PROJECT_FOLDER, WORKSPACE_FOLDER } from './paths.js';
import type { RunView } from './run-view.js';

const text = { type: 'string' };
const path = { type: 'string', description: "Relative to the run's folder, so the harness is under workspace/." };

function define(name: string, description: string, required: object, optional: object = {}) {
  const properties = { ...required, ...optional };
  return { name, description, inputSchema: { type: 'object', required: Object.keys(required), properties } };
}

export function readingTools(view: RunView): AgentTool[] {
  const offset = { type: 'integer', minimum: 0, description: 'The character to start from, in a long text.' };
  return [
    hostTool<{ path: string; offset?: number }>(
      define('read_file', 'Reads a file.', { path }, { offset }),
      async (args) => pageOfText(await view.read(args.path), args.offset),
    ),
    hostTool<{ path?: string; offset?: number }>(
      define('list_directory', 'Lists a folder.', {}, { path, offset }),
      async (args) => pageOfText(await view.list(args.path ?? ''), args.offset),
    ),
    hostTool<{ pattern: string; path?: string }>(
      define('search', 'Searches a file or folder, by default the workspace.', { pattern: patternSchema }, { path }),
      (args) => view.search(args.pattern, args.path ?? WORKSPACE_FOLDER),
    ),
  ];
}

export function editingTools(draft: WorkspaceDraft): AgentTool[] {
  const edit = <Arguments extends { path?: string }>(
    definition: ReturnType<typeof define>,
    make: (args: Arguments) => void,
  ) =>
    hostTool<Arguments>(definition, (args) => {
      const [top] = normalizeRunPath(String(args.path ?? '')).split('/');
      if (top === PROJECT_FOLDER || top === NOTES_FOLDER)
        throw new ToolError(`${top}/ is read-only. Only files in ${WORKSPACE_FOLDER}/ can be edited.`);
      make(args);
      return `Done. Edits not yet recorded: ${draft.unrecorded.join(', ') || 'none'}.`;
    });
  return [
    edit<{ path: string; content: string }>(
      define('write_file', 'Creates or overwrites a workspace file.', { path, content: text }),
      (args) => draft.write(args.path, args.content),
    ),
    edit<{ path: string; old_string: string; new_string: string }>(
      define('replace', 'Replaces text that occurs exactly once in a workspace file.', {
        path,
        old_string: { ...text, minLength: 1 },
        new_string: text,
      }),
      (args) => draft.replace(args.path, args.old_string, args.new_string),
    ),
    edit<{ path: string }>(define('delete_file', 'Deletes a workspace file.', { path }), (args) =>
      draft.remove(args.path),
    ),
    edit(define('discard_edits', 'Undoes every edit that is not yet recorded.', {}), () => draft.discard()),
  ];
}
