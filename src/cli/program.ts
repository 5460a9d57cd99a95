import { Command, Option } from 'commander';
import { CLI_NAMES } from '../config/agent-clis.js';
import { PERMISSION_MODES } from '../config/schema/permissions.js';
import { configSchema } from '../config/schema/schema.js';
import { aheVersion } from '../support/version.js';
import { addExamples } from './examples.js';
import {
  AGENT_FLAGS,
  addSharedFlags,
  decimalParser,
  MODEL_FLAGS,
  PROJECT_FLAGS,
  parseNonEmpty,
  RUN_FLAGS,
  repeatableOption,
  TASK_FLAGS,
  wholeNumberParser,
} from './flags/flags.js';
import type { Invocation } from './invocation.js';

type Begin = () => Promise<Invocation>;

/** Declares every command. Its code, and all else that `--help` does not need, is loaded only when it runs. */
export function createProgram(begin: Begin): Command {
  const program = new Command('ahe')
    .description("Evolve a coding agent's harness around a fixed model, and see which changes really helped.")
    .version(aheVersion())
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .exitOverride();
  const groups = {
    'Start:': [declareStart],
    'Evolve a harness, and use it:': [declareLoop, declareRun],
    'See what happened:': [declareViews],
    'Experiment:': [declareExperiments],
    'Check edits made by hand:': [declareGates, declareManifests],
    'Upkeep:': [declareUpkeep],
  };
  for (const [heading, declarations] of Object.entries(groups)) {
    for (const declare of declarations) declare(program.commandsGroup(heading), begin);
  }
  return addExamples(program.helpCommand('help [command]', "show a command's flags and examples"));
}

function declareStart(program: Command, begin: Begin): void {
  addSharedFlags(program.command('demo'), ['run', 'runsDir', 'sandbox', 'concurrency', 'json'])
    .description('run the whole loop offline, on a scripted model')
    .action(async (flags) => (await import('./commands/start/demo.js')).demoCommand(flags, await begin()));

  addSharedFlags(program.command('init'), ['profile', 'json'])
    .description("start a project, or add what is missing to an agent's folder")
    .argument('[dir]', 'by default, the current folder')
    .addOption(
      new Option('--agent <name>', 'whose harness to evolve, in a repository that has files for several').choices([
        ...CLI_NAMES,
        'ahe',
      ]),
    )
    .option('--preset <name>', 'paper: the set-up of the AHE paper, on Terminal-Bench 2', parseNonEmpty)
    .action(async (dir, flags) => (await import('./commands/start/init.js')).initCommand(dir, flags, await begin()));

  addSharedFlags(program.command('doctor'), [
    'workspace',
    ...AGENT_FLAGS,
    'dataset',
    ...MODEL_FLAGS,
    'sandbox',
    'registry',
    ...PROJECT_FLAGS,
  ])
    .description('check git, the config, workspace, dataset and sandboxes, and the model with one small call')
    .option('--offline', 'do not call the model')
    .action(async (flags) => (await import('./commands/start/doctor.js')).doctorCommand(flags, await begin()));
}

function declareLoop(program: Command, begin: Begin): void {
  const evolve = program
    .command('evolve')
    .description('improve the harness round after round, and keep the changes that prove themselves')
    .option(
      '--iterations <n>',
      'rounds of changes (default: 10)',
      wholeNumberParser(configSchema.properties.iterations),
    )
    .option('--plan', 'show what the budget buys, what it can show and what to change; spend nothing')
    .option('--yes', 'do not ask before a run with no budget that may cost over $100')
    .option('--no-adopt', 'leave the workspace alone, for `ahe adopt` to update later')
    .option('--branch <name>', 'put the kept changes on a new branch, and leave the work tree alone', parseNonEmpty)
    .addOption(
      repeatableOption('--notes <path>', 'leads for the Evolve Agent: what `ahe analyze` wrote, or notes of yours'),
    )
    .option('--skip-check', 'do not first look for broken tasks');
  addSharedFlags(evolve, ['policy', 'goal', 'keep', 'holdout', 'variants', ...RUN_FLAGS, ...PROJECT_FLAGS]).action(
    async (flags) => (await import('./commands/improve/evolve.js')).evolveCommand(flags, await begin()),
  );

  const prune = program
    .command('prune')
    .description('measure which rules, skills and hooks earn their place, and remove those that do not')
    .option('--plan', 'list the parts, and show what the budget buys and can show; spend nothing')
    .option('--apply', 'remove the parts that harm or only cost, once the lean harness is confirmed')
    .option('--branch <name>', 'remove them on a new branch, and leave the work tree alone', parseNonEmpty)
    .addOption(repeatableOption('--remove <id>', 'remove this part too, such as one that was never exercised'))
    .option('--yes', 'do not ask before a run with no budget that may cost over $100')
    .option('--skip-check', 'do not first look for broken tasks');
  addSharedFlags(prune, ['holdout', ...RUN_FLAGS, ...PROJECT_FLAGS]).action(async (flags) =>
    (await import('./commands/improve/prune.js')).pruneCommand(flags, await begin()),
  );

  addSharedFlags(program.command('eval'), [...RUN_FLAGS, ...PROJECT_FLAGS])
    .description('score the harness on the tasks, and change nothing')
    .action(async (flags) => (await import('./commands/improve/eval.js')).evalCommand(flags, await begin()));

  addSharedFlags(program.command('adopt'), ['run', 'workspace', ...PROJECT_FLAGS])
    .description("bring a run's kept changes into the workspace, and show the diff")
    .argument('[run]', "by default, the workspace's newest run with a verified round")
    .option('--dry-run', 'only show the diff')
    .option('--branch <name>', 'put the changes on a new branch, and leave the work tree alone', parseNonEmpty)
    .option('--keep-mine', "where your edits conflict with the run's, keep your file")
    .action(async (run, flags) =>
      (await import('./commands/improve/adopt.js')).adoptCommand({ run, ...flags }, await begin()),
    );
}

