# Every expression drops the reason, and the labels of the scrape, so that neither
# a new reason nor a new operator pod resets `for`. docs/alerts.md is the runbook.
# templates/monitoring/_rules.tpl adds the labels for routing, and the link to it.
groups:
- name: node-manager.pools
  rules:
  # A retrying controller moves a pool between Failed and Degraded. Looking back keeps
  # that from resetting `for`.
  - alert: NodeManagerPoolFailed
    expr: |
      max by (pool_namespace, pool, engine, kind) (node_manager_pool_health{health=~"Failed|Degraded"})
      and max by (pool_namespace, pool, engine, kind) (max_over_time(node_manager_pool_health{health="Failed"}[10m]))
    for: 15m
    labels: {severity: critical}
    annotations:
      summary: '{{ $labels.engine }} {{ $labels.kind }} {{ $labels.pool_namespace }}/{{ $labels.pool }} has failed.'
      description: >-
        Its controller reports a failure. Run `node-manager status {{ $labels.kind }}.{{ if eq
        $labels.engine "MCM" }}machine.sapcloud.io{{ else }}cluster.x-k8s.io{{ end }}/{{ $labels.pool }} -n
        {{ $labels.pool_namespace }}`.
  # Longer than the 20 minutes that MCM gives a new machine.
  - alert: NodeManagerPoolHasNoReadyMachines
    expr: |
      max by (pool_namespace, pool, engine, kind) (node_manager_pool_replicas{state="ready"}) == 0
      and max by (pool_namespace, pool, engine, kind) (node_manager_pool_replicas{state="desired"}) > 0
      unless max by (pool_namespace, pool, engine, kind) (node_manager_pool_health{health=~"Deleting|Unknown"})
      unless max by (pool_namespace, pool, engine, kind) (node_manager_pool_health{reason="WaitingForControlPlane"})
      unless max by (pool_namespace, pool, engine, kind) (max_over_time(node_manager_pool_health{health="Failed"}[10m]))
    for: 25m
    labels: {severity: critical}
    annotations:
      summary: '{{ $labels.engine }} {{ $labels.kind }} {{ $labels.pool_namespace }}/{{ $labels.pool }} has no ready machine.'
      description: >-
        It wants machines, and none is ready. Run `node-manager status {{ $labels.kind }}.{{ if eq
        $labels.engine "MCM" }}machine.sapcloud.io{{ else }}cluster.x-k8s.io{{ end }}/{{ $labels.pool }} -n
        {{ $labels.pool_namespace }}`.
  - alert: NodeManagerPoolDegraded
    expr: |
      max by (pool_namespace, pool, engine, kind) (node_manager_pool_health{health=~"Failed|Degraded"})
      and max by (pool_namespace, pool, engine, kind) (max_over_time(node_manager_pool_health{health="Degraded", reason!~"Frozen|MachinesFailing"}[15m]))
      unless max by (pool_namespace, pool, engine, kind) (node_manager_pool_repairs{state="none"})
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: '{{ $labels.engine }} {{ $labels.kind }} {{ $labels.pool_namespace }}/{{ $labels.pool }} is degraded.'
      description: >-
        Some of its machines are not ready, or it is smaller than it should be. Run `node-manager status {{
        $labels.kind }}.{{ if eq $labels.engine "MCM" }}machine.sapcloud.io{{ else }}cluster.x-k8s.io{{ end
        }}/{{ $labels.pool }} -n {{ $labels.pool_namespace }}`.
  # A health check keeps replacing a machine that fails, and each new one boots for a while.
  # A pool that gains machines again has been mended.
  - alert: NodeManagerPoolMachinesFailing
    expr: |
      max by (pool_namespace, pool, engine, kind) (node_manager_pool_health{health=~"Degraded|Progressing"})
      and max by (pool_namespace, pool, engine, kind) (max_over_time(node_manager_pool_health{reason="MachinesFailing"}[15m]))
      unless max by (pool_namespace, pool, engine, kind) (max_over_time(node_manager_pool_health{health="Failed"}[10m]))
      unless max by (pool_namespace, pool, engine, kind) (node_manager_pool_replicas{state="ready"}) == 0
      unless on (pool_namespace, pool, engine, kind) (
        max by (pool_namespace, pool, engine, kind, state) (node_manager_pool_replicas{state=~"ready|up_to_date"})
        > max by (pool_namespace, pool, engine, kind, state) (max_over_time(node_manager_pool_replicas[5m] offset 10m))
        and on (pool_namespace, pool, engine, kind) node_manager_pool_health{health="Progressing"}
      )
    for: 20m
    labels: {severity: warning}
    annotations:
      summary: '{{ $labels.engine }} {{ $labels.kind }} {{ $labels.pool_namespace }}/{{ $labels.pool }} cannot get new machines.'
      description: >-
        A VM cannot be created, or its node never joins.
        Run `node-manager status {{ $labels.kind }}.{{ if eq $labels.engine "MCM" }}machine.sapcloud.io{{ else
        }}cluster.x-k8s.io{{ end }}/{{ $labels.pool }} -n {{ $labels.pool_namespace }}`.
  # By age, and by counts that stand still, since MCM replaces a machine after 20 minutes.
  - alert: NodeManagerPoolMachinesBootingTooLong
    expr: |
      (
        time() - max by (pool_namespace, pool, engine, kind) (node_manager_pool_oldest_boot_timestamp_seconds) > 600
        or max by (pool_namespace, pool, engine, kind) (node_manager_pool_machines{state="Booting"}) > 0
        unless max by (pool_namespace, pool, engine, kind) (changes(node_manager_pool_replicas[10m])) > 0
      )
      and max by (pool_namespace, pool, engine, kind) (node_manager_pool_health{health="Progressing"})
      unless max by (pool_namespace, pool, engine, kind) (max_over_time(node_manager_pool_health{health=~"Failed|Degraded"}[15m]))
      unless max by (pool_namespace, pool, engine, kind) (node_manager_pool_replicas{state="ready"}) == 0
    for: 20m
    labels: {severity: warning}
    annotations:
      summary: '{{ $labels.engine }} {{ $labels.kind }} {{ $labels.pool_namespace }}/{{ $labels.pool }} has a machine that does not finish booting.'
      description: >-
        That has lasted about 30 minutes.
        Run `node-manager status {{ $labels.kind }}.{{ if eq $labels.engine "MCM" }}machine.sapcloud.io{{ else
        }}cluster.x-k8s.io{{ end }}/{{ $labels.pool }} -n {{ $labels.pool_namespace }}`.
  # A large scale-down freezes a pool for as long as it drains.
  - alert: NodeManagerPoolFrozen
    expr: max by (pool_namespace, pool, engine, kind) (node_manager_pool_health{reason="Frozen"})
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: '{{ $labels.engine }} {{ $labels.kind }} {{ $labels.pool_namespace }}/{{ $labels.pool }} is frozen.'
      description: >-
        MCM creates no machine for it until its surplus machines have gone. Run `node-manager status {{
        $labels.kind }}.{{ if eq $labels.engine "MCM" }}machine.sapcloud.io{{ else }}cluster.x-k8s.io{{ end
        }}/{{ $labels.pool }} -n {{ $labels.pool_namespace }}`.
  # A rollout may take hours. It is stuck only when its counts stand still. A machine that
  # boots, one that MCM no longer counts, and a control plane each have an alert of their own.
  - alert: NodeManagerPoolStuckProgressing
    expr: |
      max by (pool_namespace, pool, engine, kind) (node_manager_pool_health{health="Progressing", reason!="AwaitingManualUpdate"})
      unless max by (pool_namespace, pool, engine, kind) (changes(node_manager_pool_replicas[15m])) > 0
      unless max by (pool_namespace, pool, engine, kind) (node_manager_pool_machines{state="Booting"}) > 0
      unless on (pool_namespace, pool, engine, kind) (
        node_manager_pool_health{engine="MCM", reason="ScalingDown"}
        and on (pool_namespace, pool, engine, kind) (node_manager_pool_replicas{state="current"} == ignoring (state) node_manager_pool_replicas{state="desired"})
      )
      unless on (pool_namespace, pool, engine, kind) (
        node_manager_pool_info and on (pool_namespace, pool, engine, kind) node_manager_pool_health{reason="WaitingForControlPlane"}
        and on (pool_namespace, pool_cluster) node_manager_cluster_own_health{reason=~"Provisioning|ControlPlane.*|Unreachable"}
      )
    for: 45m
    labels: {severity: warning}
    annotations:
      summary: '{{ $labels.engine }} {{ $labels.kind }} {{ $labels.pool_namespace }}/{{ $labels.pool }} is not making progress.'
      description: >-
        It is Progressing, but none of its counts has changed for 45 minutes or more. Run `node-manager
        status {{ $labels.kind }}.{{ if eq $labels.engine "MCM" }}machine.sapcloud.io{{ else
        }}cluster.x-k8s.io{{ end }}/{{ $labels.pool }} -n {{ $labels.pool_namespace }}`.
  # Longer than MCM's default drain timeout of 2 hours.
  - alert: NodeManagerPoolStuckDeleting
    expr: |
      max by (pool_namespace, pool, engine, kind) (node_manager_pool_health{health="Deleting"})
      unless on (engine, pool_namespace) label_replace(node_manager_controller_up{engine="MCM"} == 0, "pool_namespace", "$1", "controller_namespace", "(.*)")
      unless on (engine) node_manager_controller_up{engine="CAPI"} == 0
    for: 3h
    labels: {severity: warning}
    annotations:
      summary: '{{ $labels.engine }} {{ $labels.kind }} {{ $labels.pool_namespace }}/{{ $labels.pool }} has been deleting for 3 hours.'
      description: >-
        Its VMs may still be running. Run `node-manager status {{ $labels.kind }}.{{ if eq $labels.engine
        "MCM" }}machine.sapcloud.io{{ else }}cluster.x-k8s.io{{ end }}/{{ $labels.pool }} -n {{
        $labels.pool_namespace }}`.
  - alert: NodeManagerPoolNeverReconciled
    expr: |
      max by (pool_namespace, pool, engine, kind) (node_manager_pool_health{health="Unknown", reason!="ControllerDown"})
      unless on (pool_namespace, pool, engine, kind) (
        node_manager_pool_info and on (pool_namespace, pool, engine, kind) node_manager_pool_health{reason="ClusterUnreachable"}
        and on (pool_namespace, pool_cluster) node_manager_cluster_own_health{reason=~"Provisioning|ControlPlane.*|Unreachable"}
      )
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: 'The health of {{ $labels.engine }} {{ $labels.kind }} {{ $labels.pool_namespace }}/{{ $labels.pool }} is unknown.'
      description: >-
        No controller has reported on it, or it cannot be read. Run `node-manager status {{ $labels.kind
        }}.{{ if eq $labels.engine "MCM" }}machine.sapcloud.io{{ else }}cluster.x-k8s.io{{ end }}/{{
        $labels.pool }} -n {{ $labels.pool_namespace }}`.
  - alert: NodeManagerPoolPaused
    expr: max by (pool_namespace, pool, engine, kind) (node_manager_pool_health{health="Paused"})
    for: 1d
    labels: {severity: info}
    annotations:
      summary: '{{ $labels.engine }} {{ $labels.kind }} {{ $labels.pool_namespace }}/{{ $labels.pool }} has been paused for a day.'
      description: >-
        It gets no rollout, and may get no repair. Run `node-manager status {{ $labels.kind }}.{{ if eq
        $labels.engine "MCM" }}machine.sapcloud.io{{ else }}cluster.x-k8s.io{{ end }}/{{ $labels.pool }} -n
        {{ $labels.pool_namespace }}`.
  - alert: NodeManagerPoolMachineNotRepaired
    expr: |
      max by (pool_namespace, pool, engine, kind) (node_manager_pool_repairs{state="none"})
      and max by (pool_namespace, pool, engine, kind) (node_manager_pool_health{reason="MachinesNotReady"})
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: '{{ $labels.engine }} {{ $labels.kind }} {{ $labels.pool_namespace }}/{{ $labels.pool }} has a dead machine that nothing will replace.'
      description: >-
        It stays until someone replaces it. Run `node-manager status {{ $labels.kind }}.{{ if eq
        $labels.engine "MCM" }}machine.sapcloud.io{{ else }}cluster.x-k8s.io{{ end }}/{{ $labels.pool }} -n
        {{ $labels.pool_namespace }}`.
  - alert: NodeManagerPoolOrphaned
    expr: max by (pool_namespace, pool, engine, kind) (node_manager_pool_orphaned)
    for: 1h
    labels: {severity: warning}
    annotations:
      summary: '{{ $labels.engine }} {{ $labels.kind }} {{ $labels.pool_namespace }}/{{ $labels.pool }} has lost its NodeGroup or its zone.'
      description: >-
        Its machines still run, and cost money. Run `node-manager status {{ $labels.kind }}.{{ if eq
        $labels.engine "MCM" }}machine.sapcloud.io{{ else }}cluster.x-k8s.io{{ end }}/{{ $labels.pool }} -n
        {{ $labels.pool_namespace }}`.
  # A NodeGroup has its own, for all its zones.
  - alert: NodeManagerPoolAtMaximum
    expr: |
      max by (pool_namespace, pool, engine, kind) (node_manager_pool_replicas{state="desired"}) >= max by (pool_namespace, pool, engine, kind) (node_manager_pool_max_replicas)
      and max by (pool_namespace, pool, engine, kind) (node_manager_pool_max_replicas) > max by (pool_namespace, pool, engine, kind) (node_manager_pool_min_replicas)
      unless on (pool_namespace, pool, engine, kind) (node_manager_pool_info and on (node_group) node_manager_node_group_max_replicas)
    for: 1h
    labels: {severity: info}
    annotations:
      summary: '{{ $labels.engine }} {{ $labels.kind }} {{ $labels.pool_namespace }}/{{ $labels.pool }} is at its maximum.'
      description: >-
        The autoscaler cannot add to it.
        Run `node-manager status {{ $labels.kind }}.{{ if eq $labels.engine "MCM" }}machine.sapcloud.io{{ else
        }}cluster.x-k8s.io{{ end }}/{{ $labels.pool }} -n {{ $labels.pool_namespace }}`.
