// Agent CLIs send their rules files and surroundings as if the user had written them, ahead of the task.

const TAGGED = String.raw`<(system-reminder|user_instructions|(?:environment|session|hook)_context)>.*?</\1>`;
const LEADING = new RegExp(String.raw`^\s*(?:${TAGGED}|# AGENTS\.md instructions.*?</INSTRUCTIONS>)\s*`, 's');
const HOLDS_RULES = /<system-reminder>|<loaded_context>|^# AGENTS\.md instructions|^<user_instructions>/;

export const containsRules = (message: string) => HOLDS_RULES.test(message);

/** What the user wrote of a message, if anything. */
export function withoutCliContext(message: string): string {
  let rest = message;
  while (LEADING.test(rest)) rest = rest.replace(LEADING, '');
  return rest;
}
