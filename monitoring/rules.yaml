# Every expression drops the reason, and the labels of the scrape, so that neither
# a new reason nor a new operator pod resets `for`. make docs writes docs/alerts.md from this.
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
        Its controller reports a failure, or it has no ready machine and cannot make one. The cause is usually a
        quota, credentials, or a missing class or template. Run `node-manager status {{ $labels.kind }}.{{ if eq
        $labels.engine "MCM" }}machine.sapcloud.io{{ else }}cluster.x-k8s.io{{ end }}/{{ $labels.pool }} -n {{
        $labels.pool_namespace }}`.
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
        The pool wants machines and has none that is ready, and is not Failed. Check that VMs exist, then why their nodes do not join.
        Run `node-manager status {{ $labels.kind }}.{{ if eq $labels.engine "MCM" }}machine.sapcloud.io{{ else
        }}cluster.x-k8s.io{{ end }}/{{ $labels.pool }} -n {{ $labels.pool_namespace }}`.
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
        A machine that worked is unhealthy, a template has been deleted, the pool is below its minimum, or the
        autoscaler has given up growing it. Run `node-manager status {{ $labels.kind }}.{{ if eq $labels.engine "MCM"
        }}machine.sapcloud.io{{ else }}cluster.x-k8s.io{{ end }}/{{ $labels.pool }} -n {{ $labels.pool_namespace }}`.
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
        VMs cannot be created, or health checks keep removing machines whose nodes never join. Read the provider's
        message. Run `node-manager status {{ $labels.kind }}.{{ if eq $labels.engine "MCM" }}machine.sapcloud.io{{
        else }}cluster.x-k8s.io{{ end }}/{{ $labels.pool }} -n {{ $labels.pool_namespace }}`.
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
        A machine has been booting for about 30 minutes. Read its VM's console, and check that it can reach the API
        server. Run `node-manager status {{ $labels.kind }}.{{ if eq $labels.engine "MCM" }}machine.sapcloud.io{{ else
        }}cluster.x-k8s.io{{ end }}/{{ $labels.pool }} -n {{ $labels.pool_namespace }}`.
  # A large scale-down freezes a pool for as long as it drains.
  - alert: NodeManagerPoolFrozen
    expr: max by (pool_namespace, pool, engine, kind) (node_manager_pool_health{reason="Frozen"})
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: '{{ $labels.engine }} {{ $labels.kind }} {{ $labels.pool_namespace }}/{{ $labels.pool }} is frozen.'
      description: >-
        MCM counts too many machines and creates no more. Find what blocks the drain of the surplus; MCM then
        unfreezes it. Run `node-manager status {{ $labels.kind }}.{{ if eq $labels.engine "MCM"
        }}machine.sapcloud.io{{ else }}cluster.x-k8s.io{{ end }}/{{ $labels.pool }} -n {{ $labels.pool_namespace }}`.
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
        The pool is Progressing and its counts stand still. Look for a drain that a PodDisruptionBudget blocks. A
        rollout that waits for a person never raises this. Run `node-manager status {{ $labels.kind }}.{{ if eq
        $labels.engine "MCM" }}machine.sapcloud.io{{ else }}cluster.x-k8s.io{{ end }}/{{ $labels.pool }} -n {{
        $labels.pool_namespace }}`.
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
        The deletion has outlasted MCM's default drain timeout. Check that the controller runs. Removing a finalizer
        leaves the VM running. Run `node-manager status {{ $labels.kind }}.{{ if eq $labels.engine "MCM"
        }}machine.sapcloud.io{{ else }}cluster.x-k8s.io{{ end }}/{{ $labels.pool }} -n {{ $labels.pool_namespace }}`.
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
        No controller has reported on the pool, or it cannot be read. Check that the controller runs, and watches this
        namespace. Run `node-manager status {{ $labels.kind }}.{{ if eq $labels.engine "MCM" }}machine.sapcloud.io{{
        else }}cluster.x-k8s.io{{ end }}/{{ $labels.pool }} -n {{ $labels.pool_namespace }}`.
  - alert: NodeManagerPoolPaused
    expr: max by (pool_namespace, pool, engine, kind) (node_manager_pool_health{health="Paused"})
    for: 1d
    labels: {severity: info}
    annotations:
      summary: '{{ $labels.engine }} {{ $labels.kind }} {{ $labels.pool_namespace }}/{{ $labels.pool }} has been paused for a day.'
      description: >-
        The pause may have been forgotten. Remove the annotation or `spec.paused`, on the pool or its Cluster. Run
        `node-manager status {{ $labels.kind }}.{{ if eq $labels.engine "MCM" }}machine.sapcloud.io{{ else
        }}cluster.x-k8s.io{{ end }}/{{ $labels.pool }} -n {{ $labels.pool_namespace }}`.
  - alert: NodeManagerPoolMachineNotRepaired
    expr: |
      max by (pool_namespace, pool, engine, kind) (node_manager_pool_repairs{state="none"})
      and max by (pool_namespace, pool, engine, kind) (node_manager_pool_health{reason="MachinesNotReady"})
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: '{{ $labels.engine }} {{ $labels.kind }} {{ $labels.pool_namespace }}/{{ $labels.pool }} has a dead machine that nothing will replace.'
      description: >-
        The machine stays until someone replaces it with `node-manager replace NODE`. With `spec.repair`, a NodeGroup
        does that by itself. Run `node-manager status {{ $labels.kind }}.{{ if eq $labels.engine "MCM"
        }}machine.sapcloud.io{{ else }}cluster.x-k8s.io{{ end }}/{{ $labels.pool }} -n {{ $labels.pool_namespace }}`.
  - alert: NodeManagerPoolOrphaned
    expr: max by (pool_namespace, pool, engine, kind) (node_manager_pool_orphaned)
    for: 1h
    labels: {severity: warning}
    annotations:
      summary: '{{ $labels.engine }} {{ $labels.kind }} {{ $labels.pool_namespace }}/{{ $labels.pool }} has lost its NodeGroup or its zone.'
      description: >-
        The pool was provisioned, and its NodeGroup or its zone is gone. Its machines still run. Restore the group, or
        delete the pool, which deletes its machines. Run `node-manager status {{ $labels.kind }}.{{ if eq
        $labels.engine "MCM" }}machine.sapcloud.io{{ else }}cluster.x-k8s.io{{ end }}/{{ $labels.pool }} -n {{
        $labels.pool_namespace }}`.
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
        The autoscaler cannot add to the pool. Raise its maximum if pods are pending. A NodeGroup's pools raise
        `NodeGroupAtMaximum` instead. Run `node-manager status {{ $labels.kind }}.{{ if eq $labels.engine "MCM"
        }}machine.sapcloud.io{{ else }}cluster.x-k8s.io{{ end }}/{{ $labels.pool }} -n {{ $labels.pool_namespace }}`.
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
        The control plane is unavailable, as when etcd has no quorum, or cannot be reached, or the infrastructure has
        failed. Look at the control plane's machines. Run `node-manager status cluster/{{ $labels.pool_cluster }} -n
        {{ $labels.pool_namespace }}`.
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
        The control plane lacks a member, or the topology cannot be reconciled. Repair the member before another
        fails, or correct what the message names. Run `node-manager status cluster/{{ $labels.pool_cluster }} -n {{
        $labels.pool_namespace }}`.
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
        The cluster is still coming up, its control plane is still being replaced, or its upgrade or deletion stands
        still with no pool at work. Look for a machine that is booting, or a lifecycle hook that blocks. Run
        `node-manager status cluster/{{ $labels.pool_cluster }} -n {{ $labels.pool_namespace }}`.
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
        The group's minimum is above zero and no pool has its `node-group` label. Check what should create them, or
        turn on provisioning. Run `node-manager status nodegroup/{{ $labels.node_group }}`.
  - alert: NodeManagerNodeGroupMisconfigured
    expr: max by (node_group) (node_manager_node_group_health{reason=~"ConfigurationError|ClusterNotFound|GroupNotFound|EngineNotInstalled|ForeignPool"})
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: 'NodeGroup {{ $labels.node_group }} reports an error.'
      description: >-
        The group has a `status.error`. If it is provisioned, its pools no longer follow it. Correct what the error
        names. Run `node-manager status nodegroup/{{ $labels.node_group }}`.
  - alert: NodeManagerRolloutFailed
    expr: max by (node_group) (node_manager_node_group_rollout_phase{phase=~"Reverting|Failed", reason!="Reverting"})
    for: 1m
    labels: {severity: warning}
    annotations:
      summary: 'The rollout of NodeGroup {{ $labels.node_group }} has failed.'
      description: >-
        A change has failed in a zone, or was aborted, and goes no further. Correct or revert it, or use `rollout
        retry` if its cause has gone. Run `node-manager rollout status {{ $labels.node_group }}`.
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
        A rollout has taken no step for a day, or has waited eight days for a window. Run `node-manager rollout status
        {{ $labels.node_group }}`.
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
        A node that no pool covers, such as one installed by hand, is not ready. Nothing replaces it: repair it. Run
        `node-manager status nodegroup/{{ $labels.node_group }}`.
  - alert: NodeManagerNodeGroupBelowMinimum
    expr: |
      max by (node_group) (node_manager_node_group_health{reason="BelowMinimum"})
      unless on (node_group) (node_manager_pool_info and on (pool_namespace, pool, engine, kind) node_manager_pool_health{health=~"Failed|Degraded"})
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: 'NodeGroup {{ $labels.node_group }} is below its minimum.'
      description: >-
        The group's pools are sound, but together they want fewer machines than its minimum. Look for a zone with no
        pool, or a server that never joined. Run `node-manager status nodegroup/{{ $labels.node_group }}`.
  - alert: NodeManagerNodeGroupAtMaximum
    expr: |
      max by (node_group) (node_manager_node_group_replicas{state="desired"}) >= max by (node_group) (node_manager_node_group_max_replicas)
      and max by (node_group) (node_manager_node_group_max_replicas) > max by (node_group) (node_manager_node_group_min_replicas)
    for: 1h
    labels: {severity: info}
    annotations:
      summary: 'NodeGroup {{ $labels.node_group }} is at its maximum.'
      description: >-
        The autoscaler cannot add to the group. Raise `maxPerZone` if pods are pending. A group of a fixed size never
        raises this. Run `node-manager status nodegroup/{{ $labels.node_group }}`.
  - alert: NodeManagerClusterClassUnhealthy
    expr: max by (class_namespace, class) (node_manager_cluster_class_health{health=~"Failed|Degraded|Unknown"})
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: 'ClusterClass {{ $labels.class_namespace }}/{{ $labels.class }} is unhealthy.'
      description: >-
        A template is missing, variables conflict, or no controller has reported. `lint` names what is wrong in the
        class. Run `node-manager status clusterclass/{{ $labels.class }} -n {{ $labels.class_namespace }}`.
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
        A Machine has been terminating for over 3 hours. Read its `status.lastOperation`. Its VM may still be billed.
        Run `kubectl -n {{ $labels.pool_namespace }} get machines.machine.sapcloud.io`.
  - alert: NodeManagerMachinesWithoutOwner
    expr: max by (pool_namespace) (node_manager_mcm_machines_without_owner) > 0
    for: 1h
    labels: {severity: warning}
    annotations:
      summary: '{{ $value }} Machines in {{ $labels.pool_namespace }} have no owner.'
      description: >-
        No MachineSet owns these Machines, so nothing replaces or removes them. Delete those that are not meant to
        stand alone, which deletes their VMs. Run `kubectl -n {{ $labels.pool_namespace }} get
        machines.machine.sapcloud.io -o custom-columns=NAME:.metadata.name,OWNER:.metadata.ownerReferences[0].name`.
  # Its pools are Unknown, and raise no alert of their own. The brake has MCMBraked.
  - alert: NodeManagerControllerDown
    expr: max by (engine, controller_namespace) (node_manager_controller_up{reason!="EmergencyBrake"}) == 0
    for: 10m
    labels: {severity: critical}
    annotations:
      summary: 'The {{ $labels.engine }} controller in {{ $labels.controller_namespace }} is down.'
      description: >-
        The Deployment of MCM or of Cluster API is scaled to zero, or has no available pod. Its pools raise no alerts
        meanwhile. Read its pods' events and logs. Under the emergency brake, `MCMBraked` fires instead. Run `kubectl
        -n {{ $labels.controller_namespace }} get deployments,pods`.
- name: node-manager.reading
  rules:
  - alert: NodeManagerKindUnavailable
    expr: max by (kind) (node_manager_kind_state{state="Unavailable"})
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: '{{ $labels.kind }} cannot be watched.'
      description: >-
        A kind cannot be listed or watched, so its objects raise no alerts. A NodeGroup or MCM kind also holds Helm
        back. Restore the right, or the conversion webhook. Run `kubectl -n node-manager logs
        deployment/node-manager`.
  # Unreadable pools and classes have their own alerts.
  - alert: NodeManagerObjectsUnreadable
    expr: max by (kind) (node_manager_unreadable_objects{kind=~"(NodeGroup|MachineSet|Machine)[.].*"}) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: '{{ $value }} objects of kind {{ $labels.kind }} cannot be read.'
      description: >-
        A NodeGroup, MachineSet or Machine cannot be decoded. Run `node-manager status`, whose warnings name the
        objects and the fields.
  - alert: NodeManagerListOmitted
    expr: max by (list) (node_manager_list_omitted) == 1
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: 'The list {{ $labels.list }} is too large for the values.'
      description: >-
        A list is too long for the Helm release, and templates do not see it. Set `fleet.detail: Summary` if none
        needs the pools. Run `node-manager values`, whose warning gives the limit.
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
        `mcmEmergencyBrake` is on while MCM is needed. Switch it off once the emergency is over, also in Helm's
        values if they have it. Run `kubectl -n node-manager edit configmap node-manager`.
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
        A hook keeps failing, and its values are out of date. The log has the error. Run `kubectl -n node-manager logs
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
        MCM no longer follows its machines. Usually a template of yours fails, or needs a right: correct it, and run
        `install` again. Run `kubectl -n node-manager logs deployment/node-manager`.
  - alert: NodeManagerSettingsInvalid
    expr: min(node_manager_settings_valid) == 0 unless max(node_manager_mcm_removal_refused) == 1
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: 'The stored settings are refused.'
      description: >-
        The ConfigMap is invalid or missing, and the last valid settings are in force. Correct what the log names. Run
        `kubectl -n node-manager logs deployment/node-manager`.
  - alert: NodeManagerMCMRemovalRefused
    expr: max(node_manager_mcm_removal_refused) == 1
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: 'Something asks for MCM to be removed or moved while it may have machines.'
      description: >-
        Something asks for MCM to go or to move, and the guard keeps it. The log names the cause. Undo the change. MCM
        goes by itself once it has no machines. Run `kubectl -n node-manager logs deployment/node-manager`.
  - alert: NodeManagerObjectLeftOver
    expr: max by (object) (node_manager_write_failing{action="delete"})
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: '{{ $labels.object }} should have been deleted, and may still exist.'
      description: >-
        An object has left the chart, or a pool its group, and cannot be deleted. If it is MCM, two may be managing
        the same Machines. Use `install` or `helm upgrade`, which grants the right, or delete it yourself. A pool's
        machines are deleted with it. Run `kubectl -n node-manager logs deployment/node-manager`.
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
        The operator cannot write or repair the named object, which may be missing or out of date. The log has the API
        server's answer. For a pool, the answer is also in its NodeGroup's `status.error`. If a right is lacking, run
        `install` or `helm upgrade`. Run `kubectl -n node-manager logs deployment/node-manager`.
  - alert: NodeManagerAbsent
    expr: absent(node_manager_kind_state)
    for: 10m
    labels: {severity: critical}
    annotations:
      summary: 'No node-manager operator is working.'
      description: >-
        No operator is working, or none is scraped, so every other alert is silent. Check the pod and the PodMonitor.
        Run `kubectl -n node-manager get pods`.
