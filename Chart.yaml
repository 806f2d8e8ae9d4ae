apiVersion: v2
name: node-manager
description: Runs machine-controller-manager while machines need it, and publishes the health of the fleet.
type: application
version: 0.1.0