- name: node-manager.clusters
  rules:
  # These leave a verdict that comes from a pool to that pool's alert.
  - alert: NodeManagerClusterFailed
    expr: max by (pool_namespace, pool_cluster) (node_manager_cluster_own_health{health="Failed", reason!="TopologyFailed"})
    for: 10m
    labels: {severity: critical}
    annotations:
      summary: 'Cluster {{ $labels.pool_namespace }}/{{ $labels.pool_cluster }} has failed.'
      description: >-
        Its control plane is unavailable or cannot be reached, or its infrastructure reports a failure.
        Run `node-manager status cluster/{{ $labels.pool_cluster }} -n {{ $labels.pool_namespace }}`.
  # A topology that fails stops changes, and no workload. A class that is at fault has its own alert.
  - alert: NodeManagerClusterUnhealthy
    expr: |
      max by (pool_namespace, pool_cluster) (node_manager_cluster_own_health{health=~"Degraded|Unknown", reason!="ControllerDown"})
      or (
        max by (pool_namespace, pool_cluster) (node_manager_cluster_own_health{reason="TopologyFailed"})
        unless on (pool_namespace, pool_cluster) (node_manager_cluster_info and on (class) node_manager_cluster_class_health{health=~"Failed|Degraded"})
      )
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: 'Cluster {{ $labels.pool_namespace }}/{{ $labels.pool_cluster }} is unhealthy.'
      description: >-
        Its control plane lacks a member, or changes to it cannot be carried out.
        Run `node-manager status cluster/{{ $labels.pool_cluster }} -n {{ $labels.pool_namespace }}`.
  - alert: NodeManagerClusterStuckProgressing
    expr: |
      max by (pool_namespace, pool_cluster) (node_manager_cluster_own_health{reason=~"Provisioning|ControlPlaneUpdating"})
      or max by (pool_namespace, pool_cluster) (node_manager_cluster_own_health{health=~"Progressing|Deleting", reason!~".*Deferred"})
      unless on (pool_namespace, pool_cluster) (node_manager_pool_info and on (pool_namespace, pool, engine, kind) node_manager_pool_health{health!="Healthy"})
    for: 2h
    labels: {severity: warning}
    annotations:
      summary: 'Cluster {{ $labels.pool_namespace }}/{{ $labels.pool_cluster }} has been changing for 2 hours.'
      description: >-
        Its control plane, an upgrade or its deletion is held up.
        Run `node-manager status cluster/{{ $labels.pool_cluster }} -n {{ $labels.pool_namespace }}`.
