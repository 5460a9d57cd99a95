name: codex
description: A project that Codex works in
registration: [.codex/config.toml, .codex/hooks.json]
nested: [AGENTS.md, AGENTS.override.md]
check:
  system_rules:
    files: [AGENTS.md, AGENTS.override.md]
    required: true
  tool_implementations:
    # For the scripts of the servers in config.toml.
    dir: .codex/mcp
  middleware:
    dir: [.codex/hooks, .codex/rules]
  skills:
    dir: [.agents/skills, .codex/skills]
    indicator: SKILL.md
  sub_agents:
    dir: .codex/agents
    extensions: [.toml]
