// Declares the flags of the commands that check a harness, and that record and judge the edits made to it by hand.

import { type Command, Option } from 'commander';
import { addSharedFlags, PROJECT_FLAGS, RUN_FLAGS, repeatableOption } from '../../flags/flags.js';
import { decimalParser, wholeNumberParser } from '../../flags/parsers.js';
import type { BeginInvocation } from '../../invocation.js';
import { commandNamed } from '../../overview.js';

export function declareCheckCommands(program: Command, begin: BeginInvocation): void {
  for (const declare of [declareAudit, declareValidate, declareVerifyManifest]) declare(program, begin);
  const manifest = commandNamed(program, 'manifest');
  for (const declare of [declareManifestNew, declareManifestStorage]) declare(manifest, begin);
}

function declareAudit(program: Command, begin: BeginInvocation): void {
  addSharedFlags(commandNamed(program, 'audit'), ['profile', 'config', 'json'])
    .argument('[dir]', "the harness's folder (default: the workspace of ahe.yaml, or else the current folder)")
    .action(async (dir, flags) => (await import('./audit.js')).auditCommand({ dir, ...flags }, await begin()));
}

function declareValidate(program: Command, begin: BeginInvocation): void {
  const format = new Option('--format <name>', 'how to print the result; github prints annotations for GitHub Actions');
  const validate = commandNamed(program, 'validate')
    .argument(
      '[path]',
      "a harness's folder or a manifest file (default: the workspace of ahe.yaml, or else the current folder)",
    )
    .option(
      '--min-score <n>',
      'fail if the score that `ahe audit` gives, out of 10, is under this',
      decimalParser({ minimum: 0, maximum: 10 }),
    )
    .option('--base <ref>', 'fail if a harness file has changed since this git ref and no manifest records it')
    .option('--strict', 'treat vague evidence in a manifest as an error')
    .addOption(format.choices(['text', 'json', 'github']));
  addSharedFlags(validate, ['profile', ...PROJECT_FLAGS]).action(async (dir, flags) =>
    (await import('./validate.js')).validateCommand({ dir, ...flags }, await begin()),
  );
}

function declareVerifyManifest(program: Command, begin: BeginInvocation): void {
  const verify = commandNamed(program, 'verify-manifest')
    .argument('[file...]', 'the manifests to judge (default: every one that has no verdict yet)')
    .addOption(repeatableOption('-m, --manifest <file>', 'a manifest to judge'))
    .option('-r, --results <path>', 'the scores after the edits: a results.json, or the folder of a run or Harbor job')
    .option('--baseline <path>', 'the scores before the edits, given in the same way')
    .option('--measure', 'pay for new trials and judge by those, in place of --results')
    .option('--apply', 'revert each change whose verdict is revert, and save it as a patch')
    .option('--dry-run', 'do not write to the manifests or the workspace; --measure still pays for its trials');
  addSharedFlags(verify, [...RUN_FLAGS, ...PROJECT_FLAGS], {
    run: 'the run whose verdicts to check; with --measure, the name of the run to start or to continue',
  }).action(async (files, flags) =>
    (await import('./verify-manifest.js')).verifyManifestCommand(files, flags, await begin()),
  );
}

function declareManifestNew(manifest: Command, begin: BeginInvocation): void {
  const draft = manifest
    .command('new')
    .description(
      'draft a manifest from your git diff: the edit, the failure behind it and the tasks that it should fix',
    )
    .argument('[file...]', 'the edited files or folders to record (default: all that no manifest records yet)')
    .option('--failure-evidence <text>', 'what failed, with a link to its trace')
    .option('--root-cause <text>', 'why it failed')
    .option('--targeted-fix <text>', 'how the edit removes that cause')
    .addOption(repeatableOption('--expected-fixes <tasks>', 'the tasks that should now pass, separated by commas'))
    .addOption(repeatableOption('--at-risk-regressions <tasks>', 'the tasks that might break, separated by commas'))
    .option('--summary <text>', 'the change in a few words')
    .option('--author <name>', "who made the edit (default: git's user.name)")
    .option(
      '--iteration <n>',
      "the manifest's round number (default: one more than the last)",
      wholeNumberParser({ minimum: 0, maximum: 999_999 }),
    )
    .option('--base <ref>', 'the git ref to take the diff from (default: HEAD)')
    .option('-o, --out <file>', 'the file to write (default: a new one in manifests/)');
  addSharedFlags(draft, ['workspace', 'profile', 'config', 'json']).action(async (files, flags) =>
    (await import('./manifest-new.js')).manifestNewCommand(files, flags, await begin()),
  );
}

function declareManifestStorage(manifest: Command, begin: BeginInvocation): void {
  const subcommand = (name: string) => addSharedFlags(manifest.command(name), ['workspace', 'config', 'json']);
  subcommand('show')
    .description('list the manifests with their verdicts, or print one as it was written')
    .argument('[name]', 'the file name of a manifest, or of a saved patch')
    .action(async (name, flags) =>
      (await import('./manifest-show.js')).manifestShowCommand(name, flags, await begin()),
    );
  subcommand('fold')
    .description('move every manifest whose verdicts are final into one file, manifests/folded.ndjson')
    .option('--dry-run', 'list the manifests, and move none')
    .action(async (flags) => (await import('./manifest-fold.js')).manifestFoldCommand(flags, await begin()));
  subcommand('unfold')
    .description('move manifests, with their saved patches, out of manifests/folded.ndjson into their own files')
    .argument('[name...]', 'the file names of the manifests (default: all that are folded)')
    .option('--dry-run', 'list the manifests, and move none')
    .action(async (names, flags) =>
      (await import('./manifest-fold.js')).manifestUnfoldCommand(names, flags, await begin()),
    );
}
