name: shell
description: >-
  Runs a bash command in the working directory, in a new shell with no input.
  Gives its stdout, its stderr and its exit code. Not for a server, which never exits.
input_schema:
  type: object
  required: [command]
  properties:
    command: { type: string, minLength: 1 }
    timeout_sec: { type: number, exclusiveMinimum: 0, maximum: 1800, description: The default is 120. }
