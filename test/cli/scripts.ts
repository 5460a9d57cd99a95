import {
  callTool,
  type ModelScript,
  type ScriptReply,
  type ScriptRequest,
  textsOf,
} from '../../src/demo/scripted-model.js';

export function roleOf({ tools = [] }: ScriptRequest): 'evolver' | 'patterns' | 'debugger' | 'agent' {
  const offers = (name: string) => tools.some((tool) => tool.function.name === name);
  if (offers('record_change')) return 'evolver';
  if (offers('submit_patterns')) return 'patterns';
  return offers('submit_diagnosis') ? 'debugger' : 'agent';
}

const opening = (request: ScriptRequest) => textsOf(request, 'user')[0] ?? '';
export const firstLink = (text: string) => /trace:\/\/[\w/.-]+#step=\d+/.exec(text)?.[0];

/** `needs-x` passes when the agent is told "Know x." `easy-*` passes unless it is told "Break things." */
function coder(request: ScriptRequest): ScriptReply {
  if (textsOf(request, 'tool').length > 0) return { content: 'Done.' };
  const told = request.messages.map(({ content }) => content).join('\n');
  const needed = /Solve needs-(\w+)/.exec(told)?.[1];
  const isRight = needed ? told.includes(`Know ${needed}.`) : !told.includes('Break things.');
  return callTool('run_shell_command', { command: `env; echo ${isRight ? 'right' : 'wrong'} > answer.txt` });
}

function diagnosis(request: ScriptRequest): ScriptReply {
  const link = `${/^(trace:\/\/\S+): fail/m.exec(opening(request))?.[1]}#step=3`;
  const evidence = [{ link, quote: 'echo wrong', observation: 'It wrote the wrong answer.' }];
  return callTool('submit_diagnosis', {
    summary: 'Wrong answer.',
    root_cause: 'It lacks a fact.',
    component: 'system_rules',
    evidence,
    suggestion: 'Tell it.',
  });
}

function patterns(request: ScriptRequest): ScriptReply {
  const tasks = [...opening(request).matchAll(/^### (.+)/gm)].map(([, task]) => task);
  const pattern = {
    title: 'Lacks a fact',
    explanation: 'It was never told.',
    component: 'system_rules',
    tasks,
    suggestion: 'Tell it.',
  };
  return callTool('submit_patterns', { patterns: [pattern] });
}

/** The evolver's replies for one change, given a link to a failure. */
export type Move = (link?: string) => ScriptReply[];

export function record(
  link: string | undefined,
  component: string,
  summary: string,
  fixes: string[],
  more = {},
): ScriptReply {
  return callTool('record_change', {
    component,
    summary,
    failure_evidence: `See ${link}`,
    root_cause: 'It lacks a fact.',
    targeted_fix: 'Tell it.',
    predicted_impact: { expected_fixes: fixes, at_risk_regressions: [] },
    ...more,
  });
}

/** Adds a rule just above the seed's last line, so that a round's rules are neighbours. */
export function addRule(rule: string, ...fixes: string[]): Move {
  return (link) => [
    callTool('replace', {
      path: 'workspace/systemprompt.md',
      old_string: 'Today is',
      new_string: `${rule}\n\nToday is`,
    }),
    record(link, 'system_rules', rule, fixes),
  ];
}

export function addMiddleware(name: string, source: string, ...fixes: string[]): Move {
  const registration = { path: 'workspace/code_agent.yaml' };
  return (link) => [
    callTool('write_file', { path: `workspace/middleware/${name}.ts`, content: source }),
    // Refused, harmlessly, once the list is there.
    callTool('replace', { ...registration, old_string: '.md\n\ntools:', new_string: '.md\n\nmiddlewares:\ntools:' }),
    callTool('replace', {
      ...registration,
      old_string: '\ntools:',
      new_string: `\n  - import: middleware.${name}\ntools:`,
    }),
    record(link, 'middleware', `Add ${name}`, fixes),
  ];
}

export const saying = (text: string) => `export default { beforeAgent: () => ({ rules: ${JSON.stringify(text)} }) };\n`;

/** All three agents. The evolver makes the moves listed for its round. */
export function loopScript(rounds: Move[][]): ModelScript {
  return (request) => {
    const role = roleOf(request);
    if (role !== 'evolver') return { agent: coder, debugger: diagnosis, patterns }[role](request);
    const round = Number(/iteration_(\d+)/.exec(opening(request))?.[1]);
    const replies = (rounds[round - 1] ?? []).flatMap((move) => move(firstLink(opening(request))));
    return (
      replies[textsOf(request, 'assistant').length] ?? callTool('complete_task', { summary: `Round ${round} is done.` })
    );
  };
}
