# For "promtool test rules". In each case the alert must fire for the instance "bad", no earlier than
# it should, and not for "good". Samples are a minute apart.
rule_files:
  - ../../../daemon/report/alerts.yml
evaluation_interval: 1m

tests:
  - name: HoldfastDown
    interval: 1m
    input_series:
      - {series: 'up{job="holdfast", instance="bad"}', values: '1 0x20'}
      - {series: 'up{job="holdfast", instance="good"}', values: '1 0 0 1x20'}
    promql_expr_test:
      - {eval_time: 2m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 3m
        expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="HoldfastDown", instance="bad"}', value: 1}]

  - name: HoldfastLongWait
    interval: 1m
    input_series:
      - {series: 'holdfast_longest_wait_seconds{job="holdfast", instance="bad"}', values: '0+60x20'}
      - {series: 'holdfast_longest_wait_seconds{job="holdfast", instance="good"}', values: '300x20'}
    promql_expr_test:
      - {eval_time: 5m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 6m
        expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="HoldfastLongWait", instance="bad"}', value: 1}]

  - name: HoldfastDeadlocks
    interval: 1m
    input_series:
      - {series: 'holdfast_deadlocks_total{job="holdfast", instance="bad"}', values: '0x10 20x10'}
      - {series: 'holdfast_deadlocks_total{job="holdfast", instance="good"}', values: '500+0.5x20'}
    promql_expr_test:
      - {eval_time: 10m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 11m
        expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="HoldfastDeadlocks", instance="bad"}', value: 1}]

  - name: HoldfastAbandonedKeys
    interval: 1m
    input_series:
      - {series: 'holdfast_abandoned_keys{job="holdfast", instance="bad"}', values: '1x20'}
      - {series: 'holdfast_abandoned_keys{job="holdfast", instance="good"}', values: '1x10 0x10'}
    promql_expr_test:
      - {eval_time: 14m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 15m
        expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="HoldfastAbandonedKeys", instance="bad"}', value: 1}]

  - name: HoldfastSessionsNearLimit
    interval: 1m
    input_series:
      - {series: 'holdfast_sessions{job="holdfast", instance="bad"}', values: '81x20'}
      - {series: 'holdfast_sessions{job="holdfast", instance="good"}', values: '80x20'}
      - {series: 'holdfast_max_sessions{job="holdfast", instance="bad"}', values: '100x20'}
      - {series: 'holdfast_max_sessions{job="holdfast", instance="good"}', values: '100x20'}
    promql_expr_test:
      - {eval_time: 4m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 5m
        expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="HoldfastSessionsNearLimit", instance="bad"}', value: 1}]

  - name: HoldfastLocksNearLimit
    interval: 1m
    input_series:
      - {series: 'holdfast_reserved_locks{job="holdfast", instance="bad"}', values: '81x20'}
      - {series: 'holdfast_reserved_locks{job="holdfast", instance="good"}', values: '80x20'}
      - {series: 'holdfast_max_locks{job="holdfast", instance="bad"}', values: '100x20'}
      - {series: 'holdfast_max_locks{job="holdfast", instance="good"}', values: '100x20'}
    promql_expr_test:
      - {eval_time: 4m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 5m
        expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="HoldfastLocksNearLimit", instance="bad"}', value: 1}]

  - name: HoldfastNamesNearLimit
    interval: 1m
    input_series:
      - {series: 'holdfast_reserved_name_bytes{job="holdfast", instance="bad"}', values: '81x20'}
      - {series: 'holdfast_reserved_name_bytes{job="holdfast", instance="good"}', values: '80x20'}
      - {series: 'holdfast_max_name_bytes{job="holdfast", instance="bad"}', values: '100x20'}
      - {series: 'holdfast_max_name_bytes{job="holdfast", instance="good"}', values: '100x20'}
    promql_expr_test:
      - {eval_time: 4m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 5m
        expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="HoldfastNamesNearLimit", instance="bad"}', value: 1}]

  - name: HoldfastFileSystemLow
    interval: 1m
    input_series:
      - {series: 'holdfast_file_system_free_bytes{job="holdfast", instance="bad"}', values: '9x20'}
      - {series: 'holdfast_file_system_free_bytes{job="holdfast", instance="good"}', values: '0x20'}
      - {series: 'holdfast_file_system_bytes{job="holdfast", instance="bad"}', values: '100x20'}
      - {series: 'holdfast_file_system_bytes{job="holdfast", instance="good"}', values: '0x20'}
    promql_expr_test:
      - {eval_time: 4m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 5m
        expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="HoldfastFileSystemLow", instance="bad"}', value: 1}]

  - name: HoldfastClusterNotReady
    interval: 1m
    input_series:
      - {series: 'holdfast_cluster_joined{job="holdfast", instance="bad"}', values: '1x20'}
      - {series: 'holdfast_cluster_joined{job="holdfast", instance="good"}', values: '0 1x20'}
      - {series: 'holdfast_cluster_ready{job="holdfast", instance="bad"}', values: '0x20'}
      - {series: 'holdfast_cluster_ready{job="holdfast", instance="good"}', values: '0 1x20'}
    promql_expr_test:
      - {eval_time: 0m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 1m
        expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="HoldfastClusterNotReady", instance="bad"}', value: 1}]

  - name: HoldfastHorizonHeldBack
    interval: 1m
    input_series:
      - {series: 'holdfast_horizon_age_xids{job="holdfast", instance="bad"}', values: '20000000x20'}
      - {series: 'holdfast_horizon_age_xids{job="holdfast", instance="good"}', values: '20000000x10 5x10'}
    promql_expr_test:
      - {eval_time: 14m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 15m
        expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="HoldfastHorizonHeldBack", instance="bad"}', value: 1}]

  - name: HoldfastRestarting
    interval: 1m
    input_series:
      - {series: 'holdfast_start_time_seconds{job="holdfast", instance="bad"}', values: '0+60x20'}
      - {series: 'holdfast_start_time_seconds{job="holdfast", instance="good"}', values: '0 60x20'}
    promql_expr_test:
      - {eval_time: 3m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 4m
        expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="HoldfastRestarting", instance="bad"}', value: 1}]
