# The table of docs/performance.md, from one result for each round and arm.
def mean: add / length;
def tenths: . * 10 | round / 10;
def signed: round | if . > 0 then "+\(.)" else "\(. + 0)" end;
# Student's t for a 95% interval, by degrees of freedom.
def t: [12.71, 4.3, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23][. - 1] // (1.96 + 2.6 / .);
def interval: mean as $mean | (length - 1) as $freedom
  | (($freedom | t) * (map(pow(. - $mean; 2)) | add / $freedom / ($freedom + 1) | sqrt)) as $margin
  | [$mean, $mean - $margin, $mean + $margin];
def percents: map(100 * . | signed) | "\(.[0]) (\(.[1]) to \(.[2]))";

def rounds($arm): map(select(.arm == $arm));
# Goodput can be 0, so its differences are paired. For TTFT, ratios are.
def changes($base): [.[] as $run | $base[] | select(.round == $run.round) | [., $run]]
  | (map(.[0].goodput) | mean) as $scale
  | (map((.[1].goodput - .[0].goodput) / $scale) | interval | percents),
    (map(.[1].ttft / .[0].ttft | log) | interval | map(exp - 1) | percents);
def row: "| " + (map(tostring) | join(" | ")) + " |";

"| Arm | Runs | Good req/s | p90 TTFT, s | Goodput against the default, % | p90 TTFT against it, % | Cached % | Predicted % |",
(rounds("default+none") as $default | (map(.arm) | unique[]) as $arm | rounds($arm) | [
  $arm, length, (map(.goodput) | mean | tenths), (map(.ttft | log) | mean | exp / 1000 | tenths), changes($default),
  (map(.cached) | mean | round), (map(.advised) | mean | tenths)
] | row),
(["guide+inferslo", "guide+median"][] as $arm | ["guide+llm-d", "guide+none"][] as $other
  | rounds($other) as $base | rounds($arm) | select(length > 0 and ($base | length) > 0) | [changes($base)]
  | "\($arm) against \($other): goodput \(.[0])%, p90 TTFT \(.[1])%."),
"\(map(.failed) | add) requests failed. The worst p99 of send or read lag was \(map(.lag) | max) ms."
