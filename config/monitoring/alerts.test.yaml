# promtool test rules alerts.test.yaml
rule_files: [alerts.yaml]
tests:
  - name: a miss fires until a pass replaces it
    interval: 1m
    input_series:
      - {series: 'inferslo_run_outcome{namespace="llm", name="chat", outcome="SloMissed"}', values: 1x5 stale}
      - {series: 'inferslo_run_outcome{namespace="llm", name="chat", outcome="SloMet"}', values: _x6 1x5}
    alert_rule_test:
      - eval_time: 5m
        alertname: InfersloSloMissed
        exp_alerts:
          - exp_labels: {severity: warning, namespace: llm, name: chat, outcome: SloMissed}
            exp_annotations: {summary: "BenchmarkRun llm/chat ended SloMissed."}
      - {eval_time: 7m, alertname: InfersloSloMissed}

  - name: a miss names its cause, and the pod if it has one
    interval: 1m
    input_series:
      - {series: 'inferslo_run_outcome{namespace="llm", name="chat", outcome="SloMissed"}', values: 1x1}
      - {series: 'inferslo_run_cause{namespace="llm", name="chat", cause="SlowPod", culprit="llama-2"}', values: 1x1}
      - {series: 'inferslo_run_outcome{namespace="llm", name="code", outcome="SloMissed"}', values: 1x1}
      - {series: 'inferslo_run_cause{namespace="llm", name="code", cause="BatchLimit"}', values: 1x1}
    alert_rule_test:
      - eval_time: 1m
        alertname: InfersloSloMissed
        exp_alerts:
          - exp_labels: {severity: warning, namespace: llm, name: chat, outcome: SloMissed, cause: SlowPod, culprit: llama-2}
            exp_annotations: {summary: "BenchmarkRun llm/chat ended SloMissed. The likeliest cause is SlowPod, on pod llama-2."}
          - exp_labels: {severity: warning, namespace: llm, name: code, outcome: SloMissed, cause: BatchLimit}
            exp_annotations: {summary: "BenchmarkRun llm/code ended SloMissed. The likeliest cause is BatchLimit."}

  - name: runs that keep failing to measure fire, through a change of leader
    interval: 1m
    input_series:
      - {series: 'inferslo_run_outcome{namespace="llm", name="chat", outcome="Inconclusive", pod="a"}', values: 1x60 stale}
      - {series: 'inferslo_run_outcome{namespace="llm", name="chat", outcome="Inconclusive", pod="b"}', values: _x60 1x90}
    alert_rule_test:
      - {eval_time: 110m, alertname: InfersloNoVerdict}
      - eval_time: 125m
        alertname: InfersloNoVerdict
        exp_alerts:
          - exp_labels: {severity: warning, namespace: llm, name: chat}
            exp_annotations: {summary: "BenchmarkRun llm/chat has had no measurement to trust for two hours."}

  - name: an overdue run fires, and one on a daily schedule does not
    interval: 1m
    input_series:
      - {series: 'inferslo_run_due_timestamp_seconds{namespace="llm", name="chat"}', values: 600x140}
      - {series: 'inferslo_run_due_timestamp_seconds{namespace="llm", name="daily"}', values: 86400x140}
    alert_rule_test:
      - {eval_time: 125m, alertname: InfersloVerdictStale}
      - eval_time: 135m
        alertname: InfersloVerdictStale
        exp_alerts:
          - exp_labels: {severity: warning, namespace: llm, name: chat}
            exp_annotations: {summary: "BenchmarkRun llm/chat was due over two hours ago, and has not ended."}

  - name: a stale model fires once it has had time to calibrate
    interval: 1m
    input_series:
      - {series: 'inferslo_model_stale{namespace="llm", name="chat"}', values: 0x40 1x40}
    alert_rule_test:
      - {eval_time: 60m, alertname: InfersloModelStale}
      - eval_time: 75m
        alertname: InfersloModelStale
        exp_alerts:
          - exp_labels: {severity: warning, namespace: llm, name: chat}
            exp_annotations: {summary: "LatencyModel llm/chat no longer fits its servers."}

  - name: replicas that all stand by are no operator
    interval: 1m
    input_series:
      - {series: 'inferslo_leader{pod="a"}', values: 1x20 0x20}
      - {series: 'inferslo_leader{pod="b"}', values: 0x40}
    alert_rule_test:
      - {eval_time: 20m, alertname: InfersloOperatorDown}
      - eval_time: 35m
        alertname: InfersloOperatorDown
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "No replica of the inferslo operator is at work."}

  - name: an abort and an invalid spec fire at once, and a suspension does not
    interval: 1m
    input_series:
      - {series: 'inferslo_run_outcome{namespace="llm", name="chat", outcome="Aborted", reason="AbortOn"}', values: 1x1}
      - {series: 'inferslo_run_outcome{namespace="llm", name="idle", outcome="Aborted", reason="Suspended"}', values: 1x1}
      - {series: 'inferslo_invalid{namespace="llm", name="typo", kind="BenchmarkRun"}', values: 1x1}
    alert_rule_test:
      - eval_time: 1m
        alertname: InfersloRunAborted
        exp_alerts:
          - exp_labels: {severity: warning, namespace: llm, name: chat, reason: AbortOn}
            exp_annotations: {summary: "BenchmarkRun llm/chat was aborted as AbortOn."}
      - eval_time: 1m
        alertname: InfersloInvalidSpec
        exp_alerts:
          - exp_labels: {severity: warning, namespace: llm, name: typo, kind: BenchmarkRun}
            exp_annotations: {summary: "The operator cannot act on BenchmarkRun llm/typo."}
