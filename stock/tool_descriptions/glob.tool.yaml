name: glob
description: Lists the files whose paths match a pattern, sorted. Skips .git and node_modules.
read_only: true
binding: tools.search:glob
input_schema:
  type: object
  required: [pattern]
  additionalProperties: false
  properties:
    pattern:
      type: string
      minLength: 1
      description: "Relative to path, such as src/**/*.{ts,js}. With no /, it matches names at any depth."
    path: { type: string, description: A directory. The default is the working directory. }
    limit: { type: integer, minimum: 1, maximum: 1000, description: The most results. The default is 100. }