function declareViews(program: Command, begin: Begin): void {
  const analyze = program
    .command('analyze')
    .description('digest a run, a Harbor job or trace files into failure patterns')
    .argument('<path>', "a run's or a job's folder, a trace file, or a folder of them")
    .option('--out <dir>', "where the digests go (default: the run's analysis/, or a folder in runs/)", parseNonEmpty)
    .option('--harness <id>', "of a run, this harness's trials (default: its newest verified one)", parseNonEmpty);
  addSharedFlags(analyze, [...MODEL_FLAGS, 'concurrency', 'budgetUsd', ...PROJECT_FLAGS])
    .option('--no-model', 'only the first pass, which costs nothing')
    .action(async (path, flags) =>
      (await import('./commands/inspect/analyze.js')).analyzeCommand(path, flags, await begin()),
    );

  const ofRun = (name: string) =>
    addSharedFlags(program.command(name), ['run', ...PROJECT_FLAGS]).argument(
      '[run]',
      'a name or a folder (default: the newest)',
    );
  ofRun('status')
    .description('show where a run stands')
    .action(async (run, flags) =>
      (await import('./commands/inspect/status.js')).statusCommand({ run, ...flags }, await begin()),
    );
  ofRun('report')
    .description('write a run, or the output of analyze, as one HTML file')
    .option('-o, --out <file>', "by default, report.html in the run's folder", parseNonEmpty)
    .action(async (run, flags) =>
      (await import('./commands/inspect/report.js')).reportCommand({ run, ...flags }, await begin()),
    );
  ofRun('view')
    .description('serve the report on this machine, and follow a live run')
    .option('--port <n>', 'by default, any free one', wholeNumberParser({ minimum: 0, maximum: 65_535 }))
    .action(async (run, flags) =>
      (await import('./commands/inspect/view.js')).viewCommand({ run, ...flags }, await begin()),
    );

  addSharedFlags(program.command('replay'), ['run', ...PROJECT_FLAGS])
    .description('read a trace in the terminal')
    .argument('<link>', 'a trace:// link, or a trace file')
    .option('--full', 'do not shorten long messages and output')
    .option('--outline', 'one line for each step')
    .action(async (link, flags) =>
      (await import('./commands/inspect/replay.js')).replayCommand(link, flags, await begin()),
    );
}

function declareRun(program: Command, begin: Begin): void {
  const run = program
    .command('run')
    .description('put the harness to work on a real folder')
    .argument('[prompt]', 'what to do; "/name ..." starts with a skill, and - reads stdin')
    .option('--dir <dir>', 'the folder to work on (default: the current one)', parseNonEmpty)
    .option('--continue', "go on with the folder's newest conversation, or the one that --run names")
    .option('--run <name>', 'the name of the conversation', parseNonEmpty)
    .addOption(new Option('--permission-mode <mode>', 'what the agent may do without asking').choices(PERMISSION_MODES))
    .addOption(repeatableOption('--allow <rule>', 'do not ask before this, as in "Bash(npm test:*)"'))
    .addOption(repeatableOption('--deny <rule>', 'refuse this, as in "Edit(secrets/**)"'))
    .addOption(
      new Option('--sandbox <name>', 'where commands run: bubblewrap, or process for no isolation').choices(
        configSchema.properties.sandbox.enum,
      ),
    );
  addSharedFlags(run, ['workspace', ...MODEL_FLAGS, 'budgetUsd', 'config', 'runsDir'])
    .option('--json', 'print one JSON event a line, and read messages from stdin')
    .option('--ask-on-stdin', 'with --json, wait for an answer to each permission request')
    .action(async (prompt, flags) =>
      (await import('./commands/improve/run.js')).interactiveCommand(prompt, flags, await begin()),
    );
}

