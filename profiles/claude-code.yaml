name: claude-code
description: A project that Claude Code works in
registration: [.claude/settings.json, .mcp.json]
nested: [CLAUDE.md, .claude/CLAUDE.md, .claude/rules, .claude/skills]
check:
  system_rules:
    files: [CLAUDE.md, .claude/CLAUDE.md]
    dir: [.claude/rules, .claude/output-styles]
    extensions: [.md]
    required: true
  tool_implementations:
    # For the scripts of the servers in .mcp.json.
    dir: .claude/mcp
  middleware:
    dir: .claude/hooks
  skills:
    dir: [.claude/skills, .claude/commands]
    indicator: SKILL.md
  sub_agents:
    dir: .claude/agents
    extensions: [.md]
