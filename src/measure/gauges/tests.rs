use super::*;

/// The whole server's queue, batch and KV use, and the gateway's reading.
fn read(page: &str) -> ((u32, u32, Option<f64>), Option<GatewayGauges>) {
    let gauges = Gauges::parse(&page.replace('|', "\n")).unwrap();
    ((gauges.waiting(), gauges.running(), gauges.kv_usage()), gauges.gateway)
}

fn gateway(waiting: u32, kv_usage: f64) -> Option<GatewayGauges> {
    Some(GatewayGauges { waiting, kv_usage, block_tokens: None, blocks: None })
}

proptest::proptest! {
    #[test]
    fn any_jumble_gives_sound_gauges_or_none(
        rests in proptest::array::uniform3(r#"(\{[a-z_=",é}]{0,8}\}?)? ?(-?[0-9]{1,3}(\.5)?(e[0-9]{1,3})?|NaN|\+Inf|é)?( 17)?\r?"#),
        names in proptest::sample::select(&[
            ["vllm:num_requests_waiting", "vllm:num_requests_running", "vllm:kv_cache_usage_perc"],
            ["sglang:num_queue_reqs", "sglang:num_running_reqs", "sglang:token_usage"],
        ]),
    ) {
        let page: String = names.iter().zip(rests).map(|(name, rest)| format!("{name}{rest}\n").repeat(2)).collect();
        if let Some(gauges) = Gauges::parse(&page) {
            let usages = [gauges.kv_usage(), gauges.gateway.map(|it| it.kv_usage)];
            proptest::prop_assert!(usages.iter().flatten().all(|usage| (0.0..=1.0).contains(usage)));
            proptest::prop_assert!(gauges.gateway.is_none_or(|it| it.waiting <= gauges.waiting()));
        }
    }
}

#[test]
fn reads_the_page_of_real_vllm() {
    let gateway = GatewayGauges { waiting: 0, kv_usage: 0.0, block_tokens: Some(128), blocks: Some(364) };
    assert_eq!(read(include_str!("../../../tests/fixtures/vllm/metrics.txt")), ((0, 0, Some(0.0)), Some(gateway)));
}

#[test]
fn a_server_with_no_kv_gauge_still_has_a_queue() {
    assert_eq!(read(include_str!("../../../tests/fixtures/llama.cpp/metrics.txt")), ((3, 2, None), None));
    assert_eq!(read("tgi_queue_size 3|tgi_batch_current_size 2"), ((3, 2, None), None));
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
        let page = page.replace('K', "nv_trt_llm_kv_cache_block_metrics{kv_cache_block_type=");
        let gateway = GatewayGauges { waiting: 2, kv_usage: 0.25, block_tokens: Some(32), blocks: Some(9) };
        assert_eq!(read(&page), ((2, 7, Some(0.25)), Some(gateway)), "{page}");
    }
}

#[test]
fn a_data_parallel_server_is_the_sum_of_its_engines_but_to_the_gateway_its_first() {
    let engine = |(engine, kv_usage)| {
        let gauges = [("num_requests_waiting", 2.0), ("num_requests_running", 5.0), ("kv_cache_usage_perc", kv_usage)];
        gauges.map(|(name, value)| format!("vllm:{name}{{engine=\"{engine}\"}} {value}|")).concat()
    };
    let page: String = [0.1, 0.3, 0.7, 0.5].into_iter().enumerate().map(engine).collect();
    assert_eq!(read(&page), ((8, 20, Some(0.7)), gateway(2, 0.1)));
}

#[test]
fn the_gateway_prefers_a_newer_series_and_longer_names_are_other_metrics() {
    let page = "vllm:num_requests_waiting{engine=\"0\"} 2.0|vllm:num_requests_waiting{engine=\"1\"} 3.0 1700000|\
                vllm:num_requests_waiting_by_reason{reason=\"capacity\"} 5.0|\
                # HELP vllm:num_requests_running 9|vllm:num_requests_running 7|vllm:gpu_cache_usage_perc 0.25|";
    assert_eq!(read(page), ((5, 7, Some(0.25)), gateway(3, 0.25)));
}

#[test]
fn sglangs_requests_count_once_whatever_its_ranks_and_priorities() {
    let ranks = |count: u32, name: &str| (0..count).map(|rank| format!("{name}=\"{rank}\",")).collect::<Vec<_>>();
    let whole = [("", 6)];
    let by_priority = [(r#"priority="","#, 6), (r#"priority="0","#, 4), (r#"priority="None","#, 2)];
    for (engines, repeats, priorities) in [
        (vec![String::new()], ranks(4, "tp_rank"), &whole[..]),
        (vec![String::new()], ranks(1, "tp_rank"), &by_priority),
        (ranks(3, "dp_rank"), ranks(2, "pp_rank"), &by_priority),
    ] {
        let mut page = String::new();
        for labels in engines.iter().flat_map(|engine| repeats.iter().map(move |repeat| format!("{engine}{repeat}"))) {
            page += &format!("sglang:token_usage{{{labels}}} 0.5|");
            for (priority, count) in priorities {
                page += &format!("sglang:num_running_reqs{{{labels}{priority}}} {count}|");
                page += &format!("sglang:num_queue_reqs{{{labels}{priority}}} {}|", count / 2);
            }
        }
        let engines = engines.len() as u32;
        assert_eq!(read(&page), ((3 * engines, 6 * engines, Some(0.5)), gateway(3, 0.5)), "{page}");
    }
}

#[test]
fn sglangs_own_gauges_of_its_pages_are_passed_over_as_the_gateway_passes_them_over() {
    let page = "sglang:num_queue_reqs 2|sglang:num_running_reqs 7|sglang:token_usage 0.25|\
                sglang:page_size 256|sglang:num_pages 9";
    assert_eq!(read(page), ((2, 7, Some(0.25)), gateway(2, 0.25)));
}

#[test]
fn a_missing_or_senseless_gauge_is_no_zero() {
    for rest in ["_other 1", " NaN", " -1", "{"] {
        let page = format!("vllm:num_requests_waiting 1|vllm:num_requests_running 1|vllm:kv_cache_usage_perc{rest}");
        assert_eq!(read(&page), ((1, 1, None), None), "{rest}");
        let page = format!("vllm:kv_cache_usage_perc 1\nvllm:num_requests_running 1\nvllm:num_requests_waiting{rest}");
        assert_eq!(Gauges::parse(&page), None, "{rest}");
    }
}
