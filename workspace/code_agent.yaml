name: code_agent
system_prompt: ./systemprompt.md

tools:
  - name: run_shell_command
    description_path: ./tool_descriptions/run_shell_command.tool.yaml
    binding: tools.shell:runShellCommand
