import path from 'node:path';

// How a registration's entries name files. Running, auditing and drafting a manifest all read them this way.

export const MODULE_EXTENSIONS = ['.ts', '.js', '.mts', '.mjs'];
const SCRIPT_EXTENSIONS = ['.py', '.sh'];
const CODE_ENDINGS = [...MODULE_EXTENSIONS, ...SCRIPT_EXTENSIONS, '/index.ts', '/index.js', '/__init__.py', ''];

/** Runs in the isolate. */
export const isIsolateModule = (file: string) => MODULE_EXTENSIONS.includes(path.extname(file));
/** Runs in the sandbox. */
export const isSandboxScript = (file: string) => SCRIPT_EXTENSIONS.includes(path.extname(file));

export function codeFileCandidates(stem: string): string[] {
  return CODE_ENDINGS.map((ending) => stem + ending);
}

/** Reads `tools.shell:run` or `./tools/shell.ts:run`. */
export function parseBinding(reference: string): { candidates: string[]; exported?: string } {
  const [module = '', exported] = reference.split(':');
  const stems = module.includes('/') ? [module] : [module, module.replaceAll('.', '/')];
  return { candidates: stems.flatMap(codeFileCandidates), exported };
}

export function toolDescriptionPath(tool: { name: string; description_path?: string; yaml_path?: string }): string {
  return tool.description_path ?? tool.yaml_path ?? `tool_descriptions/${tool.name}.tool.yaml`;
}

export function skillFilePath(reference: string): string {
  return reference.endsWith('.md') ? reference : path.posix.join(reference, 'SKILL.md');
}

export function subAgentConfigCandidates(subAgent: { name: string; config?: string; config_path?: string }): string[] {
  const named = subAgent.config ?? subAgent.config_path;
  return named ? [named] : ['config', 'agent'].map((stem) => `sub_agents/${subAgent.name}/${stem}.yaml`);
}

/** `system_prompt` holds a path or, as NexAU also allows, the rules themselves. */
export function isInlineRules(systemPrompt: string): boolean {
  return /\s/.test(systemPrompt) && !/\.\w+$/.test(systemPrompt);
}

/** The workspace files that hooks and MCP servers name through `$AHE_WORKSPACE`. */
export function filesInCommands(settings: unknown): string[] {
  const found = JSON.stringify(settings ?? '').matchAll(/\$\{?AHE_WORKSPACE\}?(?:\\")?\/([^\s"'`\\;&|<>()]+)/g);
  return [...found].map(([, file = '']) => path.posix.normalize(file));
}

/** A registration's paths are looked for beside it, and then from the workspace's root. */
export function besideOrAtRoot(registrationFile: string, candidates: readonly string[]): string[] {
  const folders = new Set([path.posix.dirname(registrationFile), '.']);
  const relative = candidates.filter((each) => !path.posix.isAbsolute(each));
  return [...folders].flatMap((folder) => relative.map((each) => path.posix.join(folder, each)));
}
