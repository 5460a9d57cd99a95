name: claude-code
description: A project that Claude Code works in
registration: [.claude/settings.json, .mcp.json, code_agent.yaml]
check:
  system_rules:
    files: [CLAUDE.md, .claude/CLAUDE.md]
    dir: .claude/rules
    extensions: [.md]
    required: true
  tool_descriptions:
    dir: tool_descriptions
    extensions: [.yaml, .yml]
  tool_implementations:
    dir: tools
    extensions: [.py, .js, .mjs, .ts, .mts, .sh]
  middleware:
    dir: .claude/hooks
  skills:
    dir: .claude/skills
    indicator: SKILL.md
  sub_agents:
    dir: .claude/agents
    extensions: [.md]
  long_term_memory:
    files: [LongTermMEMORY.md, MEMORY.md, experiences.md]
    dir: memory
    extensions: [.md]
