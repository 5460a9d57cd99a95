// Containers of a pod can share only volumes. So the folders where a server and its tests meet are volumes from the
// start, and the second container gets a copy of whatever else has changed in the first.

import type { V1Container, V1VolumeMount } from '@kubernetes/client-node';
import { absoluteAncestorsOf, isInsidePosix } from '../../../support/files/files.js';
import { shellQuote } from '../../../support/text/text.js';
import { BUNDLE_MOUNT } from '../../docker/bundle/image.js';
import { IMAGE_PATHS } from '../../image-sandbox.js';
import type { TestNeeds } from '../../sandbox.js';
import type { ShellSandbox } from '../../shell/shell-sandbox.js';

const USUAL_FOLDERS = ['/tmp', '/run', '/var/log'];
/** A volume for the copy's own files. */
const EXCHANGE = '/.ahe';
const NOT_COPIED = [
  ...['/proc', '/sys', '/dev', '/etc/hosts', '/etc/hostname', '/etc/resolv.conf', BUNDLE_MOUNT],
  ...[IMAGE_PATHS.tests, `${IMAGE_PATHS.logs}/verifier`],
];

export function sharedFolders(workdir: string, { endsBackground }: Pick<TestNeeds, 'endsBackground'>): string[] {
  if (endsBackground) return [EXCHANGE];
  const isOwn = [IMAGE_PATHS.logs, IMAGE_PATHS.tests].some(
    (own) => isInsidePosix(workdir, own) || isInsidePosix(own, workdir),
  );
  const folders = [...new Set([...(isOwn ? [] : [workdir]), ...USUAL_FOLDERS])];
  const outermost = folders.filter(
    (folder) => !folders.some((other) => other !== folder && isInsidePosix(other, folder)),
  );
  return [EXCHANGE, ...outermost];
}

export function sharedMounts(folders: string[]): V1VolumeMount[] {
  return folders.map((mountPath, index) => ({ name: `shared-${index}`, mountPath }));
}

/** For an init container that puts what the image has in each folder into its volume. */
export function fillContainerOf(folders: string[]): Required<Pick<V1Container, 'command' | 'volumeMounts'>> {
  const script = `command -v tar >/dev/null || exit 0
    for folder; do
      out=/.ahe-volumes/$((n += 1))
      if [ -d "$folder" ]; then tar -cf - -C "$folder" . | tar -xpf - -C $out || exit; else chmod 755 $out; fi
    done
    : >/.ahe-volumes/1/started`;
  const volumeMounts = sharedMounts(folders.map((_, index) => `/.ahe-volumes/${index + 1}`));
  return { command: ['sh', '-c', script, 'sh', ...folders], volumeMounts };
}

/** Makes the files of `second`, which has just started, what they are in `first`. */
export async function copyChanges(first: ShellSandbox, second: ShellSandbox, shared: string[]): Promise<void> {
  const skipped = [...NOT_COPIED, ...shared];
  const find = `find . ${anyOf(skipped)} -prune -o ! -type s ! -name .`;
  const [before, gone, archive] = ['before', 'gone', 'tar'].map((name) => `${EXCHANGE}/${name}`);
  const logs = IMAGE_PATHS.logs;
  await second.runInternal("list the image's files", `${find} -print >${before}`);
  // BusyBox cannot tell what has changed, so all is copied. tar fails on a file that changes as it is read.
  await first.runInternal(
    "pack the agent's files",
    `while IFS= read -r each; do [ -e "$each" ] || [ -L "$each" ] || printf '%s\\0' "$each"; done <${before} >${gone}
    rm -f ${archive}
    if { find /dev/null -cnewer /dev/null && tar -cf /dev/null --null -T /dev/null; } >/dev/null 2>&1; then
      ${find} -cnewer ${EXCHANGE}/started -print0 | tar -cf ${archive} --no-recursion --null -T -
    else
      ${find} ! ${anyOf(skipped.flatMap(foldersAbove))} -prune -exec tar -cf ${archive} {} +
    fi
    [ -s ${archive} ]`,
  );
  // A link in the place of the logs would put the reward in a shared folder.
  await second.runInternal(
    "unpack the agent's files",
    `xargs -0 rm -rf <${gone} && tar -xpf ${archive} && rm -f ${archive} &&
    { [ -d ${logs} ] && [ ! -L ${logs} ] || { rm -f ${logs} && mkdir -m 777 ${logs}; }; }`,
  );
}

/** A test for `find` that runs in `/`. */
function anyOf(paths: string[]): string {
  return `\\( ${paths.map((each) => `-path ${shellQuote(`.${each}`)}`).join(' -o ')} \\)`;
}

function foldersAbove(place: string): string[] {
  return absoluteAncestorsOf(place).slice(0, -1);
}
