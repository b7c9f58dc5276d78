# Tells Deckhouse where to find kernel-modules. Set repo to the REPO that you gave to "make push".
apiVersion: deckhouse.io/v1alpha1
kind: ModuleSource
metadata:
  name: kernel-modules
spec:
  registry:
    repo: registry.example.com/modules
    scheme: HTTPS
    # The registry credentials, as a Docker config file in base64. For a public registry, leave this empty.
    dockerCfg: ""
