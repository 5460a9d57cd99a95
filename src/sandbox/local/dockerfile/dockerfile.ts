// Reads a Dockerfile as steps that need no image, for `apply-steps.ts` to carry out.

import path, { posix } from 'node:path';
import {
  type Copy,
  DockerfileParser,
  type From,
  type Instruction,
  type JSONInstruction,
  type PropertyInstruction,
} from 'dockerfile-ast';
import { readSmallText } from '../../../support/files/files.js';
import { tryParseJson } from '../../../support/formats/lenient-json.js';
import { oneLine, shellQuote } from '../../../support/text/text.js';
import { hasFiles } from '../../archive.js';
import type { Environment } from '../../environment.js';
import { INSTALL_MARK } from '../../install/install.js';
import { expandWord } from './words.js';

/** For a task with no Dockerfile. One that has it starts from the root, as in Docker. */
const DEFAULT_WORKDIR = '/app';
/** Images that hold a distribution and little else, for which the host's own programs can stand in. */
const PLAIN_IMAGE = /^(node|python|ubuntu|debian|buildpack-deps|alpine|fedora|bash)$/;
const INSTALLS_PACKAGES = new RegExp(
  [
    String.raw`\b(apt|apt-get|apk|dnf|microdnf|yum|zypper)\s[^;&|]*\b(install|add|update|upgrade)\b`,
    String.raw`\b(pip[\d.]*|pipx|conda|mamba|micromamba|gem|cargo|go|npm|pnpm|yarn|uv|poetry|bundle)\s+(-\S+\s+)*(install|i|ci|add|sync)\b`,
    String.raw`\b(curl|wget)\s[^;&]*\|\s*(ba)?sh\b`,
  ].join('|'),
);
const MANAGES_USERS = /\b(useradd|adduser|groupadd|addgroup|usermod|chown)\s/;
const NOT_A_PLAIN_FILE = /^(https?:|git@)|\.(tar|tgz|tar\.\w+)$/;
const ESCAPE_DIRECTIVE = /^(#.*\n)*#\s*escape\s*=\s*`/i;
/** These change no file, and a sandbox's main process is never the image's CMD. */
const WITHOUT_EFFECT = ['CMD', 'EXPOSE', 'HEALTHCHECK', 'LABEL', 'MAINTAINER', 'STOPSIGNAL', 'VOLUME'];

export type BuildStep = { line: string } & (
  | { kind: 'folder'; target: string }
  | { kind: 'copy'; sources: string[]; target: string; intoFolder: boolean }
  | { kind: 'run'; command: string; cwd: string; env: Record<string, string>; isInstall?: boolean }
);

/** A Dockerfile reduced to what can be done without an image. Paths are those of a container. */
export interface BuildPlan {
  baseImage?: string;
  steps: BuildStep[];
  workdir: string;
  env: Record<string, string>;
  /** Each thing that only a real image can provide. */
  needsImage: string[];
}

/** `baseEnv` stands in for the variables of the base image. */
export async function readBuildPlan(environment: Environment, baseEnv: Record<string, string>): Promise<BuildPlan> {
  const dockerfile = await readSmallText(path.join(environment.contextDir, 'Dockerfile'));
  const reader = new DockerfileReader(baseEnv);
  const { plan } = reader;
  if (environment.image) plan.needsImage.push(`docker_image = "${environment.image}"`);
  else if (ESCAPE_DIRECTIVE.test(dockerfile ?? '')) plan.needsImage.push('The escape directive');
  else for (const instruction of instructionsOf(dockerfile ?? '')) reader.read(instruction);
  plan.workdir = posix.resolve('/', environment.workdir ?? (dockerfile === undefined ? DEFAULT_WORKDIR : plan.workdir));
  plan.steps.push({ kind: 'folder', line: `WORKDIR ${plan.workdir}`, target: plan.workdir });
  if (dockerfile === undefined && (await hasFiles(environment.contextDir))) {
    plan.steps.push({ kind: 'copy', line: 'COPY . .', sources: ['.'], target: plan.workdir, intoFolder: true });
  }
  return plan;
}

/** Lines are joined here, since the parser garbles a continued line that has a comment in it. */
function instructionsOf(dockerfile: string): Instruction[] {
  const joined = dockerfile.replace(/^[ \t]*(#.*)?\n/gm, '').replace(/\\[ \t]*\n/g, '');
  return DockerfileParser.parse(joined).getInstructions();
}

class DockerfileReader {
  readonly plan: BuildPlan = { steps: [], workdir: '/', env: {}, needsImage: [] };
  readonly #args: Record<string, string> = {};
  #shell = ['/bin/sh', '-c'];
  #stages = 0;

  constructor(private readonly baseEnv: Record<string, string>) {}

  read(instruction: Instruction): void {
    const line = oneLine(`${instruction.getKeyword()} ${instruction.getArgumentsContent() ?? ''}`, 80);
    const reason = this.#apply(instruction, line);
    if (reason) this.plan.needsImage.push(`${reason} (${line})`);
  }

  /** Gives the reason when the instruction cannot be applied. */
  #apply(instruction: Instruction, line: string): string | undefined {
    const keyword = instruction.getKeyword();
    const text = instruction.getArgumentsContent() ?? '';
    switch (keyword) {
      case 'FROM':
        return this.#from(instruction as From);
      case 'ADD':
      case 'COPY':
        return this.#copy(instruction as Copy, line);
      case 'RUN':
        return this.#run(instruction as JSONInstruction, line);
      case 'USER':
        return /^(root|0)(:(root|0))?$/.test(this.#expand(text)) ? undefined : 'Another user';
      case 'ARG':
        Object.assign(this.#args, this.#properties(instruction as PropertyInstruction));
        return undefined;
      case 'ENV':
        Object.assign(this.plan.env, this.#properties(instruction as PropertyInstruction));
        return undefined;
      case 'SHELL':
        this.#shell = jsonList(text) ?? this.#shell;
        return undefined;
      case 'WORKDIR':
        this.plan.workdir = posix.resolve(this.plan.workdir, this.#expand(text));
        this.plan.steps.push({ kind: 'folder', line, target: this.plan.workdir });
        return undefined;
      default:
        return WITHOUT_EFFECT.includes(keyword) ? undefined : `The ${keyword} instruction`;
    }
  }

  #from(instruction: From): string | undefined {
    if (++this.#stages > 1) return 'A multi-stage build';
    this.plan.baseImage = oneLine(this.#expand(instruction.getImage() ?? ''));
    const name = this.plan.baseImage.replace(/^(.*\/)?library\/|[:@][^/]*$/g, '');
    return PLAIN_IMAGE.test(name) ? undefined : 'A base image with software of its own';
  }

  #copy(instruction: Copy, line: string): string | undefined {
    const reason = extendedSyntax(instruction);
    if (reason) return reason;
    const written = instruction.getArguments().map((argument) => argument.getValue());
    const sources = (jsonList(instruction.getArgumentsContent() ?? '') ?? written).map((word) => this.#expand(word));
    const destination = sources.pop();
    if (destination === undefined || sources.length === 0) return 'A copy with no destination';
    const isSpecial = instruction.getKeyword() === 'ADD' && sources.some((source) => NOT_A_PLAIN_FILE.test(source));
    if (isSpecial) return 'Adding a URL or an archive';
    const target = posix.resolve(this.plan.workdir, destination);
    this.plan.steps.push({ kind: 'copy', line, sources, target, intoFolder: /(^|\/)\.?$/.test(destination) });
    return undefined;
  }

  #run(instruction: JSONInstruction, line: string): string | undefined {
    const isInstall = instruction.getTextContent().startsWith(`RUN ${INSTALL_MARK} `);
    const reason = isInstall ? undefined : extendedSyntax(instruction);
    if (reason) return reason;
    const text = instruction.getArgumentsContent() ?? '';
    const words = jsonList(text) ?? [...this.#shell, text];
    if (!isInstall && INSTALLS_PACKAGES.test(words.join(' '))) return 'Installing packages';
    if (MANAGES_USERS.test(words.join(' '))) return 'Managing users';
    const env = { ...this.#args, ...this.plan.env };
    this.plan.steps.push({
      kind: 'run',
      line,
      command: words.map(shellQuote).join(' '),
      cwd: this.plan.workdir,
      env,
      ...(isInstall && { isInstall }),
    });
    return undefined;
  }

  #properties(instruction: PropertyInstruction): Record<string, string> {
    const entries = instruction.getProperties().flatMap((property) => {
      const value = property.getUnescapedValue();
      return value === null ? [] : [[property.getName(), this.#expand(value)]];
    });
    return Object.fromEntries(entries);
  }

  #expand(word: string): string {
    return expandWord(word, { ...this.baseEnv, ...this.#args, ...this.plan.env });
  }
}

function extendedSyntax(instruction: JSONInstruction): string | undefined {
  const [flag] = instruction.getFlags();
  if (flag) return `The --${flag.getName()} option`;
  const hasHeredoc = instruction.getArguments().some((argument) => /^\d*<<-?["']?\w/.test(argument.getValue()));
  return hasHeredoc ? 'A here-document' : undefined;
}

function jsonList(text: string): string[] | undefined {
  const value = tryParseJson(text);
  return Array.isArray(value) ? value.map(String) : undefined;
}
