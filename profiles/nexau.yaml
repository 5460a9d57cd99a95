name: nexau
description: A NexAU agent, as the AHE paper's research loop evolves it
check:
  system_rules:
    files: [systemprompt.md]
    required: true
  tool_descriptions:
    dir: tool_descriptions
    extensions: [.yaml, .yml]
    required: true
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
  sub_agents:
    dir: sub_agents
    indicator: [config.yaml, agent.yaml]
  long_term_memory:
    files: [LongTermMEMORY.md, MEMORY.md, experiences.md]
    dir: memory
    extensions: [.md]