function declareExperiments(program: Command, begin: Begin): void {
  const compare = program
    .command('compare')
    .description('run two harnesses on the same tasks: exit 1 if the second is worse')
    .argument('<a>', 'the baseline: a folder, or a git ref of the workspace')
    .argument('<b>', 'the challenger, given in the same way')
    .addOption(new Option('--format <name>', 'markdown suits a pull request').choices(['text', 'json', 'markdown']))
    .option('--markdown', 'the same as --format markdown')
    .option('--plan', 'show the trials to reuse and to buy, and spend nothing')
    .option('--fresh', 'buy new trials, in place of those that earlier runs stored');
  addSharedFlags(compare, [...RUN_FLAGS, ...PROJECT_FLAGS]).action(async (a, b, flags) =>
    (await import('./commands/experiments/compare.js')).compareCommand(a, b, flags, await begin()),
  );

  const againstSeed = (name: string) =>
    program
      .command(name)
      .argument('[harness]', 'a folder or a git ref (default: the workspace)')
      .option('--seed <dir|ref>', "what it grew from (default: the seed of the workspace's first run)");
  addSharedFlags(againstSeed('ablate'), [...RUN_FLAGS, ...PROJECT_FLAGS])
    .description('measure each component of a harness: alone, and left out')
    .action(async (harness, flags) =>
      (await import('./commands/experiments/ablate.js')).ablateCommand({ harness, ...flags }, await begin()),
    );

  const transfer = againstSeed('transfer')
    .description('compare a frozen harness with its seed on other models and datasets')
    .addOption(repeatableOption('--model <name>', 'a model of the same server, or a key of `models` in ahe.yaml'))
    .addOption(repeatableOption('--dataset <dir|url>', 'Harbor tasks: a folder or a git URL'));
  addSharedFlags(transfer, [
    ...RUN_FLAGS.filter((name) => name !== 'model' && name !== 'dataset'),
    ...PROJECT_FLAGS,
  ]).action(async (harness, flags) =>
    (await import('./commands/experiments/transfer.js')).transferCommand({ harness, ...flags }, await begin()),
  );
}

function declareGates(program: Command, begin: Begin): void {
  addSharedFlags(program.command('audit'), ['profile', 'config', 'json'])
    .description("list a harness's faults, and where the tokens of each call go")
    .argument('[dir]', "by default, the config's workspace, or else the current folder")
    .action(async (dir, flags) =>
      (await import('./commands/checks/audit.js')).auditCommand({ dir, ...flags }, await begin()),
    );

  const validate = program
    .command('validate')
    .description('gate a workspace or one manifest: exit 1 on any error')
    .argument('[path]', "a folder or a manifest (default: the config's workspace, or else the current folder)")
    .option('--min-score <n>', 'fail under this score, out of 10', decimalParser({ minimum: 0, maximum: 10 }))
    .option('--base <ref>', 'every harness file changed since this git ref must have a manifest')
    .option('--strict', 'vague evidence in a manifest is an error')
    .addOption(new Option('--format <name>', 'github prints workflow annotations').choices(['text', 'json', 'github']));
  addSharedFlags(validate, ['profile', ...PROJECT_FLAGS]).action(async (dir, flags) =>
    (await import('./commands/checks/validate.js')).validateCommand({ dir, ...flags }, await begin()),
  );
}

