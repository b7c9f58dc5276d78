apiVersion: apps/v1
kind: ControllerRevision
metadata: {namespace: drv, name: a-efbec77f985c7d578226cdecc65e7870}
revision: 1
data: {"formatVersion": 1, "spec": {"moduleLoader": {"container": {"kernelMappings": [{"containerImage": "a:1", "regexp": ".*"}], "modprobe": {"moduleName": "a"}}}, "selector": {}}}
