# The images are <registry>/kernel-modules@<digest>. The packaged chart has both filled in.
registry: ""
digests: {}
# A Docker config file with a login for that registry: --set-file dockerConfig=config.json
dockerConfig: ""

# The settings of the ModuleConfig.
settings: {}

replicas: 2
resources:
  requests: {cpu: 50m, memory: 256Mi}
nodeSelector: {kubernetes.io/arch: amd64}
tolerations:
  - {key: node-role.kubernetes.io/control-plane, operator: Exists}

# How long an install waits for the operator's image, and then for the module.
imageTimeoutSeconds: 180
readyTimeoutSeconds: 270
