# SPDX-License-Identifier: BSD-3-Clause
# Prometheus's alert rules for pathval. They expect the nodes of one network in the job "pathval".
groups:
  - name: pathval-nodes
    rules:
      - alert: PathvalNodeDown
        expr: up{job="pathval"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer Prometheus."
          description: See whether the node runs, and whether its setting 'metrics' has an address.

      - alert: PathvalWorkerStuck
        expr: pathval_worker_up == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: Worker {{ $labels.worker }} of {{ $labels.instance }} is stuck.
          description: Its flows are lost. Give it a CPU of its own, or restart the node.

      - alert: PathvalOverloaded
        expr: >-
          (
            sum without (reason) (
              rate(pathval_dropped_total{reason=~"queue_full|replay_full|service_full|tx_full"}[5m]))
            + rate(pathval_missed_by_ports_total[5m])
          ) / rate(pathval_received_total[5m]) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} loses {{ $value | humanizePercentage }} for lack of room."
          description: The drop reasons in 'pvctl stats' say which queue or table is full.

      - alert: PathvalReloadFailed
        expr: pathval_reload_failed == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has refused its new files, and runs on the old ones."
          description: "'pvctl status' gives the reason."

      - alert: PathvalEvidenceLost
        expr: pathval_evidence_up == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot write its evidence, so an audit will have a gap."
          description: "'pvctl status' gives the reason, such as a full disk."

      - alert: PathvalNetworkFilesDiffer
        expr: count by (job) (count by (job, digest) (pathval_network_info)) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The nodes run on {{ $value }} different network files.
          description: pathval_network_info shows which. Copy the file to them, and reload them.

      - alert: PathvalLeftDraining
        expr: pathval_drain_state{state="serving"} == 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has been draining for an hour."
          description: Restart it, or run 'pvctl drain --undo'.

  - name: pathval-links
    rules:
      - alert: PathvalPortDown
        expr: pathval_port_up == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: The port {{ $labels.port }} of {{ $labels.instance }} has no link.
          description: Check its cable and its interface.

      # A neighbor of release 0.1 never answers, so this is only for those that did within a day.
      - alert: PathvalNeighborSilent
        expr: pathval_link_answers == 0 and max_over_time(pathval_link_answers[1d]) == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.peer }} no longer answers {{ $labels.instance }}."
          description: The neighbor has stopped, or the link to it is cut.

      - alert: PathvalClockOffset
        expr: >-
          abs(pathval_link_clock_offset_seconds)
          > ignoring (peer) group_left pathval_clock_skew_limit_seconds / 2
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: >-
            The clocks of {{ $labels.instance }} and {{ $labels.peer }} differ by
            {{ $value | humanizeDuration }}.
          description: Packets are dropped once they differ by more than 'skew'. Synchronize them.

      - alert: PathvalBadProofs
        expr: increase(pathval_dropped_total{reason=~"bad_proof|bad_end_proof|bad_hardener"}[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} drops packets as {{ $labels.reason }}."
          description: >-
            They were changed, forged or taken off their path, or a key is wrong.
            pathval_invalid_by_previous_hop_total names the link that they came by.

  - name: pathval-paths
    rules:
      - alert: PathvalTrafficCutOff
        expr: >-
          max by (job, source, path) (
            pathval_path_active == 1 and ignoring (kind, state) pathval_path_state{state="down"})
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: The path {{ $labels.path }} of {{ $labels.source }} is down, and no backup works.
          description: Its traffic is lost. See 'pvctl status' at the source.

      - alert: PathvalPathDown
        expr: pathval_path_up == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The path {{ $labels.path }} of {{ $labels.instance }} is down.
          description: See 'pvctl status' at the source.

      - alert: PathvalPathDegraded
        expr: max by (job, source, path) (pathval_path_state{state="degraded"})
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: The path {{ $labels.path }} of {{ $labels.source }} loses more than 5%.
          description: See the source's log.

      - alert: PathvalTrafficOnBackup
        expr: max by (job, source, path) (pathval_path_active{kind="backup"}) == 1
        for: 15m
        labels: {severity: info}
        annotations:
          summary: Traffic of {{ $labels.source }} takes the backup {{ $labels.path }}.
          description: The main path is down or degraded, or crosses a router that is draining.

      - alert: PathvalSessionsExpire
        expr: >-
          min without (source, path) (
            pathval_session_expiry_timestamp_seconds{set_up="provisioned"}) - time() < 24 * 3600
        labels: {severity: warning}
        annotations:
          summary: A provisioned session of {{ $labels.instance }} has less than a day left.
          description: Run 'pvctl provision', and reload the nodes.

      - alert: PathvalSetupFallsBack
        expr: count by (job, node) (pathval_setup_fallback)
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.node }} keeps paths on an earlier version of set-up."
          description: Upgrade it, and then set min_setup_version.

  - name: pathval-services
    rules:
      - alert: PathvalApplianceDown
        expr: pathval_service_up == 0
        for: 5s
        labels: {severity: critical}
        annotations:
          summary: The appliance of {{ $labels.instance }} is dead on {{ $labels.port }}.
          description: Paths across it are down, and fail over if they have a backup.

      - alert: PathvalApplianceChangesPackets
        expr: rate(pathval_service_verdicts_total{verdict="mismatch"}[5m]) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The appliance of {{ $labels.instance }} returns packets that it was not given.
          description: NAT, rewriting and rejects do not cross a service. Or it answers too late.
