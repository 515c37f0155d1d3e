//! The metrics, the alerts and the dashboard, in a real Prometheus.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::{
    chart::{rendered, selector},
    common::{finish, manifest},
    daemon::{Daemon, NODE_IP},
    namespace::{Namespace, eventually, in_cluster},
};

const PORT: u16 = 9090;

/// Scrapes what the chart's ServiceMonitor selects, and evaluates its PrometheusRule.
fn prometheus() -> Daemon {
    let values = json!({"monitoring": {"serviceMonitor": true, "alerts": true}});
    let [monitor, rules] =
        ["ServiceMonitor", "PrometheusRule"].map(|kind| rendered("inferslo", values.clone(), kind)[0]["spec"].take());
    let endpoint = &monitor["endpoints"][0];
    let selected = ["get", "endpointslices", "-ninferslo", "-ojson", "-l", &selector(&monitor["selector"])];
    let slices: Value = serde_json::from_str(&finish(in_cluster("kubectl").args(selected), "").succeeded()).unwrap();
    let (slice, port) = (&slices["items"][0], &slices["items"][0]["ports"][0]);
    assert_eq!(port["name"], endpoint["port"]);
    let target = format!("{}:{}", slice["endpoints"][0]["addresses"][0].as_str().unwrap(), port["port"]);
    let config = json!({
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": ["rules.json"],
        "scrape_configs": [{
            "job_name": "inferslo",
            "honor_labels": endpoint["honorLabels"],
            "static_configs": [{"targets": [target], "labels": {"namespace": "inferslo"}}],
        }],
    });
    let command =
        format!("prometheus --config.file=config.json --storage.tsdb.path=data --web.listen-address={NODE_IP}:{PORT}");
    Daemon::start(&command, &[("config.json", &config.to_string()), ("rules.json", &rules.to_string())], PORT)
}

/// The values of its series, once Prometheus answers.
fn query(expression: &str) -> Vec<f64> {
    let url = format!("http://{NODE_IP}:{PORT}");
    let series: Vec<Value> = eventually(expression, || {
        let answer = finish(in_cluster("promtool").args(["query", "instant", "--format=json", &url, expression]), "");
        serde_json::from_str(&answer.stdout).ok()
    });
    series.iter().map(|series| series["value"][1].as_str().unwrap().parse().unwrap()).collect()
}

#[test]
#[ignore = "needs the cluster"]
fn the_alerts_pass_promtool() {
    for check in ["check rules config/monitoring/alerts.yaml", "test rules config/monitoring/alerts.test.yaml"] {
        finish(in_cluster("promtool").args(check.split(' ')), "").succeeded();
    }
}

#[test]
#[ignore = "needs the cluster"]
fn prometheus_sees_a_verdict_alerts_on_it_fills_the_dashboard_and_forgets_it() {
    let (namespace, _prometheus) = (Namespace::with_pool(), prometheus());
    let ours = |metric: &str, labels: &str| query(&format!("{metric}{{namespace='{}', {labels}}}", namespace.0));
    let spec = json!({"sources": {"runs": {}}, "gate": {"minSamples": 100}, "algorithm": "Ridge"});
    namespace.apply(&manifest("LatencyModel", "model", spec));
    let search = json!({"minRate": 40, "maxRate": 41, "stepDuration": "3s"});
    namespace.start_run("met", json!({"load": {"stages": null, "search": search}}));
    let met = namespace.outcome("met", "SloMet");
    namespace.start_run("missed", json!({"slo": {"ttft": "1us"}, "triggers": {"schedule": "0 0 29 2 *"}}));
    namespace.outcome("missed", "SloMissed");
    namespace.start_run("typo", json!({"suspend": true, "triggers": {"schedule": "hourly"}}));

    eventually("the alert", || {
        (ours("ALERTS", "alertname='InfersloSloMissed', alertstate='firing'") == [1.0]).then_some(())
    });
    assert_eq!(ours("inferslo_run_outcome", "name='met', outcome='SloMet'"), [1.0]);
    assert_eq!(ours("inferslo_run_attainment_ratio", "name='missed', model='sim'"), [0.0]);
    assert_eq!(ours("inferslo_requests_total", "name='missed', result='slow'"), [40.0]);
    let p95 = met["summary"]["ttftMs"]["p95"].as_f64().unwrap() / 1000.0;
    assert_eq!(ours("inferslo_run_latency_seconds", "name='met', latency='ttft', percentile='95'"), [p95]);

    let config_map = &rendered("inferslo", json!({"monitoring": {"dashboard": true}}), "ConfigMap")[0];
    let dashboard: Value = serde_json::from_str(config_map["data"]["inferslo.json"].as_str().unwrap()).unwrap();
    let panels =
        dashboard["panels"].as_array().unwrap().iter().map(|panel| panel["targets"][0]["expr"].as_str().unwrap());
    let alerts =
        include_str!("../../config/monitoring/alerts.yaml").split(|it: char| !it.is_ascii_lowercase() && it != '_');
    for expression in BTreeSet::from_iter(panels.chain(alerts.filter(|word| word.starts_with("inferslo_")))) {
        let expression = expression.replace("$namespace", &namespace.0).replace("$name", ".*");
        eventually(&expression, || query(&expression).pop());
    }

    namespace.kubectl("delete inferslo --all");
    eventually("the series to go", || ours("", "").is_empty().then_some(()));
}
