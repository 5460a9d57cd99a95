// The examples that end each command's help. A test parses every one.

import { fileURLToPath } from 'node:url';
import type { Command } from 'commander';

/** By command: what each example is for, and its line. */
const EXAMPLES: Record<string, Record<string, string>> = {
  ahe: {
    'Watch a harness evolve, with no key': 'ahe demo',
    'Start a project': 'ahe init my-project',
    'Evolve its harness, with OPENAI_API_KEY set': 'ahe evolve --model NAME --budget-trials 600',
    "See a command's flags and examples": 'ahe help evolve',
  },
  'ahe demo': { 'It needs no key, and writes only under runs/': 'ahe demo' },
  'ahe init': {
    'Start a new project, with a minimal harness and the starter tasks': 'ahe init my-project',
    'Set up a repository that Claude Code works on': 'ahe init --agent claude-code',
  },
  'ahe doctor': {
    'Check everything before a first run': 'ahe doctor --model NAME',
    'Check without calling the model': 'ahe doctor --model NAME --offline',
  },
  'ahe evolve': {
    'See what a budget buys': 'ahe evolve --model NAME --budget-trials 600 --plan',
    'Start the run; if it stops, the same command continues it':
      'ahe evolve --model NAME --budget-trials 600 --run first',
    'Extend a finished run': 'ahe evolve --model NAME --run first --iterations 15 --budget-trials 900',
  },
  'ahe prune': {
    'List the parts of the harness, and what measuring them costs': 'ahe prune --budget-usd 50 --plan',
    'Measure which of them help, and change nothing': 'ahe prune --budget-usd 50',
    'Then remove those that do not, on a branch for a pull request': 'ahe prune --branch lean',
  },
  'ahe eval': {
    'Score the harness on some of the tasks': "ahe eval --model NAME --task 'fix-*' -k 3",
    "Try the sandbox with each task's own solution, and no model": 'ahe eval --agent oracle',
  },
  'ahe adopt': {
    'See what the newest run would change': 'ahe adopt --dry-run',
    'Take the changes of the run that is named "first"': 'ahe adopt first',
    'Put them on a branch for a pull request': 'ahe adopt first --branch ahe',
  },
  'ahe run': {
    'From an ahe project, work on another folder': 'ahe run "Fix the failing test" --dir ../shop',
    'Continue that conversation': 'ahe run "Now add a test for it" --dir ../shop --continue',
  },
  'ahe analyze': {
    'Analyze a Harbor job': 'ahe analyze jobs/nightly --model NAME',
    "Analyze an agent's log, with no key": 'ahe analyze session.jsonl --no-model',
  },
  'ahe status': {
    'Show the newest run': 'ahe status',
    'Show the run that is named "first", as JSON': 'ahe status first --json',
  },
  'ahe report': { 'Write one file to send to someone': 'ahe report first -o first.html' },
  'ahe view': { 'Follow the newest run in a browser': 'ahe view --port 8080' },
  'ahe replay': {
    'Open the step that a manifest or an analysis links to': "ahe replay 'trace://3f9a1c0b72de/fix-login/1#step=7'",
    "Outline an agent's log": 'ahe replay session.jsonl --outline',
  },
  'ahe compare': {
    'See what it would cost': 'ahe compare main . --plan',
    'Compare the branch main with your files as they are now': 'ahe compare main . --budget-trials 300',
  },
  'ahe ablate': { 'Find which components have helped since the tag v1': 'ahe ablate --seed v1 --budget-trials 600' },
  'ahe transfer': {
    'Check the gain on another model and other tasks': 'ahe transfer --model OTHER --dataset more',
  },
  'ahe audit': {
    "Audit this project's harness": 'ahe audit',
    'Audit another folder, as Codex reads it': 'ahe audit ../shop --profile codex',
  },
  'ahe validate': { 'Check a pull request in CI': 'ahe validate --base origin/main --format github' },
  'ahe manifest': { 'Record an edit that you made to the harness': 'ahe manifest new' },
  'ahe manifest new': {
    'Leave blanks to fill in': 'ahe manifest new',
    'Fill some in now': 'ahe manifest new --summary "Run the tests" --expected-fixes fix-login',
  },
  'ahe manifest show': { 'List them all, folded or not': 'ahe manifest show' },
  'ahe manifest fold': { 'Move those whose verdicts are final into one file': 'ahe manifest fold' },
  'ahe manifest unfold': { 'Give each its own file again': 'ahe manifest unfold' },
  'ahe verify-manifest': {
    'Judge by two sets of results that you have': 'ahe verify-manifest -r after.json --baseline before.json',
    'Judge by new trials, and revert what fails': 'ahe verify-manifest --measure --apply --budget-trials 300',
    "Check an evolve run's verdicts against its trials": 'ahe verify-manifest --run first',
  },
  'ahe tasks mine': {
    'Mine a project that is tested with node:test, Jest, Vitest or pytest': 'ahe tasks mine',
    'Mine any other project':
      "ahe tasks mine --image golang:1.24 --setup-command 'go mod download' --test-command 'go test ./...'",
    'Write the same tasks again, as in CI': 'ahe tasks mine --restore',
  },
  'ahe tasks': {
    'Make tasks from history': 'ahe tasks mine',
    'Add a task': 'ahe tasks new sort-names',
    'Check them all': 'ahe tasks check',
  },
  'ahe tasks new': { 'Write the task tasks/sort-names/': 'ahe tasks new sort-names --dataset tasks' },
  'ahe tasks check': {
    "Check this project's tasks": 'ahe tasks check',
    'Check one task of a published dataset': 'ahe tasks check terminal-bench@2.0 --task regex-log',
  },
  'ahe clean': { 'Tidy up after a run was killed': 'ahe clean' },
};

/** `name` is the command's whole name, such as `ahe tasks mine`. */
export function examplesOf(name: string): { purpose: string; line: string }[] {
  return Object.entries(EXAMPLES[name] ?? {}).map(([purpose, line]) => ({ purpose, line }));
}

/** Ends the program's own help with examples, and with where the manual is. */
export function addExamples(program: Command): Command {
  const docs = fileURLToPath(new URL('../../docs', import.meta.url));
  const manual = `The manual is in ${docs}\nIf you are new to ahe, begin with start/tutorial.md there.`;
  return program.addHelpText('after', `${formatExamples(program.name())}\n\n${manual}`);
}

/** Ends the help of every command under `parent` with examples. */
export function addCommandExamples(parent: Command, parentName = parent.name()): void {
  for (const command of parent.commands) {
    const name = `${parentName} ${command.name()}`;
    command.addHelpText('after', () => formatExamples(name));
    addCommandExamples(command, name);
  }
}

function formatExamples(name: string): string {
  const examples = examplesOf(name).map(({ purpose, line }) => `  # ${purpose}\n  ${line}`);
  return `\nExamples:\n${examples.join('\n')}`;
}
