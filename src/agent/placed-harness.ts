/** A harness that lies in a sandbox as it would for a trial, with no agent started. */
export interface PlacedHarness {
  /** Holds the harness's files at their own paths. */
  folder: string;
  /** What the harness's hooks and scripts get. None of them leads to a model. */
  variables: Record<string, string>;
  /** The command as it would run if it were a hook's. Throws a `ToolError` if a permission rule forbids it. */
  asHook(command: string): Promise<string>;
}
