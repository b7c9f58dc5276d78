# Tells Deckhouse where make push has put the module.
apiVersion: deckhouse.io/v1alpha1
kind: ModuleSource
metadata:
  name: kernel-modules
spec:
  registry:
    repo: registry.example.com/modules
    scheme: HTTPS
    # A Docker config file in base64, or empty for a public registry.
    dockerCfg: ""
