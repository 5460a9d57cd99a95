import { isRun, scriptBehaviour } from './shell.js';

/** A terminal wraps a long line, so only its start is sure to be in one piece. */
const ECHO_CHARS = 40;
const PROMPT_END = /[#$%>❯] $/;
const MAX_PROMPT_CHARS = 200;

/**
 * Each command's part of a screen that several were typed into: from its echo after a prompt to the next such echo.
 * A command that has not started has none, and what an earlier step's command printed late is nobody's.
 */
export function splitScreenByCommand(commands: readonly string[], screen: string): string[] {
  // Terminus's notice of a time limit comes before the screen, and names its command.
  const stopped = commands.findIndex((command) => command && screen.startsWith(`Previous command:\n${command}\n`));
  if (stopped >= 0) return commands.map((_, index) => (index === stopped ? screen : ''));
  let from = 0;
  const echoes = commands.map((command) => {
    const echo = findEcho(command, screen, from);
    from = echo?.end ?? from;
    return echo;
  });
  const first = echoes.findIndex(Boolean);
  if (first < 0) {
    const owner = onlyPossibleSource(commands);
    return commands.map((_, index) => (index === owner ? screen : ''));
  }
  return echoes.map((echo, index) => {
    // Its own echo has scrolled off.
    if (index === first - 1) return screen.slice(0, echoes[first]?.start);
    return echo ? screen.slice(echo.end, echoes.slice(index + 1).find(Boolean)?.start) : '';
  });
}

function findEcho(command: string, screen: string, from: number): { start: number; end: number } | undefined {
  const [line = ''] = command.split('\n', 1);
  const typed = line.slice(0, ECHO_CHARS);
  for (let at = typed ? screen.indexOf(typed, from) : -1; at >= 0; at = screen.indexOf(typed, at + 1)) {
    const near = screen.slice(Math.max(0, at - MAX_PROMPT_CHARS), at);
    const prompt = near.slice(near.lastIndexOf('\n') + 1);
    // A bare `> ` comes before each line of a here-document.
    if (!PROMPT_END.test(prompt) || prompt === '> ') continue;
    const end = screen.indexOf('\n', at) + 1 || screen.length;
    if (line.startsWith(screen.slice(at, end).trimEnd())) return { start: at - prompt.length, end };
  }
  return undefined;
}

/** With no echo to go by, a screen can be put down to a command only if no other may have filled it. */
function onlyPossibleSource(commands: readonly string[]): number | undefined {
  const runs = commands.flatMap((command, index) => (isRun(scriptBehaviour(command).effect) ? index : []));
  return runs.length > 1 ? undefined : (runs[0] ?? commands.length - 1);
}
