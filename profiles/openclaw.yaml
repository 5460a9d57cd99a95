name: openclaw
description: An OpenClaw workspace
check:
  system_rules:
    files: [AGENTS.md, SOUL.md, IDENTITY.md, USER.md, TOOLS.md, systemprompt.md]
    required: true
  tool_descriptions:
    dir: tool_descriptions
    extensions: [.yaml, .yml, .md]
  tool_implementations:
    dir: tools
    extensions: [.py, .js, .mjs, .ts, .mts, .sh]
    required: true
  middleware:
    dir: middleware
    extensions: [.py, .js, .mjs, .ts, .mts, .sh]
  skills:
    dir: skills
    indicator: SKILL.md
    required: true
  sub_agents:
    dir: sub_agents
    indicator: [config.yaml, agent.yaml]
  long_term_memory:
    files: [MEMORY.md, LongTermMEMORY.md, experiences.md]
    dir: memory
    extensions: [.md]
    weight: 1
    required: true
