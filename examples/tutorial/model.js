// The scripted model of the tutorial. It plays every role, and knows only the practice repository.
import { FACTORS } from './repository.js';

const NEW_RULE = 'Export each new function from `src/index.js`, which is all that callers import.';
const CAUSE = 'No rule says that callers import only src/index.js.';
/** The agent thinks of the index by itself only for these. */
const EASY = ['feetToInches', 'weeksToDays', 'gallonsToPints'];
/** Made up, so that a trial of this tiny agent costs about as much as a real one, and more with longer rules. */
const dollarsPerCall = (rules) => 0.3 + 0.0002 * rules.length;

const call = (name, args) => ({ name, arguments: JSON.stringify(args) });
const textsOf = ({ messages }, role) => messages.filter((each) => each.role === role).map(({ content }) => content);
const conversionIn = (text) => Object.keys(FACTORS).find((name) => text.includes(name));

/** A reply in the format of Chat Completions. */
export function completionFor(request) {
  const offers = (name) => request.tools?.some((tool) => tool.function.name === name);
  const play = ROLES.find(([tool]) => offers(tool))?.[1] ?? writeInstruction;
  const reply = play(textsOf(request, 'user')[0], textsOf(request, 'assistant').length, request);
  const message =
    typeof reply === 'string'
      ? { content: reply }
      : { tool_calls: reply.map((each, index) => ({ id: `call_${index}`, type: 'function', function: each })) };
  const tokensIn = (value) => Math.ceil(JSON.stringify(value).length / 4);
  const usage = { prompt_tokens: tokensIn([request.messages, request.tools]), completion_tokens: tokensIn(message) };
  if (play === playAgent) usage.cost = dollarsPerCall(textsOf(request, 'system')[0]);
  return { choices: [{ message, finish_reason: message.tool_calls ? 'tool_calls' : 'stop' }], usage };
}

function writeInstruction(opening) {
  const name = conversionIn(opening.split('# The fix')[0]);
  return name ? `<instruction>Add \`${name}(amount)\`, which multiplies by ${FACTORS[name]}.</instruction>` : 'OK';
}

/** It uses the right folder only if a rule names it, and mostly forgets the index unless one names that. */
function playAgent(instruction, turn, request) {
  const [rules] = textsOf(request, 'system');
  const name = conversionIn(instruction);
  if (turn > 0 || !name) return 'Done.';
  const folder = rules.includes('Source files go in') ? 'src' : 'lib';
  const content = `exports.${name} = (amount) => amount * ${FACTORS[name]};\n`;
  const write = call('write', { path: `${folder}/${name}.js`, content });
  if (!EASY.includes(name) && !rules.includes('src/index.js')) return [write];
  const index = { path: 'src/index.js' };
  const exported = `// The public API.\nObject.assign(exports, require('./${name}.js'));`;
  return [
    write,
    call('read', index),
    call('edit', { ...index, old_string: '// The public API.', new_string: exported }),
  ];
}

function playDebugger(opening) {
  const link = `${/^(trace:\/\/\S+): fail/m.exec(opening)[1]}#step=3`;
  const evidence = [{ link, quote: '(amount) => amount', observation: 'It writes the function, and nothing else.' }];
  const summary = 'The new function is not exported from the index.';
  const diagnosis = { summary, root_cause: CAUSE, component: 'system_rules', evidence, suggestion: NEW_RULE };
  return [call('submit_diagnosis', diagnosis)];
}

function groupDiagnoses(opening) {
  const tasks = [...opening.matchAll(/^### (.+)/gm)].map(([, task]) => task);
  const pattern = { title: 'Forgets the index', explanation: CAUSE, component: 'system_rules', suggestion: NEW_RULE };
  return [call('submit_patterns', { patterns: [{ ...pattern, tasks }] })];
}

/** It has one idea, which it records in the first round. */
function playEvolveAgent(opening, turn) {
  const done = call('complete_task', { summary: 'There is nothing more to try.' });
  if (opening.includes('ch_001')) return [done];
  const [link, task] = /trace:\/\/\w+\/([\w.-]+)\/\d+#step=\d+/.exec(opening);
  const heading = '# Rules\n\n';
  const steps = [
    call('replace', { path: 'workspace/AGENTS.md', old_string: heading, new_string: `${heading}- ${NEW_RULE}\n` }),
    call('record_change', {
      component: 'system_rules',
      summary: 'Say that new functions go in the index',
      failure_evidence: `The agent writes a new file and leaves the index alone: ${link}`,
      root_cause: CAUSE,
      targeted_fix: 'Add that rule.',
      predicted_impact: { expected_fixes: [task], at_risk_regressions: [] },
    }),
  ];
  return [steps[turn] ?? done];
}

/** Each role is known by a tool that it is offered. `ping` is the call of `ahe doctor`. */
const ROLES = [
  ['record_change', playEvolveAgent],
  ['submit_patterns', groupDiagnoses],
  ['submit_diagnosis', playDebugger],
  ['write', playAgent],
  ['ping', () => [call('ping', {})]],
];
