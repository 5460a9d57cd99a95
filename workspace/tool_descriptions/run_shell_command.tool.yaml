name: run_shell_command
description: >-
  Runs a bash command in the working directory and returns its output and exit code.
  Each call starts a new shell, with no terminal and no input.
input_schema:
  type: object
  required: [command]
  properties:
    command:
      type: string
    timeout_sec:
      type: number
      description: Seconds until the command is killed. The default is 120.
    background:
      type: boolean
      description: Start the command and return at once. It keeps running, and its output goes to a file.
