# The operator's image, as one string. It is required.
image: ""
# Secrets in the release's namespace to pull it with, by name.
imagePullSecrets: []

# One pod leads, and the others stand by. Unless this is set there is one, and kubectl scale lasts.
# replicas: 2

# These cover 2,000 pools and 5,000 Machines. See docs/performance.md.
resources:
  requests: {cpu: 100m, memory: 384Mi}
  limits: {memory: 2Gi}

# The operator must run when no worker does, since it starts the controller that makes them.
tolerations:
- {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
- {key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule}
nodeSelector: {}
affinity: {}
topologySpreadConstraints: []
priorityClassName: ""
# The label app.kubernetes.io/name stays the chart's.
podLabels: {}
podAnnotations: {}

# The module's settings. See docs/reference/settings.md. The operator's rights follow them.
settings: {}

# Your own templates for the module's chart: a file name, and its text.
templates: {}
# The rights that they need, as in a Role. A rule holds in its `namespace`, or without one in the
# whole cluster. `node-manager install --templates DIR --print-values` works them out.
extraRules: []

# Add a small NodeGroup CRD, for a cluster without Deckhouse.
nodeGroupCRD: false
# Also render the release's own namespace. Helm needs --create-namespace instead.
createNamespace: false