- name: node-manager.groups
  rules:
  # These cover only what no pool's alert can.
  - alert: NodeManagerNodeGroupHasNoPools
    expr: max by (node_group) (node_manager_node_group_health{reason="NoPools"})
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: 'NodeGroup {{ $labels.node_group }} has no pools.'
      description: >-
        It wants machines, and no pool in the machine namespace has its node-group label. Run `node-manager
        status nodegroup/{{ $labels.node_group }}`.
  - alert: NodeManagerNodeGroupMisconfigured
    expr: max by (node_group) (node_manager_node_group_health{reason=~"ConfigurationError|ClusterNotFound|GroupNotFound|EngineNotInstalled|ForeignPool"})
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: 'NodeGroup {{ $labels.node_group }} reports an error.'
      description: >-
        Its status.error is set. Run `node-manager status nodegroup/{{ $labels.node_group }}`.
  - alert: NodeManagerRolloutFailed
    expr: max by (node_group) (node_manager_node_group_rollout_phase{phase=~"Reverting|Failed", reason!="Reverting"})
    for: 1m
    labels: {severity: warning}
    annotations:
      summary: 'The rollout of NodeGroup {{ $labels.node_group }} has failed.'
      description: >-
        The change goes to no further zone. Run `node-manager rollout status {{ $labels.node_group }}`.
  # A window may be a week away, and the wait for it is what the group asks for.
  - alert: NodeManagerRolloutWaitingTooLong
    expr: |
      max by (node_group) (node_manager_node_group_rollout_phase{phase=~"Waiting|Rolling|Soaking", reason!="AwaitingWindow"})
      and time() - max by (node_group) (node_manager_node_group_rollout_since_timestamp_seconds) > 24 * 3600
      or max by (node_group) (node_manager_node_group_rollout_phase{reason="AwaitingWindow"})
      and time() - max by (node_group) (node_manager_node_group_rollout_since_timestamp_seconds) > 8 * 24 * 3600
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: 'The rollout of NodeGroup {{ $labels.node_group }} has stood still for more than a day.'
      description: >-
        Its zones do not have what it asks for. Run `node-manager rollout status {{ $labels.node_group }}`.
  - alert: NodeManagerNodeGroupNodesNotReady
    expr: |
      max by (node_group) (node_manager_node_group_health{health="Degraded", reason!~"BelowMinimum|RolloutFailed"})
      unless on (node_group) (node_manager_pool_info and on (pool_namespace, pool, engine, kind) node_manager_pool_health{health=~"Failed|Degraded"})
      or max by (node_group) (node_manager_node_group_health{reason="Provisioning"})
      unless on (node_group) (node_manager_pool_info and on (pool_namespace, pool, engine, kind) node_manager_pool_health{health="Progressing"})
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: 'NodeGroup {{ $labels.node_group }} has nodes that are not ready.'
      description: >-
        No controller replaces those nodes. Run `node-manager status nodegroup/{{ $labels.node_group }}`.
  - alert: NodeManagerNodeGroupBelowMinimum
    expr: |
      max by (node_group) (node_manager_node_group_health{reason="BelowMinimum"})
      unless on (node_group) (node_manager_pool_info and on (pool_namespace, pool, engine, kind) node_manager_pool_health{health=~"Failed|Degraded"})
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: 'NodeGroup {{ $labels.node_group }} is below its minimum.'
      description: >-
        A zone may have no pool, or a server may never have joined. Run `node-manager status nodegroup/{{
        $labels.node_group }}`.
  - alert: NodeManagerNodeGroupAtMaximum
    expr: |
      max by (node_group) (node_manager_node_group_replicas{state="desired"}) >= max by (node_group) (node_manager_node_group_max_replicas)
      and max by (node_group) (node_manager_node_group_max_replicas) > max by (node_group) (node_manager_node_group_min_replicas)
    for: 1h
    labels: {severity: info}
    annotations:
      summary: 'NodeGroup {{ $labels.node_group }} is at its maximum.'
      description: >-
        The autoscaler cannot add to it. Run `node-manager status nodegroup/{{ $labels.node_group }}`.
  - alert: NodeManagerClusterClassUnhealthy
    expr: max by (class_namespace, class) (node_manager_cluster_class_health{health=~"Failed|Degraded|Unknown"})
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: 'ClusterClass {{ $labels.class_namespace }}/{{ $labels.class }} is unhealthy.'
      description: >-
        Its Clusters may not be reconciled. Run `node-manager status clusterclass/{{ $labels.class }} -n {{
        $labels.class_namespace }}`.
