name: node-manager
weight: 40
descriptions:
  en: Runs machine-controller-manager while machines need it, and publishes the health of the fleet.
