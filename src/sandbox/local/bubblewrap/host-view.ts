import { existsSync } from 'node:fs';
import { lstat, mkdir, readlink, realpath, stat, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { ifPresent, isInside } from '../../../support/files/files.js';
import { runProgram } from '../../temp-folders.js';

export const HOSTNAME = 'sandbox';
const NODE_HOME = '/.ahe/node';
const NPM = 'lib/node_modules/npm';
const SYSTEM_PATH = ['/usr/local/sbin', '/usr/local/bin', '/usr/sbin', '/usr/bin', '/sbin', '/bin'];
const SYSTEM_FOLDERS = ['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/libx32'];
/** What programs need in order to start, resolve names and check certificates. None of it is secret. */
const SHARED_ETC = [
  ...['alternatives', 'ld.so.cache', 'os-release', 'terminfo', 'mime.types'],
  ...['resolv.conf', 'protocols', 'services'],
  ...['ssl/certs', 'ssl/cert.pem', 'ssl/openssl.cnf', 'ca-certificates', 'crypto-policies'],
  ...['pki/ca-trust', 'pki/tls/certs', 'pki/tls/cert.pem'],
];
const OWN_ETC = {
  passwd: 'root:x:0:0:root:/root:/bin/bash\nnobody:x:65534:65534:nobody:/nonexistent:/bin/false\n',
  group: 'root:x:0:\nnogroup:x:65534:\n',
  hosts: `127.0.0.1 localhost ${HOSTNAME}\n::1 localhost\n`,
  'nsswitch.conf': 'passwd: files\ngroup: files\nhosts: files dns\n',
};

export interface BindMount {
  source: string;
  target: string;
}

/** The parts of the host that a bubblewrap sandbox sees, all of them read-only. */
export interface HostView {
  mounts: BindMount[];
  /** Links to make in the sandbox's root, by their own path. */
  links: Record<string, string>;
  searchPath: string;
  /** Where the sandbox sees the host's Node. */
  node: string;
}

export async function findHostView(execPath = process.execPath): Promise<HostView> {
  const node = await realpath(execPath);
  const onSearchPath = SYSTEM_PATH.includes(path.dirname(node));
  const view: HostView = onSearchPath
    ? { mounts: [], links: {}, searchPath: SYSTEM_PATH.join(':'), node }
    : await ownNode(node);
  for (const target of [...SYSTEM_FOLDERS, ...SHARED_ETC.map((name) => `/etc/${name}`)].filter(existsSync)) {
    const isAlias = SYSTEM_FOLDERS.includes(target) && (await lstat(target)).isSymbolicLink();
    if (isAlias) view.links[target] = await readlink(target);
    else view.mounts.push({ source: await realpath(target), target });
  }
  return view;
}

/** Only Node's own files are taken from the folder it is installed in, which may be the user's home. */
async function ownNode(node: string): Promise<HostView> {
  const prefix = path.dirname(path.dirname(node));
  const hasNpm = existsSync(path.join(prefix, NPM));
  const npm = hasNpm ? [{ source: path.join(prefix, NPM), target: `${NODE_HOME}/${NPM}` }] : [];
  const tools = hasNpm ? ['npm', 'npx'] : [];
  return {
    mounts: [{ source: node, target: `${NODE_HOME}/bin/node` }, ...npm, ...(await librariesOf(node))],
    links: Object.fromEntries(tools.map((tool) => [`${NODE_HOME}/bin/${tool}`, `../${NPM}/bin/${tool}-cli.js`])),
    searchPath: [`${NODE_HOME}/bin`, ...SYSTEM_PATH].join(':'),
    node: `${NODE_HOME}/bin/node`,
  };
}

/** Each library that Node loads, where its loader will look: beside Node (conda), or at a fixed path (Nix, Homebrew). */
async function librariesOf(node: string): Promise<BindMount[]> {
  const list = 'process.report.getReport().sharedObjects.join("\\n")';
  // A Node that cannot start with no variables is of no use in a sandbox, but the sandbox still is.
  const { stdout } = await runProgram(node, ['-p', list], { env: {} }).catch(() => ({ stdout: '' }));
  const beside = `${path.dirname(node)}/`;
  const seenAt = (file: string) =>
    file.startsWith(beside) ? path.join(NODE_HOME, 'bin', file.slice(beside.length)) : path.normalize(file);
  const files = stdout.split('\n').filter((file) => path.isAbsolute(file));
  const lacking = files.filter((file) => !SYSTEM_FOLDERS.some((folder) => isInside(folder, seenAt(file))));
  return Promise.all(lacking.map(async (file) => ({ source: await realpath(file), target: seenAt(file) })));
}

export async function writeSystemFiles(root: string, view: HostView): Promise<void> {
  for (const folder of ['etc', 'home', 'opt', 'root', 'run', 'tmp', 'var/log', 'var/tmp']) {
    await mkdir(path.join(root, folder), { recursive: true });
  }
  for (const [name, content] of Object.entries(OWN_ETC)) await writeFile(path.join(root, 'etc', name), content);
  for (const [link, target] of Object.entries(view.links)) {
    await mkdir(path.dirname(path.join(root, link)), { recursive: true });
    await symlink(target, path.join(root, link));
  }
}

/** The bwrap arguments that mount the view, and cover each hidden path that lies inside it. */
export async function mountArguments(view: HostView, hiddenPaths: string[]): Promise<string[]> {
  // The temporary folder holds the other sandboxes.
  const resolved = await Promise.all([...hiddenPaths, tmpdir()].map((hidden) => ifPresent(realpath(hidden))));
  const present = [...new Set(resolved)].filter((hidden) => hidden !== undefined);
  const args: string[] = [];
  for (const { source, target } of view.mounts) {
    args.push('--ro-bind', source, target);
    const inside = present.filter((hidden) => isInside(source, hidden));
    for (const hidden of inside) {
      if (inside.some((other) => other !== hidden && isInside(other, hidden))) continue;
      const seenAt = path.join(target, path.relative(source, hidden));
      if ((await stat(hidden)).isDirectory()) args.push('--tmpfs', seenAt, '--remount-ro', seenAt);
      else args.push('--ro-bind', '/dev/null', seenAt);
    }
  }
  return args;
}
