const text = { type: 'string', minLength: 1 } as const;
const table = { type: 'object', additionalProperties: { type: 'string' } } as const;

export const kubernetesSchema = {
  description: 'For `sandbox: kubernetes`.',
  type: 'object',
  additionalProperties: false,
  properties: {
    context: { ...text, description: 'Of the kubeconfig. The default is its current one.' },
    namespace: { ...text, pattern: '^[a-z0-9]([a-z0-9-]*[a-z0-9])?$' },
    registry: { ...text, description: 'Where built images are pushed, such as registry.example.com/team.' },
    image_pull_secrets: { type: 'array', items: text },
    node_image: { ...text, description: 'A mirror of node:22-bookworm, which supplies Node for a command agent.' },
    node_selector: table,
    tolerations: {
      type: 'array',
      items: {
        type: 'object',
        additionalProperties: false,
        properties: {
          key: text,
          operator: { enum: ['Equal', 'Exists'] },
          value: { type: 'string' },
          effect: { enum: ['NoSchedule', 'PreferNoSchedule', 'NoExecute'] },
        },
      },
    },
    gpu_types: { type: 'object', additionalProperties: table, description: "For each GPU type, its nodes' labels." },
    runtime_class: text,
    priority_class: text,
    labels: table,
    annotations: table,
    max_wait_sec: {
      description: 'How long a pod may wait for quota, a node and its images.',
      type: 'number',
      exclusiveMinimum: 0,
      maximum: 604_800,
    },
  },
} as const;