function declareManifests(program: Command, begin: Begin): void {
  const verify = program
    .command('verify-manifest')
    .description("judge pending manifests by an evaluation, or work out an evolve run's verdicts again")
    .argument('[file...]', 'by default, every pending manifest')
    .addOption(repeatableOption('-m, --manifest <file>', 'a manifest to verify'))
    .option('-r, --results <path>', 'a results.json, an ahe run or a Harbor job folder')
    .option('--baseline <path>', 'the same, from before the changes')
    .option('--measure', 'run the trials instead, and judge by the measured policy')
    .option('--apply', 'revert the changes whose verdict is revert, and save each as a patch')
    .option('--dry-run', 'leave the manifests and the workspace alone; --measure still pays for its trials');
  addSharedFlags(verify, [...RUN_FLAGS, ...PROJECT_FLAGS]).action(async (files, flags) =>
    (await import('./commands/checks/verify-manifest.js')).verifyManifestCommand(files, flags, await begin()),
  );

  const manifest = program.command('manifest').description('record an edit to the harness, with what it should fix');
  const draft = manifest
    .command('new')
    .description('draft a manifest (an edit, its evidence and its prediction) from the git diff')
    .argument('[file...]', 'cover only these files or folders')
    .option('--failure-evidence <text>', 'what failed, with a link to its trace')
    .option('--root-cause <text>', 'why it failed')
    .option('--targeted-fix <text>', 'how the edit removes that cause')
    .addOption(repeatableOption('--expected-fixes <tasks>', 'tasks that will now pass, with commas between'))
    .addOption(repeatableOption('--at-risk-regressions <tasks>', 'tasks that might break, with commas between'))
    .option('--summary <text>', 'the change in a few words')
    .option('--author <name>', "by default, git's user.name")
    .option('--iteration <n>', 'by default, one past the last', wholeNumberParser({ minimum: 0, maximum: 999_999 }))
    .option('--base <ref>', 'take the diff from this git ref (default: HEAD)')
    .option('-o, --out <file>', 'by default, a new file in manifests/');
  addSharedFlags(draft, ['workspace', 'profile', 'config', 'json']).action(async (files, flags) =>
    (await import('./commands/checks/manifest-new.js')).manifestNewCommand(files, flags, await begin()),
  );
  addSharedFlags(manifest.command('show'), ['workspace', 'config', 'json'])
    .description('list the manifests, folded or not, or print one as it was written')
    .argument('[name]', 'the file name of a manifest, or of a saved patch')
    .action(async (name, flags) =>
      (await import('./commands/checks/manifest-fold.js')).manifestShowCommand(name, flags, await begin()),
    );
  addSharedFlags(manifest.command('fold'), ['workspace', 'config', 'json'])
    .description('move every settled manifest into manifests/folded.ndjson now')
    .option('--dry-run', 'only list them')
    .action(async (flags) =>
      (await import('./commands/checks/manifest-fold.js')).manifestFoldCommand(flags, await begin()),
    );
  addSharedFlags(manifest.command('unfold'), ['workspace', 'config', 'json'])
    .description('give folded manifests their own files back, with their saved patches')
    .argument('[name...]', 'by default, all of them')
    .option('--dry-run', 'only list them')
    .action(async (names, flags) =>
      (await import('./commands/checks/manifest-fold.js')).manifestUnfoldCommand(names, flags, await begin()),
    );
}

function declareUpkeep(program: Command, begin: Begin): void {
  const tasks = program.command('tasks').description('mine, write and check tasks');
  const mine = tasks
    .command('mine')
    .description("make tasks from this repository's history")
    .option('--out <dir>', 'where the tasks go (default: .ahe/tasks)', parseNonEmpty)
    .option('--count <n>', 'how many tasks to aim for (default: 60)', wholeNumberParser({ minimum: 1, maximum: 1000 }))
    .option('--restore', 'only write the tasks that mined.json lists, as in CI');
  addSharedFlags(mine, [
    'testCommand',
    'setupCommand',
    'image',
    'sandbox',
    'concurrency',
    ...MODEL_FLAGS,
    'budgetUsd',
    'config',
    'json',
  ])
    .option('--no-model', 'use commit messages as instructions, which costs nothing')
    .action(async (flags) => (await import('./commands/upkeep/tasks-mine.js')).tasksMineCommand(flags, await begin()));
  addSharedFlags(tasks.command('new'), ['config', 'json'])
    .option('--dataset <dir>', 'the folder to add it to (default: datasets/starter)', parseNonEmpty)
    .description('add a small working task to the dataset, for you to rewrite')
    .argument('<name>', "the name of the task's folder")
    .action(async (name, flags) =>
      (await import('./commands/upkeep/tasks-check.js')).tasksNewCommand(name, flags, await begin()),
    );
  addSharedFlags(tasks.command('check'), [...TASK_FLAGS, 'sandbox', 'registry', 'concurrency', ...PROJECT_FLAGS])
    .description('find broken, trivial and flaky tasks, with no model')
    .argument('[dataset]', 'the same as --dataset', parseNonEmpty)
    .option('-k, --repeats <n>', 'runs of each solution (default: 2)', wholeNumberParser(configSchema.properties.k))
    .action(async (dataset, flags) =>
      (await import('./commands/upkeep/tasks-check.js')).tasksCheckCommand({ dataset, ...flags }, await begin()),
    );

  addSharedFlags(program.command('clean'), PROJECT_FLAGS)
    .addOption(
      new Option('--sandbox <name>', 'the kind of sandbox to clean up').choices(configSchema.properties.sandbox.enum),
    )
    .description('remove sandboxes left by killed runs, and cached task checks; runs are never removed')
    .option('--kits', 'also remove the agent programs kept in Docker, unless a run is using them')
    .action(async (flags) => (await import('./commands/upkeep/clean.js')).cleanCommand(flags, await begin()));
}
