description: Reads the uncommitted diff with fresh eyes, and reports faults in it. Tell it what the bug was. It changes nothing.
max_steps: 15
timeout_sec: 300

tools:
  - { name: shell, binding: tools.shell }
  - { name: read, binding: ahe:read }
  - { name: search, binding: ahe:search }

middlewares:
  - import: ahe:round-reminder

permissions:
  mode: plan
