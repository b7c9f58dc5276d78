x-extend:
  schema: config-values.yaml
type: object
properties:
  registry:
    type: object
    description: Where the module's own images are. Deckhouse sets it; elsewhere a values file does.
    properties:
      base:
        type: string
      dockercfg:
        type: string
      scheme:
        type: string
      ca:
        type: string
