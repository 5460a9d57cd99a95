name: codex
description: A project that Codex works in
registration: [.codex/config.toml, code_agent.yaml, agent.yaml]
check:
  system_rules:
    files: [AGENTS.md, AGENTS.override.md, CLAUDE.md, .cursorrules, systemprompt.md]
    required: true
  tool_descriptions:
    dir: tool_descriptions
    extensions: [.yaml, .yml]
  tool_implementations:
    dir: tools
    extensions: [.py, .js, .mjs, .ts, .mts, .sh]
  middleware:
    dir: middleware
    extensions: [.py, .js, .mjs, .ts, .mts, .sh]
  skills:
    dir: [.agents/skills, .codex/skills, skills]
    indicator: SKILL.md
  sub_agents:
    dir: sub_agents
    indicator: [config.yaml, agent.yaml]
  long_term_memory:
    files: [LongTermMEMORY.md, MEMORY.md, experiences.md]
    dir: memory
    extensions: [.md]
