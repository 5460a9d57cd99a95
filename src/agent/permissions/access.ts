/** Stands for text that only running the command would tell. No command or path can hold it. */
export const UNKNOWN_TEXT = '\0';

/** A path, once the sandbox has said where it leads. */
export interface ResolvedPath {
  /** Absolute, with links followed. */
  real: string;
  /** Every absolute name that it goes by, `real` among them. */
  names: string[];
  workdir: string;
  home: string;
}

/** One thing that an action would do. `harmless` ones go ahead unless a rule stops them. */
export type Access = {
  shown: string;
  harmless?: boolean;
  /** The allow rule to suggest, in place of one made from the access. */
  suggestion?: string;
} & (
  | { kind: 'command'; text: string; aliases: string[] }
  /** `path` is relative to the working directory or starts with `/` or `~/`. It is absent if it cannot be known. */
  | { kind: 'read' | 'edit'; path?: string; resolved?: ResolvedPath }
  /** Shell code that cannot be read before it runs. */
  | { kind: 'unknown' }
  /** `texts` are the string arguments, the schema's first one first. */
  | { kind: 'tool'; texts: string[] }
);

export type FileAccess = Extract<Access, { kind: 'read' | 'edit' }>;

/** A tool call, or one use of `ctx` by workspace code. */
export interface AgentAction {
  /** Set for a tool call. */
  tool?: string;
  /** What a person is shown. */
  shown: string;
  /** The arguments that `shown` leaves out, such as the text to be written. An `always` does not depend on them. */
  details?: string[];
  /** Whether it runs a shell command, so that the rule `Bash` covers all of it. */
  isShell: boolean;
  accesses: Access[];
}

export function isFileAccess(access: Access): access is FileAccess {
  return access.kind === 'read' || access.kind === 'edit';
}
