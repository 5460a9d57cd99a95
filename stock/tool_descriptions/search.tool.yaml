name: search
description: >-
  Finds the lines that match a regular expression, as path:line:text.
  Skips .git, node_modules and links.
read_only: true
binding: tools.search:search
input_schema:
  type: object
  required: [pattern]
  additionalProperties: false
  properties:
    pattern: { type: string, minLength: 1, description: 'As for grep -E, with \d, \w, \s and \b.' }
    path: { type: string, description: A file or directory. The default is the working directory. }
    glob: { type: string, description: "Only the files below path that match, such as *.py or src/**/*.{ts,js}." }
    ignore_case: { type: boolean }
    files_only: { type: boolean, description: Give only the names of the files. }
    limit: { type: integer, minimum: 1, maximum: 1000, description: The most results. The default is 100. }
