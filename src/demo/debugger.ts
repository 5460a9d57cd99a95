import { oneLine } from '../support/text/text.js';
import { callTool, type ScriptReply, type ScriptRequest, textsOf } from './scripted-model.js';

const QUOTE_CHARS = 160;

const UNCHECKED = {
  title: 'Finishes without running the checks',
  summary: 'The agent made one edit and finished without checking it.',
  root_cause: 'Nothing makes the agent run the checks that come with a project, so it trusts its first fix.',
  component: 'middleware',
  suggestion: "Run the project's own checks when the agent tries to finish, and show it what fails.",
};

const SKIMMED = {
  title: 'Trusts the first rows of a file',
  summary: 'The agent read five rows of a data file and assumed that the rest were alike.',
  root_cause: 'The agent takes a sample for the whole, and the format changes further down.',
  component: 'system_rules',
  suggestion: 'Have the agent survey a whole file before it parses it.',
};

/** Opens the agent's first command in a failing trial, and picks the diagnosis by it. */
export function replyAsDebugger(request: ScriptRequest): ScriptReply {
  const failing = /^(trace:\/\/\S+): fail/m.exec(textsOf(request, 'user')[0] ?? '')?.[1];
  const [page] = textsOf(request, 'tool');
  if (page === undefined) return callTool('read_trace', { link: `${failing}#step=3` });
  const { title: _title, ...diagnosis } = page.includes('head -n 5') ? SKIMMED : UNCHECKED;
  const commands = [...page.matchAll(/^\[call\] \S+ (\{.*\})$/gm)].map(([, given = '']) =>
    oneLine(JSON.parse(given).command, QUOTE_CHARS),
  );
  const evidence = ['This is all that the agent looks at.', 'It acts on that, and then finishes.'].map(
    (observation, index) => ({ link: `${failing}#step=${3 + index}`, quote: commands[index], observation }),
  );
  return callTool('submit_diagnosis', { ...diagnosis, evidence });
}

export function replyAsPatternFinder(request: ScriptRequest): ScriptReply {
  const diagnoses = [...(textsOf(request, 'user')[0] ?? '').matchAll(/^### (.+)\n(.+)/gm)];
  const patterns = [UNCHECKED, SKIMMED].map(({ title, summary, root_cause, component, suggestion }) => {
    const tasks = diagnoses.filter(([, , said]) => said === summary).map(([, task]) => task);
    return { title, explanation: root_cause, component, suggestion, tasks };
  });
  return callTool('submit_patterns', { patterns: patterns.filter(({ tasks }) => tasks.length > 0) });
}
