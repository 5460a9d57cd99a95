name: bug_fixer
system_prompt: ./systemprompt.md

tools:
  - { name: shell, binding: tools.shell }
  - { name: outline, binding: tools.outline:outline, timeout_sec: 30 }
  - { name: read, binding: ahe:read }
  - { name: edit, binding: ahe:edit }
  - { name: write, binding: ahe:write }
  - { name: search, binding: ahe:search }
  - { name: glob, binding: ahe:glob }
  - { name: background, binding: ahe:background }

middlewares:
  - import: ahe:context-compaction
  - import: ahe:long-tool-output
    params: { skip_tools: [read] }
  - import: ahe:local-context
  - import: ahe:loop-detection
  - import: ahe:ralph-loop
    params: { max_blocks: 2 }
  - import: middleware.weakened_tests

skills:
  - skills/find-regression

sub_agents:
  - name: reviewer

hooks:
  stop:
    - command: git diff HEAD --check | grep 'leftover conflict marker' >&2 && exit 2 || true

permissions:
  deny: ["Bash(git push:*)", "Bash(git reset --hard:*)", "Bash(git clean:*)", "Read(.env)"]
