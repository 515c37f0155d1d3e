//! The few figures that we need from an engine's Prometheus page.

/// An engine's state at one scrape.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gauges {
    pub waiting: u32,
    pub running: u32,
    /// The fraction of the KV cache in use.
    pub kv_usage: f64,
    pub block_tokens: Option<u32>,
    pub blocks: Option<u32>,
}

/// A metric's name, and a label that its series must have.
type Series = (&'static str, &'static str);

/// An engine's names for its gauges, as the gateway reads them.
struct Engine {
    waiting: Series,
    running: Series,
    kv_usage: Series,
    /// The size and number of its KV blocks.
    cache: Cache,
}

enum Cache {
    Labels(&'static str, [&'static str; 2]),
    Values([Series; 2]),
}

const VLLM: Engine = Engine {
    waiting: ("vllm:num_requests_waiting", ""),
    running: ("vllm:num_requests_running", ""),
    kv_usage: ("vllm:kv_cache_usage_perc", ""),
    cache: Cache::Labels("vllm:cache_config_info", ["block_size", "num_gpu_blocks"]),
};
const TRITON_BLOCKS: &str = "nv_trt_llm_kv_cache_block_metrics";
const ENGINES: [Engine; 5] = [
    VLLM,
    Engine { kv_usage: ("vllm:gpu_cache_usage_perc", ""), ..VLLM },
    Engine {
        waiting: ("sglang:num_queue_reqs", ""),
        running: ("sglang:num_running_reqs", ""),
        kv_usage: ("sglang:token_usage", ""),
        cache: Cache::Labels("sglang:cache_config_info", ["page_size", "num_pages"]),
    },
    Engine {
        waiting: ("trtllm_num_requests_waiting", ""),
        running: ("trtllm_num_requests_running", ""),
        kv_usage: ("trtllm_kv_cache_utilization", ""),
        cache: Cache::Values([("trtllm_kv_cache_tokens_per_block", ""), ("trtllm_kv_cache_max_blocks", "")]),
    },
    Engine {
        waiting: ("nv_trt_llm_request_metrics", r#"request_type="waiting""#),
        running: ("nv_trt_llm_request_metrics", r#"request_type="scheduled""#),
        kv_usage: (TRITON_BLOCKS, r#"kv_cache_block_type="fraction""#),
        cache: Cache::Values([
            (TRITON_BLOCKS, r#"kv_cache_block_type="tokens_per""#),
            (TRITON_BLOCKS, r#"kv_cache_block_type="max""#),
        ]),
    },
];

impl Gauges {
    /// `None` unless the page has an engine's queue, batch and KV gauges: a missing gauge is not a 0.
    pub fn parse(page: &str) -> Option<Self> {
        let values = |(name, label): Series| {
            series(page, name).filter(move |(labels, _)| labels.contains(label)).map(|(_, value)| value)
        };
        // A data-parallel server has one series for each engine.
        let total = |series| values(series).reduce(|sum, value| sum + value).map(|sum| sum as u32);
        ENGINES.iter().find_map(|engine| {
            let (waiting, running) = (total(engine.waiting)?, total(engine.running)?);
            let kv_usage = values(engine.kv_usage).reduce(f64::max)?.min(1.0);
            let [block_tokens, blocks] = match engine.cache {
                Cache::Labels(name, labels) => {
                    let info = series(page, name).next();
                    labels.map(|label| number_label(info?.0, label))
                }
                Cache::Values(both) => both.map(|series| values(series).next().map(|value| value as u32)),
            };
            Some(Self { waiting, running, kv_usage, block_tokens, blocks })
        })
    }
}

/// The labels and value of each series of `name`. Searching by name skips the histograms that fill the page.
pub fn series<'a>(page: &'a str, name: &'a str) -> impl Iterator<Item = (&'a str, f64)> {
    let starts_line = |start: &usize| *start == 0 || page.as_bytes()[start - 1] == b'\n';
    memchr::memmem::find_iter(page.as_bytes(), name).filter(starts_line).filter_map(|start| {
        let rest = page[start + name.len()..].lines().next()?;
        let (labels, value) = match rest.strip_prefix('{') {
            Some(labelled) => labelled.rsplit_once('}')?,
            None => ("", rest.strip_prefix(' ')?),
        };
        let value: f64 = value.split_whitespace().next()?.parse().ok()?;
        (value.is_finite() && value >= 0.0).then_some((labels, value))
    })
}

pub fn number_label<T: std::str::FromStr>(labels: &str, name: &str) -> Option<T> {
    let mut pairs = labels.split(',').filter_map(|pair| pair.split_once('='));
    pairs.find(|(key, _)| key.trim() == name)?.1.trim_matches('"').parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn any_jumble_gives_sound_gauges_or_none(
            rests in proptest::array::uniform3(r#"(\{[a-z_=",é}]{0,8}\}?)? ?(-?[0-9]{1,3}(\.5)?(e[0-9]{1,3})?|NaN|\+Inf|é)?( 17)?\r?"#),
        ) {
            let [waiting, running, kv] = rests;
            let page = format!("vllm:num_requests_waiting{waiting}\nvllm:num_requests_running{running}\nvllm:kv_cache_usage_perc{kv}");
            proptest::prop_assert!(Gauges::parse(&page).is_none_or(|gauges| (0.0..=1.0).contains(&gauges.kv_usage)));
        }
    }

    #[test]
    fn reads_the_page_of_real_vllm() {
        let page = include_str!("../../tests/fixtures/vllm/metrics.txt");
        let gauges = Gauges { waiting: 0, running: 0, kv_usage: 0.0, block_tokens: Some(128), blocks: Some(364) };
        assert_eq!(Gauges::parse(page), Some(gauges));
    }

    #[test]
    fn each_engines_names_give_the_same_gauges() {
        for page in [
            r#"sglang:num_queue_reqs{tp_rank="0"} 2|sglang:num_running_reqs 7|sglang:token_usage 0.25|sglang:cache_config_info{num_pages="9",page_size="32"} 1"#,
            "trtllm_num_requests_waiting 2|trtllm_num_requests_running 7|trtllm_kv_cache_utilization 0.25|\
             trtllm_kv_cache_tokens_per_block 32|trtllm_kv_cache_max_blocks 9",
            r#"R"max"} 64|R"waiting"} 2|R"scheduled"} 7|K"used"} 3|K"fraction"} 0.25|K"tokens_per"} 32|K"max"} 9"#,
        ] {
            let page = page.replace('R', "nv_trt_llm_request_metrics{model=\"m\",request_type=");
            let page = page.replace('K', "nv_trt_llm_kv_cache_block_metrics{kv_cache_block_type=").replace('|', "\n");
            let expected = Gauges { waiting: 2, running: 7, kv_usage: 0.25, block_tokens: Some(32), blocks: Some(9) };
            assert_eq!(Gauges::parse(&page), Some(expected), "{page}");
        }
    }

    #[test]
    fn adds_engines_up_and_ignores_longer_names() {
        let page = "vllm:num_requests_waiting{engine=\"0\"} 2.0\nvllm:num_requests_waiting{engine=\"1\"} 3.0 1700000\n\
                    vllm:num_requests_waiting_by_reason{reason=\"capacity\"} 5.0\n\
                    # HELP vllm:num_requests_running 9\nvllm:num_requests_running 7\nvllm:gpu_cache_usage_perc 0.25\n";
        let gauges = Gauges::parse(page).unwrap();
        assert_eq!((gauges.waiting, gauges.running, gauges.kv_usage, gauges.blocks), (5, 7, 0.25, None));
    }

    #[test]
    fn a_missing_or_senseless_gauge_gives_nothing() {
        for kv_line in ["", "vllm:kv_cache_usage_perc NaN", "vllm:kv_cache_usage_perc -1", "vllm:kv_cache_usage_perc{"]
        {
            let page = format!("vllm:num_requests_waiting 1\nvllm:num_requests_running 1\n{kv_line}");
            assert_eq!(Gauges::parse(&page), None, "{kv_line}");
        }
    }
}
