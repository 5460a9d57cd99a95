import { createInterface } from 'node:readline/promises';
import { type Candidate, describeCandidate, type InitAgent } from '../../project/agent-choice.js';
import { type InitReport, init } from '../../project/init.js';
import { Interrupted } from '../../support/errors.js';
import { displayPath } from '../../support/files.js';
import { shellWord } from '../../support/text.js';
import { type Invocation, present } from '../invocation.js';
import type { SharedFlags } from '../options.js';
import type { Line } from '../terminal.js';

type Flags = SharedFlags & { agent?: InitAgent };

export async function initCommand(dir: string | undefined, flags: Flags, invocation: Invocation): Promise<void> {
  const canAsk = process.stdin.isTTY && process.stderr.isTTY;
  const ask = canAsk ? (candidates: readonly Candidate[]) => askForAgent(candidates, invocation) : undefined;
  present(flags, invocation, await init({ dir, profile: flags.profile, agent: flags.agent, ask }), render);
}

async function askForAgent(candidates: readonly Candidate[], { terminal }: Invocation): Promise<InitAgent> {
  terminal.note('This repository has files for two agents:');
  for (const [index, candidate] of candidates.entries())
    terminal.note(`  ${index + 1}. ${describeCandidate(candidate)}`);
  const lines = createInterface({ input: process.stdin, output: process.stderr });
  try {
    lines.setPrompt('Whose harness do you want to evolve? [1 or 2] ');
    lines.prompt();
    for await (const line of lines) {
      const chosen = candidates.find(({ agent }, index) => [agent, `${index + 1}`].includes(line.trim()));
      if (chosen) return chosen.agent;
      lines.prompt();
    }
    throw new Interrupted('Nothing was written.');
  } finally {
    lines.close();
  }
}

function render({ dir, agent, agent_reason, is_repository, profile, created, obstacle }: InitReport): Line[] {
  const place = displayPath(dir);
  const name = agent === 'ahe' ? "ahe's own" : agent;
  const key = `export ${agent === 'claude-code' ? 'ANTHROPIC' : 'OPENAI'}_API_KEY=...`;
  const steps = [
    ...(place === '.' ? [] : [`cd ${shellWord(place)}`]),
    is_repository ? "ahe tasks mine    # makes tasks from this repository's history" : 'ahe audit',
    ...(obstacle ? [] : [key, `ahe evolve --model NAME${is_repository ? ' --branch ahe' : ''}`]),
  ];
  const mayWantAnother = is_repository && agent === 'ahe' && created.includes('ahe.yaml');
  return [
    `The agent is ${name}, because ${agent_reason}.`,
    ...(mayWantAnother
      ? ['For Claude Code or Codex, delete the files below and run `ahe init --agent claude-code` or `--agent codex`.']
      : []),
    '',
    created.length > 0 ? `Added to ${place}, with the ${profile} profile:` : `${place} has all that it needs.`,
    ...created.map((file) => `  ${file}`),
    ...(obstacle
      ? [
          '',
          `${agent === 'ahe' ? "ahe's own" : `The ${agent}`} agent cannot run this workspace, so \`ahe evolve\` will refuse it: ${obstacle}`,
        ]
      : []),
    '',
    'Next:',
    ...steps.map((step) => `  ${step}`),
  ];
}
