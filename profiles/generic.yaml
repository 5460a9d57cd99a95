name: generic
description: HARNESS.md v1.0, the layout that the built-in agent runs
check:
  system_rules:
    files: [systemprompt.md, AGENTS.md, SOUL.md, CLAUDE.md, .cursorrules]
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
    dir: skills
    indicator: SKILL.md
  sub_agents:
    dir: sub_agents
    indicator: [config.yaml, agent.yaml]
  long_term_memory:
    files: [LongTermMEMORY.md, MEMORY.md, experiences.md]
    dir: memory
    extensions: [.md]
