import { createInterface } from 'node:readline/promises';
import type { CliCandidate } from '../../../harness/profiles/cli-candidates.js';
import { Interrupted } from '../../../support/errors.js';
import { displayPath } from '../../../support/files/files.js';
import { shellWord } from '../../../support/text/text.js';
import { describeCandidate, type InitAgent } from '../../../workflows/init/agent-choice.js';
import { type InitOptions, type InitReport, init } from '../../../workflows/init/init.js';
import { nextStepsAfterInit } from '../../../workflows/init/next-steps.js';
import { SETTING_CHOICES } from '../../../workflows/project/choices.js';
import type { SharedFlags } from '../../flags/settings.js';
import { type Invocation, printResult } from '../../invocation.js';
import type { Line } from '../../terminal/terminal.js';

type Flags = SharedFlags & Pick<InitOptions, 'agent' | 'preset'>;

export async function initCommand(dir: string | undefined, flags: Flags, invocation: Invocation): Promise<void> {
  const canAsk = process.stdin.isTTY && process.stderr.isTTY;
  const ask = canAsk ? (candidates: readonly CliCandidate[]) => askForAgent(candidates, invocation) : undefined;
  const { profile, agent, preset } = flags;
  printResult(flags, invocation, await init({ dir, profile, agent, preset, ask }), render);
}

async function askForAgent(candidates: readonly CliCandidate[], { terminal }: Invocation): Promise<InitAgent> {
  terminal.note('This repository has files for several agents:');
  for (const [index, candidate] of candidates.entries())
    terminal.note(`  ${index + 1}. ${describeCandidate(candidate)}`);
  const lines = createInterface({ input: process.stdin, output: process.stderr });
  try {
    lines.setPrompt(`Whose harness do you want to evolve? [1-${candidates.length}] `);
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

function render(report: InitReport): Line[] {
  const { dir, agent, agent_reason, is_repository, profile, preset, created, obstacle } = report;
  const place = displayPath(dir);
  const isHere = place === '.';
  const name = agent === 'ahe' ? 'the built-in one' : agent;
  const steps = [...(isHere ? [] : [`cd ${shellWord(place)}`]), ...nextStepsAfterInit(report)];
  const mayWantAnother = is_repository && !preset && agent === 'ahe' && created.includes('ahe.yaml');
  return [
    `The agent is ${name}, because ${agent_reason}.`,
    ...(mayWantAnother
      ? [
          `For another agent, delete the files below that are not named .gitignore, and run \`ahe init --agent NAME\` with one of: ${SETTING_CHOICES.agentCli.join(', ')}.`,
        ]
      : []),
    '',
    created.length > 0
      ? `Added to ${isHere ? 'this folder' : place}, with the ${profile} profile:`
      : `${isHere ? 'This folder' : place} has all that it needs.`,
    ...created.map((file) => `  ${file}`),
    ...(obstacle
      ? [
          '',
          `The ${agent === 'ahe' ? 'built-in' : agent} agent cannot run this workspace, so \`ahe evolve\` will refuse it: ${obstacle}`,
        ]
      : []),
    '',
    'Next:',
    ...steps.map((step) => `  ${step}`),
  ];
}
