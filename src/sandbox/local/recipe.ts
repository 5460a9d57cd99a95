import path, { posix } from 'node:path';
import {
  type Copy,
  DockerfileParser,
  type From,
  type Instruction,
  type JSONInstruction,
  type PropertyInstruction,
} from 'dockerfile-ast';
import { readSmallText } from '../../support/files.js';
import { oneLine, shellQuote } from '../../support/text.js';
import { hasFiles } from '../archive.js';
import { INSTALL_MARK } from '../install/install.js';
import type { Environment } from '../sandbox.js';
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

export type Step = { line: string } & (
  | { kind: 'folder'; target: string }
  | { kind: 'copy'; sources: string[]; target: string; intoFolder: boolean }
  | { kind: 'run'; command: string; cwd: string; env: Record<string, string>; isInstall?: boolean }
);

/** A Dockerfile reduced to what can be done without an image. Paths are those of a container. */
export interface Recipe {
  baseImage?: string;
  steps: Step[];
  workdir: string;
  env: Record<string, string>;
  /** Each thing that only a real image can provide. */
  needsImage: string[];
}

/** `baseEnv` stands in for the variables of the base image. */
export async function readRecipe(environment: Environment, baseEnv: Record<string, string>): Promise<Recipe> {
  const dockerfile = await readSmallText(path.join(environment.contextDir, 'Dockerfile'));
  const reader = new RecipeReader(baseEnv);
  const { recipe } = reader;
  if (environment.image) recipe.needsImage.push(`docker_image = "${environment.image}"`);
  else if (ESCAPE_DIRECTIVE.test(dockerfile ?? '')) recipe.needsImage.push('The escape directive');
  else for (const instruction of instructionsOf(dockerfile ?? '')) reader.read(instruction);
  recipe.workdir = posix.resolve(
    '/',
    environment.workdir ?? (dockerfile === undefined ? DEFAULT_WORKDIR : recipe.workdir),
  );
  recipe.steps.push({ kind: 'folder', line: `WORKDIR ${recipe.workdir}`, target: recipe.workdir });
  if (dockerfile === undefined && (await hasFiles(environment.contextDir))) {
    recipe.steps.push({ kind: 'copy', line: 'COPY . .', sources: ['.'], target: recipe.workdir, intoFolder: true });
  }
  return recipe;
}

/** Lines are joined here, since the parser garbles a continued line that has a comment in it. */
function instructionsOf(dockerfile: string): Instruction[] {
  const joined = dockerfile.replace(/^[ \t]*(#.*)?\n/gm, '').replace(/\\[ \t]*\n/g, '');
  return DockerfileParser.parse(joined).getInstructions();
}

class RecipeReader {
  readonly recipe: Recipe = { steps: [], workdir: '/', env: {}, needsImage: [] };
  readonly #args: Record<string, string> = {};
  #shell = ['/bin/sh', '-c'];
  #stages = 0;

  constructor(private readonly baseEnv: Record<string, string>) {}

  read(instruction: Instruction): void {
    const line = oneLine(`${instruction.getKeyword()} ${instruction.getArgumentsContent() ?? ''}`, 80);
    const obstacle = this.#apply(instruction, line);
    if (obstacle) this.recipe.needsImage.push(`${obstacle} (${line})`);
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
        Object.assign(this.recipe.env, this.#properties(instruction as PropertyInstruction));
        return undefined;
      case 'SHELL':
        this.#shell = jsonList(text) ?? this.#shell;
        return undefined;
      case 'WORKDIR':
        this.recipe.workdir = posix.resolve(this.recipe.workdir, this.#expand(text));
        this.recipe.steps.push({ kind: 'folder', line, target: this.recipe.workdir });
        return undefined;
      default:
        return WITHOUT_EFFECT.includes(keyword) ? undefined : `The ${keyword} instruction`;
    }
  }

  #from(instruction: From): string | undefined {
    if (++this.#stages > 1) return 'A multi-stage build';
    this.recipe.baseImage = oneLine(this.#expand(instruction.getImage() ?? ''));
    const name = this.recipe.baseImage.replace(/^(.*\/)?library\/|[:@][^/]*$/g, '');
    return PLAIN_IMAGE.test(name) ? undefined : 'A base image with software of its own';
  }

  #copy(instruction: Copy, line: string): string | undefined {
    const obstacle = extendedSyntax(instruction);
    if (obstacle) return obstacle;
    const written = instruction.getArguments().map((argument) => argument.getValue());
    const sources = (jsonList(instruction.getArgumentsContent() ?? '') ?? written).map((word) => this.#expand(word));
    const destination = sources.pop();
    if (destination === undefined || sources.length === 0) return 'A copy with no destination';
    const isSpecial = instruction.getKeyword() === 'ADD' && sources.some((source) => NOT_A_PLAIN_FILE.test(source));
    if (isSpecial) return 'Adding a URL or an archive';
    const target = posix.resolve(this.recipe.workdir, destination);
    this.recipe.steps.push({ kind: 'copy', line, sources, target, intoFolder: /(^|\/)\.?$/.test(destination) });
    return undefined;
  }

  #run(instruction: JSONInstruction, line: string): string | undefined {
    const isInstall = instruction.getTextContent().startsWith(`RUN ${INSTALL_MARK} `);
    const obstacle = isInstall ? undefined : extendedSyntax(instruction);
    if (obstacle) return obstacle;
    const text = instruction.getArgumentsContent() ?? '';
    const words = jsonList(text) ?? [...this.#shell, text];
    if (!isInstall && INSTALLS_PACKAGES.test(words.join(' '))) return 'Installing packages';
    if (MANAGES_USERS.test(words.join(' '))) return 'Managing users';
    const env = { ...this.#args, ...this.recipe.env };
    this.recipe.steps.push({
      kind: 'run',
      line,
      command: words.map(shellQuote).join(' '),
      cwd: this.recipe.workdir,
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
    return expandWord(word, { ...this.baseEnv, ...this.#args, ...this.recipe.env });
  }
}

function extendedSyntax(instruction: JSONInstruction): string | undefined {
  const [flag] = instruction.getFlags();
  if (flag) return `The --${flag.getName()} option`;
  const hasHeredoc = instruction.getArguments().some((argument) => /^\d*<<-?["']?\w/.test(argument.getValue()));
  return hasHeredoc ? 'A here-document' : undefined;
}

function jsonList(text: string): string[] | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return Array.isArray(value) ? value.map(String) : undefined;
  } catch {
    return undefined;
  }
}
