//! The names of what a trial measures, as the history files spell them.

pub const OUTCOME: [&str; 11] = [
    "normalized_slo_goodput",
    "admitted_fraction",
    "completed_over_admitted",
    "completed_pass_rate",
    "completed_fail_fraction_of_total",
    "outstanding_over_admitted",
    "ttft_max_over_slo_max",
    "ttft_mean_over_slo_max",
    "tpot_max_over_slo",
    "tpot_mean_over_slo",
    "admitted_input_tokens_mean_over_limit",
];

pub const TELEMETRY: [&str; 17] = [
    "scheduler_steps_per_s",
    "batch_size_mean",
    "batch_size_cv",
    "batch_tokens_mean",
    "batch_tokens_cv",
    "decode_batch_size_mean",
    "decode_batch_size_cv",
    "prefill_token_fraction",
    "queue_waiting_mean",
    "queue_running_mean",
    "preemptions_per_step",
    "kv_usage_mean",
    "kv_usage_max",
    "kv_usage_end_minus_start",
    "graph_none_share",
    "graph_full_share",
    "graph_padding_fraction",
];
