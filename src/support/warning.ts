/** Programs read these in `events.jsonl` and in `ahe run --json`, so a code keeps its name and meaning. */
export type WarningCode =
  | 'adoption_failed'
  | 'checkout_rules_loaded'
  | 'collector_unreachable'
  | 'context_exceeded'
  | 'conversation_setting_changed'
  | 'damaged_record'
  | 'diagnosis_missing'
  | 'docker_outage'
  | 'edits_not_recorded'
  | 'evolver_stopped_early'
  | 'file_not_written'
  | 'final_comparison_unfinished'
  | 'harness_not_committed'
  | 'held_out_notes_dropped'
  | 'images_unsupported'
  | 'mcp_server_refused'
  | 'mined_task_dropped'
  | 'mined_task_edited'
  | 'model_outage'
  | 'nested_rules_unused'
  | 'page_failed'
  | 'part_holds_secret'
  | 'parts_needed'
  | 'plugin_not_fetched'
  | 'project_unavailable'
  | 'prompt_cut'
  | 'protect_unmatched'
  | 'run_not_resumed'
  | 'sandbox_differs'
  | 'secrets_differ'
  | 'secrets_withheld'
  | 'solution_fails'
  | 'stopped_with_unscored_task'
  | 'task_skill_skipped'
  | 'tasks_broken'
  | 'tasks_flaky'
  | 'tasks_trivial'
  | 'tasks_unscored'
  | 'telemetry_misconfigured'
  | 'tests_fail_at_head'
  | 'tests_inside_source'
  | 'trial_disqualified'
  | 'webhook_failed';

/** Something that the user should know, and that does not stop the command. */
export interface Warning {
  code: WarningCode;
  /** What it is about, such as a task or a file. Warnings with the same code and subject are the same warning. */
  subject?: string;
  /** For people. Nothing reads it for meaning. */
  message: string;
}

type ReceivedWarning = { code?: string; subject?: string; message: string };

export type Warn = (warning: Warning) => void;

/** A log from release 0.1.0 has no codes, so there the message has to tell one warning from another. */
export function warningKey({ code, subject, message }: ReceivedWarning): string {
  return JSON.stringify(code ? [code, subject] : [message]);
}

/** Makes a test that each warning passes only the first time, as hundreds of trials can meet the same one. */
export function newWarningFilter(): (warning: ReceivedWarning) => boolean {
  const seen = new Set<string>();
  return (warning) => {
    const key = warningKey(warning);
    if (seen.has(key)) return false;
    seen.add(key);
    return true;
  };
}

export function withoutRepeats(warn: Warn): Warn {
  const isNew = newWarningFilter();
  return (warning) => {
    if (isNew(warning)) warn(warning);
  };
}

/** Each outage is a warning of its own. `nth` counts from 1. */
export function outageWarning(code: WarningCode, service: string, nth: number, text: string): Warning {
  return { code, subject: `${service}, outage ${nth}`, message: nth === 1 ? text : `${text} This is outage ${nth}.` };
}
