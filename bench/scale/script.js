// All three agents. One task in four lacks a fact, and a round's change either supplies a fact or says nothing useful.
import { callTool, textsOf } from '../../dist/demo/scripted-model.js';

const FAILING_ONE_IN = 4;
const FIXES_NAMED = 4;
/** About 9 KB, so that traces that were held in memory would show. */
const NOISE = 'seq 2000';
const CAUSE = 'It lacks a fact.';

const opening = (request) => textsOf(request, 'user')[0] ?? '';

/** There is one fact more than is ever supplied, so that every round has failures to study. */
export function taskName(index, { kept }) {
  return index % FAILING_ONE_IN ? `easy-${index}` : `needs-${(index / FAILING_ONE_IN) % (kept + 1)}-${index}`;
}

export function roleOf({ tools = [] }) {
  const names = tools.map((tool) => tool.function.name);
  return ['record_change', 'submit_patterns', 'submit_diagnosis'].find((name) => names.includes(name)) ?? 'agent';
}

export const roundOf = (request) => Number(/iteration_(\d+)/.exec(opening(request))?.[1]);

function agent(request) {
  if (textsOf(request, 'tool').length > 0) return { content: 'Done.' };
  const fact = /Solve needs-(\d+)/.exec(opening(request))?.[1];
  const isRight = !fact || textsOf(request, 'system').join().includes(`Know ${fact}.`);
  return callTool('run_shell_command', { command: `${NOISE}; echo ${isRight ? 'right' : 'wrong'} > answer.txt` });
}

function diagnosis(request) {
  const link = `${/^(trace:\/\/\S+): fail/m.exec(opening(request))?.[1]}#step=3`;
  return callTool('submit_diagnosis', {
    summary: 'Wrong answer.',
    root_cause: CAUSE,
    component: 'system_rules',
    evidence: [{ link, quote: 'echo wrong', observation: 'It wrote the wrong answer.' }],
    suggestion: 'Tell it.',
  });
}

function patterns(request) {
  const tasks = [...opening(request).matchAll(/^### (.+)/gm)].map(([, task]) => task);
  const pattern = { title: 'Lacks a fact', explanation: CAUSE, component: 'system_rules', suggestion: 'Tell it.' };
  return callTool('submit_patterns', { patterns: [{ ...pattern, tasks }] });
}

/** The useful rounds are evenly spaced, and the last round is one of them. */
function evolver(request, sizes) {
  const round = roundOf(request);
  const suppliedBy = (last) => Math.floor((last * sizes.kept) / sizes.rounds);
  const isUseful = suppliedBy(round) > suppliedBy(round - 1);
  const rule = isUseful ? `Know ${suppliedBy(round)}.` : `Take care ${round} times.`;
  const lacking = Array.from({ length: sizes.tasks }, (_, index) => taskName(index, sizes)).filter((name) =>
    name.startsWith(`needs-${isUseful ? suppliedBy(round) : 0}-`),
  );
  // A third useless change that is aimed at one task would be refused.
  const targets = isUseful ? lacking.slice(0, FIXES_NAMED) : [lacking[(round - suppliedBy(round)) % lacking.length]];
  const replies = [
    callTool('replace', {
      path: 'workspace/systemprompt.md',
      old_string: 'Today is',
      new_string: `${rule}\n\nToday is`,
    }),
    callTool('record_change', {
      component: 'system_rules',
      summary: rule,
      failure_evidence: `See ${/trace:\/\/[\w/.-]+#step=\d+/.exec(opening(request))?.[0]}`,
      root_cause: CAUSE,
      targeted_fix: 'Tell it.',
      predicted_impact: { expected_fixes: targets, at_risk_regressions: [] },
    }),
  ];
  return (
    replies[textsOf(request, 'assistant').length] ?? callTool('complete_task', { summary: `Round ${round} is done.` })
  );
}

export function reply(request, sizes) {
  const players = { agent, submit_diagnosis: diagnosis, submit_patterns: patterns, record_change: evolver };
  return players[roleOf(request)](request, sizes);
}
