# These take the place of the operator's own alerts.
groups:
- name: node-fleet.hook
  rules:
  # The hook's series keep their last values while it does not run.
  - alert: NodeManagerHookStopped
    expr: |
      time() - max(node_manager_hook_last_run_timestamp_seconds) > 300
      or absent(node_manager_hook_last_run_timestamp_seconds)
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: 'The hook of node-fleet has stopped running.'
      description: >-
        The module's hook has not finished a run for 5 minutes, or its metrics are not scraped, so its other alerts
        mean nothing. Check that the module is enabled. Run `kubectl -n d8-system logs deployment/deckhouse`.
  # Metrics are stored even if the values are then refused.
  - alert: NodeManagerHookFailing
    expr: |
      max(increase(deckhouse_module_hook_errors_total{module="node-fleet"}[10m])) > 0
      and time() - max(node_manager_hook_last_run_timestamp_seconds) <= 300
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: 'The hook of node-fleet keeps failing.'
      description: >-
        Its values are out of date. Run `kubectl -n d8-system logs deployment/deckhouse`.
