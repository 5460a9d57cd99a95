name: read
description: >-
  Reads a text file, each line after its number and a tab, or shows a PNG, JPEG, GIF or WebP image.
  Gives up to 2000 lines at a time, and cuts very long lines.
read_only: true
binding: tools.files:read
input_schema:
  type: object
  required: [path]
  additionalProperties: false
  properties:
    path: { type: string, minLength: 1 }
    offset: { type: integer, minimum: 1, description: The first line to show. The default is 1. }
    limit: { type: integer, minimum: 1, description: How many lines to show. }
