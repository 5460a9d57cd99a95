import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { hasCode } from '../../../support/errors.js';
import { type EngineReply, KEPT_LOG_CHARACTERS } from '../engine/events.js';

const BUILDKIT_ONLY = [
  /^\s*RUN\s+--(mount|network|security)/im,
  /^\s*(COPY|ADD)\s+(--\S+\s+)*--(chmod|link|parents|exclude|checksum|keep-git-dir)/im,
  /^[^#\n]*(?<!<)<<-?["']?(\w+)["']?[^\n]*$[\s\S]*?^\t*\1\r?$/m,
  /\$\{?(BUILD|TARGET)(PLATFORM|ARCH|OS)\b/,
];

export function needsBuildKit(dockerfile: string): boolean {
  return BUILDKIT_ONLY.some((feature) => feature.test(dockerfile));
}

/** Builds with the `docker` command, which finds the same engine and logins. Gives nothing if it cannot use BuildKit. */
export async function buildWithCli(
  { tag, contextDir, platform }: { tag: string; contextDir: string; platform?: string },
  signal: AbortSignal,
  onOutput: (text: string) => void,
): Promise<EngineReply | undefined> {
  const args = ['build', '--progress=plain', `--tag=${tag}`, ...(platform ? [`--platform=${platform}`] : []), '.'];
  const env = { ...process.env, DOCKER_BUILDKIT: '1' };
  const child = spawn('docker', args, { cwd: contextDir, env, signal, stdio: ['ignore', 'ignore', 'pipe'] });
  let log = '';
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    log = `${log}${text}`.slice(-KEPT_LOG_CHARACTERS);
    onOutput(text);
  });
  try {
    const [exitCode] = await once(child, 'close');
    if (exitCode === 0) return { log };
  } catch (error) {
    if (hasCode(error, 'ENOENT')) return undefined;
    throw error;
  }
  if (/buildx component is missing|unknown flag: --progress/.test(log)) return undefined;
  const last = log.trim().split('\n').at(-1);
  return { failure: /^ERROR: (.*)/m.exec(log)?.[1] ?? last ?? '', log };
}
