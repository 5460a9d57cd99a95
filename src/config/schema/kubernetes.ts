import { described, nameList, nonEmptyText, seconds, textMap } from './values.js';

export const kubernetesSchema = {
  description: 'The settings for `sandbox: kubernetes`.',
  type: 'object',
  additionalProperties: false,
  properties: {
    context: described(nonEmptyText, 'The kubeconfig context to use. The default is the current one.'),
    namespace: {
      ...nonEmptyText,
      pattern: '^[a-z0-9]([a-z0-9-]*[a-z0-9])?$',
      description: "The namespace where pods run. The default is the context's, or else `default`.",
    },
    registry: described(nonEmptyText, 'Where built images are pushed, such as `registry.example.com/team`.'),
    image_pull_secrets: described(nameList, 'The names of the Secrets with which nodes pull images.'),
    node_image: described(
      nonEmptyText,
      'The image that supplies Node for a `command` agent. The default is `node:22-bookworm`.',
    ),
    node_selector: described(textMap, 'The labels that a node must have to run trials.'),
    tolerations: {
      description: "The taints that pods tolerate, as in a pod's spec.",
      type: 'array',
      items: {
        type: 'object',
        additionalProperties: false,
        properties: {
          key: described(nonEmptyText, "The taint's key."),
          operator: {
            enum: ['Equal', 'Exists'],
            description: 'Whether the value must match, or the key need only exist.',
          },
          value: { type: 'string', description: "The taint's value." },
          effect: { enum: ['NoSchedule', 'PreferNoSchedule', 'NoExecute'], description: "The taint's effect." },
        },
      },
    },
    gpu_types: {
      type: 'object',
      additionalProperties: textMap,
      description: 'For each GPU type that tasks name, the labels of the nodes that have it.',
    },
    runtime_class: described(nonEmptyText, "The pods' runtime class, such as `gvisor`."),
    priority_class: described(nonEmptyText, "The pods' priority class."),
    labels: described(textMap, 'Labels to add to each pod.'),
    annotations: described(textMap, 'Annotations to add to each pod.'),
    max_wait_sec: described(seconds, 'How long a pod may wait for quota, a node and its images. The default is 3600.'),
  },
} as const;
