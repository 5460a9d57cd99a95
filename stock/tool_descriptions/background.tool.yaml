name: background
description: >-
  Runs servers and long bash commands in the background. start gives a job's id, output what it has printed
  since you last looked, list all jobs, and stop ends a job with its children.
  A job that you do not stop keeps running after you finish.
binding: tools.background:background
input_schema:
  type: object
  required: [action]
  additionalProperties: false
  properties:
    action: { type: string, enum: [start, output, list, stop] }
    command: { type: string, description: For start. }
    id: { type: integer, description: For output and stop. }
    wait_sec:
      type: number
      minimum: 0
      maximum: 600
      description: How long to wait for the job to end before answering. The default is 1 for start and 0 for output.
