import path from 'node:path';
import type { Command } from 'commander';

/** By command: what each example is for, and its line. */
const EXAMPLES: Record<string, Record<string, string>> = {
  ahe: {
    'See the whole loop, with no key': 'ahe demo',
    'Start a project': 'ahe init my-project',
    'In it, with OPENAI_API_KEY set': 'ahe evolve --model NAME --budget-trials 600',
    "A command's flags and examples": 'ahe help evolve',
  },
  'ahe demo': { 'Needs no key, and writes only under runs/': 'ahe demo' },
  'ahe init': {
    'A new project, with the seed harness and the starter tasks': 'ahe init my-project',
    'In a repository that Claude Code works on': 'ahe init --agent claude-code',
  },
  'ahe doctor': {
    'Before a first run': 'ahe doctor --model NAME',
    'With no call to the model': 'ahe doctor --model NAME --offline',
  },
  'ahe evolve': {
    'What a budget buys': 'ahe evolve --model NAME --budget-trials 600 --plan',
    'Run it; if it stops, the same line continues': 'ahe evolve --model NAME --budget-trials 600 --run first',
    'Extend a finished run': 'ahe evolve --model NAME --run first --iterations 15 --budget-trials 900',
  },
  'ahe prune': {
    'The parts of the harness, and what measuring them costs': 'ahe prune --budget-usd 50 --plan',
    'Which of them earn their place; it changes nothing': 'ahe prune --budget-usd 50',
    'Then remove those that do not, on a branch for a pull request': 'ahe prune --branch lean',
  },
  'ahe eval': {
    'Score the workspace on some of the tasks': "ahe eval --model NAME --task 'fix-*' -k 3",
    "Try the sandbox with each task's own solution, and no model": 'ahe eval --agent oracle',
  },
  'ahe adopt': {
    'See what the newest run would change': 'ahe adopt --dry-run',
    'Take the changes of the run named first': 'ahe adopt first',
    'Put them on a branch for a pull request': 'ahe adopt first --branch ahe',
  },
  'ahe run': {
    'From an ahe project, on another folder': 'ahe run "Fix the failing test" --dir ../shop',
    'Go on with that conversation': 'ahe run "Now add a test for it" --dir ../shop --continue',
  },
  'ahe analyze': {
    'A Harbor job': 'ahe analyze jobs/nightly --model NAME',
    "An agent's log, with no key": 'ahe analyze session.jsonl --no-model',
  },
  'ahe status': { 'The newest run': 'ahe status', 'The run named first, for a script': 'ahe status first --json' },
  'ahe report': { 'One file to send to someone': 'ahe report first -o first.html' },
  'ahe view': { 'Follow the newest run in a browser': 'ahe view --port 8080' },
  'ahe replay': {
    'The step that a manifest or an analysis links to': "ahe replay 'trace://3f9a1c0b72de/fix-login/1#step=7'",
    "An agent's log, in brief": 'ahe replay session.jsonl --outline',
  },
  'ahe compare': {
    'What it would cost': 'ahe compare main . --plan',
    'The branch main against the files as they are now': 'ahe compare main . --budget-trials 300',
  },
  'ahe ablate': { 'Which components did the work since the tag v1': 'ahe ablate --seed v1 --budget-trials 600' },
  'ahe transfer': {
    'Does the gain hold on another model and other tasks': 'ahe transfer --model OTHER --dataset more',
  },
  'ahe audit': {
    "This project's harness": 'ahe audit',
    'Another folder, as Codex reads it': 'ahe audit ../shop --profile codex',
  },
  'ahe validate': { 'In CI, on a pull request': 'ahe validate --base origin/main --min-score 7 --format github' },
  'ahe manifest': { 'After editing the harness': 'ahe manifest new' },
  'ahe manifest new': {
    'Leave blanks to fill in': 'ahe manifest new',
    'Fill some in now': 'ahe manifest new --summary "Run the tests" --expected-fixes fix-login',
  },
  'ahe manifest show': { 'List them all, folded or not': 'ahe manifest show' },
  'ahe manifest fold': { 'Move the settled ones into one record': 'ahe manifest fold' },
  'ahe manifest unfold': { 'Give each its own file again': 'ahe manifest unfold' },
  'ahe verify-manifest': {
    'By two evaluations that you have': 'ahe verify-manifest -r after.json --baseline before.json',
    'By new trials, and revert what fails': 'ahe verify-manifest --measure --apply --budget-trials 300',
    "Check an evolve run's verdicts against its trials": 'ahe verify-manifest --run first',
  },
  'ahe tasks mine': {
    'For node:test, Jest, Vitest or pytest': 'ahe tasks mine',
    'For any other project':
      "ahe tasks mine --image golang:1.24 --setup-command 'go mod download' --test-command 'go test ./...'",
    'In CI, the same tasks again': 'ahe tasks mine --restore',
  },
  'ahe tasks': {
    'Make tasks from history': 'ahe tasks mine',
    'Add a task': 'ahe tasks new sort-names',
    'Check them all': 'ahe tasks check',
  },
  'ahe tasks new': { 'Writes tasks/sort-names/': 'ahe tasks new sort-names --dataset tasks' },
  'ahe tasks check': {
    "This project's tasks": 'ahe tasks check',
    'One task of a published dataset': 'ahe tasks check terminal-bench@2.0 --task regex-log',
  },
  'ahe clean': { 'After a run was killed': 'ahe clean' },
};

/** Ends the help of the program, and of each command under it, with examples. */
export function addExamples(program: Command): Command {
  const visit = (command: Command, name: string) => {
    const examples = Object.entries(EXAMPLES[name] ?? {}).map(([purpose, line]) => `  # ${purpose}\n  ${line}`);
    command.addHelpText('after', `\nExamples:\n${examples.join('\n')}`);
    for (const child of command.commands) visit(child, `${name} ${child.name()}`);
  };
  visit(program, program.name());
  return program.addHelpText('after', `\nThe manual is in ${path.join(import.meta.dirname, '../../docs')}`);
}
