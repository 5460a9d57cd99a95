name: edit
description: Replaces exact text in a file that you have read. The text must occur once, unless replace_all is set.
binding: tools.files:edit
input_schema:
  type: object
  required: [path, old_string, new_string]
  additionalProperties: false
  properties:
    path: { type: string, minLength: 1 }
    old_string: { type: string, minLength: 1, description: With its indentation and without line numbers. }
    new_string: { type: string }
    replace_all: { type: boolean }