- name: node-manager.machines
  rules:
  # By age, not by count: during a long rollout some Machine is always terminating.
  - alert: NodeManagerMachinesStuckTerminating
    expr: |
      time() - min by (pool_namespace, pool, engine, kind) (node_manager_mcm_oldest_deletion_timestamp_seconds) > 3 * 3600
      unless max by (pool_namespace, pool, engine, kind) (node_manager_pool_health{health="Deleting"})
      unless on (engine, pool_namespace) label_replace(node_manager_controller_up{engine="MCM"} == 0, "pool_namespace", "$1", "controller_namespace", "(.*)")
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: 'A Machine in {{ $labels.pool_namespace }} has been terminating for over 3 hours.'
      description: >-
        Its VM may still be running. Run `kubectl -n {{ $labels.pool_namespace }} get
        machines.machine.sapcloud.io`.
  - alert: NodeManagerMachinesWithoutOwner
    expr: max by (pool_namespace) (node_manager_mcm_machines_without_owner) > 0
    for: 1h
    labels: {severity: warning}
    annotations:
      summary: '{{ $value }} Machines in {{ $labels.pool_namespace }} have no owner.'
      description: >-
        Nothing replaces them or scales them down. Run `kubectl -n {{ $labels.pool_namespace }} get
        machines.machine.sapcloud.io -o
        custom-columns=NAME:.metadata.name,OWNER:.metadata.ownerReferences[0].name`.
  # Its pools are Unknown, and raise no alert of their own. The brake has MCMBraked.
  - alert: NodeManagerControllerDown
    expr: max by (engine, controller_namespace) (node_manager_controller_up{reason!="EmergencyBrake"}) == 0
    for: 10m
    labels: {severity: critical}
    annotations:
      summary: 'The {{ $labels.engine }} controller in {{ $labels.controller_namespace }} is down.'
      description: >-
        No machine is created, replaced or deleted, and the health of its pools is unknown. Run `kubectl -n {{
        $labels.controller_namespace }} get deployments,pods`.
