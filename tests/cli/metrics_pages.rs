//! Where a server's metrics are looked for, and whose they are taken to be.

use serde_json::json;

use crate::{runner::run, server::Server};

const GAUGES: &str = "trtllm_num_requests_waiting 0\ntrtllm_num_requests_running 0\ntrtllm_kv_cache_utilization 0.25\n";

#[test]
fn gauges_are_found_at_the_second_path_unasked_and_anywhere_else_when_named() {
    let elsewhere = Server::with_pages(&[("/metrics", GAUGES), ("/engine/", GAUGES)], |_| ());
    let port: u16 = elsewhere.url.rsplit_once(':').unwrap().1.parse().unwrap();
    for (pages, metrics) in [
        (vec![("/metrics", "[{}]"), ("/prometheus/metrics", GAUGES)], json!(null)),
        (vec![("/stats", GAUGES)], json!({"path": "/stats"})),
        (vec![], json!({"port": port})),
        (vec![], json!({"port": port, "path": "/engine/"})),
    ] {
        let server = Server::with_pages(&pages, |request| request.answer(0));
        let load = json!({"abortOn": {"waitingRequests": 5}, "stages": [{"concurrency": 1, "requests": 3}]});
        let changes =
            json!({"target": {"url": server.url, "metrics": metrics}, "models": [{"name": "m"}], "load": load});
        let ended = run(&server.url, changes).with_outcome("Measured", 0);
        let figures = ["/samples/taken", "/stages/0/server/kvUsageMaxPercent"].map(|pointer| ended.figure(pointer));
        assert_eq!(figures, [3.0, 25.0], "{metrics}");
    }
}

#[test]
fn a_named_page_that_is_not_there_is_refused_before_any_load() {
    let server = Server::start(|request| request.answer(0));
    let ended = run(&server.url, json!({"target": {"url": server.url, "metrics": {"path": "/wrong"}}}));
    assert!(ended.with_outcome("Aborted", 3).message().contains("gives no page /wrong") && server.bodies().is_empty());
}

#[test]
fn the_page_of_a_server_that_made_none_of_the_replies_gives_no_figures() {
    let idle = include_str!("../fixtures/vllm/metrics.txt");
    let balancer = Server::with_pages(&[("/metrics", idle)], |request| request.answer(0));
    let ended = run(&balancer.url, json!({"models": [{"name": "m"}]})).with_outcome("Measured", 0);
    assert!(ended.report["warnings"].to_string().contains("2 tokens came back, but the servers' own counters show 0"));
    assert!(ended.figure("/samples/taken") == 0.0 && ended.report["stages"][0]["server"].is_null(), "{}", ended.report);
}
