import { describe, expect, it } from 'vitest';
import { Relocator } from '../../../src/external/launch/relocate.js';
import { snapshotOf } from '../../harness/fixtures.js';

const FILES = { '.claude/hooks/x.sh': '', 'tools/é.py': '', 'README.md': '' };

describe('paths in a harness', () => {
  it.each([
    ['$CLAUDE_PROJECT_DIR/.claude/hooks/x.sh', '/harness/.claude/hooks/x.sh'],
    ['"$CLAUDE_PROJECT_DIR"/.claude/hooks/x.sh -v', '"/harness"/.claude/hooks/x.sh -v'],
    ['bash "${CLAUDE_PROJECT_DIR:-.}/.claude/hooks/x.sh"', 'bash "/harness/.claude/hooks/x.sh"'],
    ['python3 "$(git rev-parse --show-toplevel)/tools/é.py"', 'python3 "/harness/tools/é.py"'],
    ['./.claude/hooks/x.sh && python3 tools/é.py', '/harness/.claude/hooks/x.sh && python3 /harness/tools/é.py'],
    ['cd .claude/hooks/ && ./x.sh', 'cd /harness/.claude/hooks/ && ./x.sh'],
    ['cd "$CLAUDE_PROJECT_DIR" && ruff $CLAUDE_PROJECT_DIR/src tools .'],
    ['~/.claude/hooks/x.sh $HOME/.claude/hooks/x.sh ../tools/é.py .claude/hooks/x.sh.bak'],
  ])('in the command %s', (command, expected = command) => {
    const relocator = new Relocator(snapshotOf(FILES), '/harness');
    expect(relocator.commands([{ command, matcher: command }])).toEqual([{ command: expected, matcher: command }]);
  });

  it("move in prose only if they are in an agent's own folder, and never in a binary file", () => {
    const picture = Buffer.from('\0 .claude/hooks/x.sh');
    const files = snapshotOf({ ...FILES, 'CLAUDE.md': 'Read README.md. Run .claude/hooks/x.sh.', 'a.png': picture });
    const relocated = new Relocator(files, '/harness').allFiles();
    expect(String(relocated.get('CLAUDE.md'))).toBe('Read README.md. Run /harness/.claude/hooks/x.sh.');
    expect(relocated.get('a.png')).toEqual(picture);
  });
});
