name: write
description: >-
  Creates a file, with any missing folders, or replaces one that you have read.
  To change part of a file, use edit.
binding: tools.files:write
input_schema:
  type: object
  required: [path, content]
  additionalProperties: false
  properties:
    path: { type: string, minLength: 1 }
    content: { type: string }
