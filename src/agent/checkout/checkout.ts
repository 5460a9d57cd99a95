// When a task is a checkout of the user's project, the harness under test replaces the one in that checkout.
import { posix } from 'node:path';
import { RULES_FILES } from '../../harness/components.js';
import { subfolderHolding } from '../../harness/profiles/profiles.js';
import { isAtOrBelow, relativeAncestorsOf } from '../../support/files/files.js';
import { shellQuote } from '../../support/text/text.js';
import type { AgentMachine } from '../machine.js';
import { runSetupScript } from '../setup-script.js';
import { uploadFiles } from '../upload.js';
import { commitHarness } from './commit.js';
import { type CheckoutContents, inspectCheckout } from './inspect.js';
import type { Placement } from './placement.js';

/** Puts a harness in place of the one that a task's checkout came with. */
export async function placeInCheckout(placement: Placement, machine: AgentMachine, signal: AbortSignal): Promise<void> {
  const { sandbox } = machine;
  const paths = [...placement.files.keys()];
  const asked = new Set([...paths, ...[...paths, ...placement.top].flatMap(relativeAncestorsOf)]);
  const nested = placement.nested.filter((place) => !placement.notLoaded?.includes(place));
  const contents = await inspectCheckout(machine, { ...placement, nested }, [...asked], signal);
  const { files, removed } = planWrites(placement, contents);
  const written = [...files.keys()];

  const staging = `${sandbox.paths.logs}/.harness`;
  await uploadFiles(files, sandbox, staging);
  const words = (list: Iterable<string>) => [...list].map((path) => shellQuote(`./${path}`)).join(' ');
  const script = `set -e; umask 022
rm -rf ${words([...removed, ...written])}
for folder in ${words(new Set(written.flatMap(relativeAncestorsOf)))}; do
  [ -d "$folder" ] || { rm -f "$folder"; mkdir "$folder"; chown ${contents.owner} "$folder"; }
done
cp -R ${shellQuote(staging)}/. .
rm -rf ${shellQuote(staging)}
${written.length > 0 ? `chown ${contents.owner} ${words(written)}` : ''}`;
  await runSetupScript({ sandbox, user: 'root' }, script, 'put the harness in the checkout', signal);
  await commitHarness(machine, { removed, written }, signal);
}

/** The files by the paths to write them at, and the paths to clear first. No write passes through a link. */
function planWrites({ files, top, nested }: Placement, { found, folders, links, isInOtherProject }: CheckoutContents) {
  const linkAt = (file: string) => [...relativeAncestorsOf(file), file].find((path) => links.has(path));
  const holdsPlace = (link: string) =>
    top.some((place) => isAtOrBelow(link, place)) || nested.some((place) => link.endsWith(`/${place.split('/')[0]}`));
  const removed = new Set([...top, ...found].map((place) => linkAt(place) ?? place));
  const placed = new Map<string, Buffer>();
  for (const [file, content] of files) {
    // An older checkout may lack a package, and a folder with only rules in it would break a build that lists them.
    const home = top.some((place) => isAtOrBelow(place, file)) ? undefined : subfolderHolding(nested, file);
    if (isInOtherProject(file) || (home && !folders.has(home) && !linkAt(home))) continue;
    const link = linkAt(file);
    const target = link && `${links.get(link)}${file.slice(link.length)}`;
    // With CLAUDE.md a link to AGENTS.md, both names go on giving the same rules. A project's own links stay too.
    const isKept =
      link &&
      target &&
      !/^(\/|\.\.(\/|$))/.test(target) &&
      !files.has(target) &&
      !linkAt(target) &&
      (link === file
        ? RULES_FILES.includes(posix.basename(target))
        : !holdsPlace(link) && ![...removed].some((place) => isAtOrBelow(place, link)));
    if (isKept) removed.delete(link);
    else if (link) removed.add(link);
    placed.set(isKept ? target : file, content);
  }
  return { files: placed, removed: [...removed] };
}
