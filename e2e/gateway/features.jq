# Holds the rows that the picker posted ($posted) against our samples of the same requests ($ours), column by column.
# The picker posts two rows for a request, one for each latency. Neither names it, so they are paired by prompt length.
def rows($latency): $posted | map(select(.[$latency] > 0));
def pairs($latency): [$ours[] as $sample | rows($latency) | map(select(.input_token_length == $sample.input_token_length))
  | select(length == 1) | [$sample, .[0]]];
def rounded: . * 1000 | round / 1000;
def equal($name; $least; $count; $of):
  {$name, agrees: ($of >= 20 and $count >= $least * $of), text: "equal in \($count) of \($of) requests"};

# A column that is always 0 would agree by itself, so pairs of zeros do not count.
def feature($name; $least): pairs("actual_ttft_ms") | map(map(.[$name] // 0 | rounded) | select(. != [0, 0]))
  | equal($name; $least; map(select(.[0] == .[1])) | length; length);

def latency($name): pairs($name) | map(.[1][$name] / .[0][$name]) | sort | .[length / 2 | floor] // 0
  | {$name, agrees: (. > 0.85 and . < 1.15), text: "the picker's is \(rounded) times ours, at the median"};

($ours | map(.input_token_length) | length as $all
  | equal("input_token_length"; 1; $all - (. - ($posted | map(.input_token_length)) | length); $all)),
feature("prefix_cache_score"; 1),
# Each side reads a gauge, or sees a reply, at its own moment.
feature("num_request_running", "prefill_tokens_in_flight", "num_request_waiting", "kv_cache_percentage"; 0.6),
latency("actual_ttft_ms", "actual_tpot_ms")
