name: outline
description: >-
  Lists a source file's classes and functions with their line numbers, so that you can read only the part you need.
  Exact for Python. For JavaScript, TypeScript, Go, Rust and Ruby it goes by keywords, and may miss methods.
read_only: true
input_schema:
  type: object
  required: [path]
  additionalProperties: false
  properties:
    path: { type: string, minLength: 1 }
