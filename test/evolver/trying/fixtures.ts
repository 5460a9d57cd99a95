import { callTool, type ScriptReply, textsOf } from '../../../src/demo/scripted-model.js';
import { evolve } from '../../../src/library/index.js';
import { KEY, Project } from '../../cli/project.js';
import { loopScript, roleOf } from '../../cli/scripts.js';

export const tryOn = (task: string) => callTool('try_change', { task });
export const runIn = (task: string, command: string) => callTool('run_in_sandbox', { task, command });
export const write = (file: string, content: string) => callTool('write_file', { path: `workspace/${file}`, content });
export const tryLinkIn = (text: string) => /trace:\/\/try_\S+/.exec(text)?.[0];

/** A reply, or a way to make it from the results so far and a link to a failed trial. */
type Turn = ScriptReply | ((results: string[], failure: string) => ScriptReply);

/** A project of one round, evolved in this process by an Evolve Agent that plays `turns`. */
export async function tryingProject(tasks: string[], turns: Turn[], settings: object = {}) {
  const project = await Project.create(tasks);
  const model = { name: 'scripted', base_url: project.env.OPENAI_BASE_URL, api_key: KEY, retries: 0 };
  project.configure({ iterations: 1, ...settings, model: { ...model, outage_wait_sec: 0, ...settings.model } });
  const others = loopScript([]);
  project.script = (request) => {
    if (roleOf(request) !== 'evolver') return others(request);
    const turn = turns[textsOf(request, 'assistant').length] ?? callTool('complete_task', { summary: 'Done.' });
    const failure = /trace:\/\/\w+\/[\w-]+\/1/.exec(textsOf(request, 'user')[0])?.[0];
    return typeof turn === 'function' ? turn(textsOf(request, 'tool'), failure) : turn;
  };
  const events = [];
  const requestsOf = (role: string) => project.requests.filter((request) => roleOf(request) === role);
  return {
    project,
    events,
    requestsOf,
    /** What the tools said to the Evolve Agent that spoke last. */
    results: () => textsOf(requestsOf('evolver').at(-1), 'tool'),
    run: ({ onEvent = (_event) => {}, ...options } = {}) =>
      evolve({
        ...{ dir: project.dir, run: 'run', adopt: false, skipCheck: true, ...options },
        onEvent: (event) => {
          events.push(event);
          onEvent(event);
        },
      }),
  };
}
