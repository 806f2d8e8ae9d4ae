x-extend:
  schema: config-values.yaml
type: object
additionalProperties: false
properties:
  internal:
    description: What the hooks derive from the cluster.
    type: object
    default: {}
    properties:
      machineControllerManagerEnabled:
        description: Present, and true, while something needs MCM.
        type: boolean
        enum: [true]
