// The scripted model: an agent that passes at a world's rates, a debugger, and an Evolve Agent that asks the world.
import { createHash } from 'node:crypto';
import { callTool, textsOf } from '../../../dist/demo/scripted-model.js';
import { reply, roleOf, roundOf } from '../../scale/script.js';

/** About 4 KB of output, beside which a rule costs next to nothing. */
const NOISE = 'seq 1000';

const opening = (request) => textsOf(request, 'user')[0] ?? '';
/** Each is as long as the next, so that cost favours none. */
const ruleOf = (id) => `Rule ${id.slice('ch_'.length).padStart(2, '0')}.`;

/** The world's names for the changes that some rules hold. */
export function changesIn(rules) {
  const numbers = [...rules.matchAll(/^Rule (\d+)\.$/gm)].map(([, number]) => Number(number));
  return numbers.sort((a, b) => a - b).map((number) => `ch_${number}`);
}

export class WorldModel {
  /** The trials that have asked for a first reply, and so would have been paid for. */
  paid = 0;
  /** The changes that ahe would not record. */
  refused = new Set();
  /** By round, since a resumed Evolve Agent is asked again. */
  #proposals = new Map();
  #asked = new Map();

  constructor(world, seed) {
    Object.assign(this, { world, seed });
  }

  reply(request) {
    const role = roleOf(request);
    if (role === 'agent') return this.#attempt(request);
    return role === 'record_change' ? this.#evolve(request) : reply(request);
  }

  #attempt(request) {
    if (textsOf(request, 'tool').length > 0) return { content: 'Done.' };
    this.paid += 1;
    const [task] = /task-\d+/.exec(opening(request));
    const changes = changesIn(textsOf(request, 'system').join('\n'));
    const pair = `${this.seed} ${task} ${changes}`;
    this.#asked.set(pair, (this.#asked.get(pair) ?? 0) + 1);
    const hash = createHash('sha256').update(`${pair} ${this.#asked.get(pair)}`);
    const isRight = hash.digest().readUInt32BE() / 2 ** 32 < this.world.rate(changes, task);
    return callTool('run_shell_command', { command: `${NOISE}; echo ${isRight ? 'right' : 'wrong'} > answer.txt` });
  }

  #evolve(request) {
    const round = roundOf(request);
    this.lastPrompt = request.messages.slice(0, 2).map(({ content }) => content);
    if (!this.#proposals.has(round)) {
      const failing = [...opening(request).matchAll(/^- (task-\d+) \(passed/gm)].map(([, task]) => task);
      this.#proposals.set(round, this.world.propose(this.world.tasks.filter((task) => failing.includes(task))));
    }
    const results = textsOf(request, 'tool');
    const steps = [];
    for (const change of this.#proposals.get(round)) {
      steps.push(...stepsFor(change, opening(request)));
      if (!results[steps.length - 1]?.includes('discard_edits')) continue;
      this.refused.add(change.id);
      steps.push(callTool('discard_edits', {}));
    }
    return steps[results.length] ?? callTool('complete_task', { summary: `Round ${round} is done.` });
  }
}

function stepsFor({ id, expectedFixes }, prompt) {
  return [
    callTool('replace', {
      path: 'workspace/systemprompt.md',
      old_string: 'Today is',
      new_string: `${ruleOf(id)}\n\nToday is`,
    }),
    callTool('record_change', {
      component: 'system_rules',
      summary: ruleOf(id),
      failure_evidence: `See ${/trace:\/\/[\w/.-]+#step=\d+/.exec(prompt)?.[0]}`,
      root_cause: 'It lacks a fact.',
      targeted_fix: 'Tell it.',
      predicted_impact: { expected_fixes: expectedFixes, at_risk_regressions: [] },
    }),
  ];
}
