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

impl Gauges {
    /// `None` unless the page has the queue, batch and KV gauges: a missing gauge is not a 0.
    pub fn parse(page: &str) -> Option<Self> {
        // A data-parallel server has one series for each engine.
        let total = |name| series(page, name).map(|(_, value)| value).reduce(|sum, value| sum + value);
        let highest = |name| series(page, name).map(|(_, value)| value).reduce(f64::max);
        let cache = series(page, "vllm:cache_config_info").next().map(|(labels, _)| labels);
        Some(Self {
            waiting: total("vllm:num_requests_waiting")? as u32,
            running: total("vllm:num_requests_running")? as u32,
            kv_usage: highest("vllm:kv_cache_usage_perc").or_else(|| highest("vllm:gpu_cache_usage_perc"))?.min(1.0),
            block_tokens: cache.and_then(|labels| number_label(labels, "block_size")),
            blocks: cache.and_then(|labels| number_label(labels, "num_gpu_blocks")),
        })
    }
}

/// The labels and value of each series of `name`. Searching by name skips the histograms that fill the page.
fn series<'a>(page: &'a str, name: &'a str) -> impl Iterator<Item = (&'a str, f64)> {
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

fn number_label(labels: &str, name: &str) -> Option<u32> {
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
