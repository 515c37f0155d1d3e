# Each takes the maximum over replicas, so that a change of leader does not start it anew.
groups:
  - name: inferslo
    rules:
      - alert: InfersloSloMissed
        expr: >-
          max by (namespace, name, outcome) (inferslo_run_outcome{outcome="SloMissed"})
            * on (namespace, name) group_right (outcome) max by (namespace, name, cause, culprit) (inferslo_run_cause)
          or on (namespace, name)
            max by (namespace, name, outcome) (inferslo_run_outcome{outcome=~"SloMissed|Regressed"})
        labels: {severity: warning}
        annotations:
          summary: >-
            BenchmarkRun {{ $labels.namespace }}/{{ $labels.name }} ended {{ $labels.outcome }}.
            {{- with $labels.cause }} The likeliest cause is {{ . }}{{ with $labels.culprit }}, on pod {{ . }}{{ end }}.{{ end }}

      # A server that is down may never get as far as missing its SLO.
      - alert: InfersloRunAborted
        expr: max by (namespace, name, reason) (inferslo_run_outcome{outcome="Aborted", reason!="Suspended"})
        labels: {severity: warning}
        annotations:
          summary: BenchmarkRun {{ $labels.namespace }}/{{ $labels.name }} was aborted as {{ $labels.reason }}.

      - alert: InfersloInvalidSpec
        expr: max by (namespace, name, kind) (inferslo_invalid)
        labels: {severity: warning}
        annotations:
          summary: The operator cannot act on {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }}.

      - alert: InfersloNoVerdict
        expr: max by (namespace, name) (inferslo_run_outcome{outcome="Inconclusive"})
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: BenchmarkRun {{ $labels.namespace }}/{{ $labels.name }} has had no measurement to trust for two hours.

      - alert: InfersloVerdictStale
        expr: time() - max by (namespace, name) (inferslo_run_due_timestamp_seconds) > 2 * 3600
        labels: {severity: warning}
        annotations:
          summary: BenchmarkRun {{ $labels.namespace }}/{{ $labels.name }} was due over two hours ago, and has not ended.

      - alert: InfersloModelStale
        expr: max by (namespace, name) (inferslo_model_stale) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: LatencyModel {{ $labels.namespace }}/{{ $labels.name }} no longer fits its servers.

      # The other alerts fall silent with the operator.
      - alert: InfersloOperatorDown
        expr: absent(inferslo_leader == 1)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No replica of the inferslo operator is at work.