- name: node-manager.reading
  rules:
  - alert: NodeManagerKindUnavailable
    expr: max by (kind) (node_manager_kind_state{state="Unavailable"})
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: '{{ $labels.kind }} cannot be watched.'
      description: >-
        What rests on it has no metrics and no alerts. Run `kubectl -n node-manager logs
        deployment/node-manager`.
  # Unreadable pools and classes have their own alerts.
  - alert: NodeManagerObjectsUnreadable
    expr: max by (kind) (node_manager_unreadable_objects{kind=~"(NodeGroup|MachineSet|Machine)[.].*"}) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: '{{ $value }} objects of kind {{ $labels.kind }} cannot be read.'
      description: >-
        Run `node-manager status`, whose warnings name the objects and the fields.
  - alert: NodeManagerListOmitted
    expr: max by (list) (node_manager_list_omitted) == 1
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: 'The list {{ $labels.list }} is too large for the values.'
      description: >-
        Templates do not see it. Run `node-manager values`, whose warning gives the limit.
- name: node-manager.operator
  rules:
  - alert: NodeManagerMCMBraked
    expr: |
      max(node_manager_mcm_emergency_brake) == 1
      and max(node_manager_controller_needed{engine="MCM"}) == 1
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: 'MCM is needed, but the emergency brake is on.'
      description: >-
        No machine is created, replaced or deleted. Run `kubectl -n node-manager edit configmap
        node-manager`.
  # A NodeGroup or MCM kind that is unavailable fails hooks and Helm on purpose.
  - alert: NodeManagerHookFailing
    expr: |
      (
        max by (hook) (node_manager_hook_failing) == 1
        or max by (hook) (increase(addon_operator_module_hook_allowed_errors_total[10m])) > 0
      )
      unless on () node_manager_kind_state{state="Unavailable", kind!~".*cluster.x-k8s.io"}
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: 'Hook {{ $labels.hook }} keeps failing.'
      description: >-
        Its values are out of date, and its metrics may be missing. Run `kubectl -n node-manager logs
        deployment/node-manager`.
  - alert: NodeManagerHelmFailing
    expr: |
      max(increase(addon_operator_module_run_errors_total[5m])) > 0
      unless on () node_manager_kind_state{state="Unavailable", kind!~".*cluster.x-k8s.io"}
    for: 15m
    labels: {severity: critical}
    annotations:
      summary: 'The Helm release cannot be upgraded.'
      description: >-
        MCM is not deployed or removed as machines come and go. Run `kubectl -n node-manager logs
        deployment/node-manager`.
  - alert: NodeManagerSettingsInvalid
    expr: min(node_manager_settings_valid) == 0 unless max(node_manager_mcm_removal_refused) == 1
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: 'The stored settings are refused.'
      description: >-
        The last valid ones stay in force. Run `kubectl -n node-manager logs deployment/node-manager`.
  - alert: NodeManagerMCMRemovalRefused
    expr: max(node_manager_mcm_removal_refused) == 1
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: 'Something asks for MCM to be removed or moved while it may have machines.'
      description: >-
        MCM stays where it is. Run `kubectl -n node-manager logs deployment/node-manager`.
  - alert: NodeManagerObjectLeftOver
    expr: max by (object) (node_manager_write_failing{action="delete"})
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: '{{ $labels.object }} should have been deleted, and may still exist.'
      description: >-
        An MCM that is left over may manage the same Machines as another. Run `kubectl -n node-manager logs
        deployment/node-manager`.
  # What fails an upgrade also fails its repair.
  - alert: NodeManagerWriteFailing
    expr: |
      max by (object) (node_manager_write_failing{action!="delete"})
      unless on () increase(addon_operator_module_run_errors_total[5m]) > 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: '{{ $labels.object }} cannot be written.'
      description: >-
        It may be missing or out of date. Run `kubectl -n node-manager logs deployment/node-manager`.
  - alert: NodeManagerAbsent
    expr: absent(node_manager_kind_state)
    for: 10m
    labels: {severity: critical}
    annotations:
      summary: 'No node-manager operator is working.'
      description: >-
        Every other alert of the fleet is silent. Run `kubectl -n node-manager get pods`.
