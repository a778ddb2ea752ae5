# Prometheus alert rules for holdfastd. HoldfastDown takes the scrape job to be called "holdfast".
groups:
  - name: holdfast
    rules:
      - alert: HoldfastDown
        expr: up{job="holdfast"} == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: holdfastd on {{ $labels.instance }} cannot be scraped
          description: >-
            It is not running, or its table was retired. New sessions fail and the locks of dead
            processes stay held. Run "holdfast status", and read its log.

      - alert: HoldfastLongWait
        expr: holdfast_longest_wait_seconds > 300
        labels:
          severity: warning
        annotations:
          summary: A session on {{ $labels.instance }} has waited for over 5 minutes
          description: >-
            "holdfast blockers" shows who is in the way.

      - alert: HoldfastDeadlocks
        expr: increase(holdfast_deadlocks_total[10m]) > 10
        labels:
          severity: warning
        annotations:
          summary: Deadlocks are frequent on {{ $labels.instance }}
          description: >-
            "holdfast deadlocks" shows the cycles. Have the programs take those keys in one
            order.

      - alert: HoldfastAbandonedKeys
        expr: holdfast_abandoned_keys > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A holder on {{ $labels.instance }} died, and nobody has repaired its work
          description: >-
            "holdfast locks" shows the abandoned keys. Repair what they guard, and run "holdfast
            clear".

      - alert: HoldfastClusterNotReady
        expr: holdfast_cluster_joined - holdfast_cluster_ready > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: Cluster keys cannot be granted on {{ $labels.instance }}
          description: >-
            "holdfast cluster" says why, and what to do.

      - alert: HoldfastSessionsNearLimit
        expr: holdfast_sessions / holdfast_max_sessions > 0.8
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Over 80% of max_sessions is in use on {{ $labels.instance }}
          description: >-
            Look for a leak with "holdfast sessions", or raise max_sessions.

      - alert: HoldfastLocksNearLimit
        expr: holdfast_reserved_locks / holdfast_max_locks > 0.8
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Over 80% of max_locks is in use on {{ $labels.instance }}
          description: >-
            "holdfast sessions" shows who holds many locks. If they are needed, raise max_locks.

      - alert: HoldfastNamesNearLimit
        expr: holdfast_reserved_name_bytes / holdfast_max_name_bytes > 0.8
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Over 80% of the room for names is in use on {{ $labels.instance }}
          description: >-
            Use shorter names, or raise max_locks.

      - alert: HoldfastFileSystemLow
        expr: holdfast_file_system_free_bytes / holdfast_file_system_bytes < 0.1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: The file system of the lock table on {{ $labels.instance }} is nearly full
          description: >-
            Requests fail when the table cannot grow. Free some space there, or enlarge it.

      - alert: HoldfastHorizonHeldBack
        expr: holdfast_horizon_age_xids > 1e7
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: An old transaction or snapshot holds the horizon back on {{ $labels.instance }}
          description: >-
            "holdfast status" names the session.

      - alert: HoldfastRestarting
        expr: changes(holdfast_start_time_seconds[15m]) > 3
        labels:
          severity: warning
        annotations:
          summary: holdfastd on {{ $labels.instance }} keeps restarting
          description: >-
            Its log says why it ends.
