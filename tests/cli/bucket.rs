//! Uploads to scripted servers. Those to a real S3 server are among the cluster's tests.

use serde_json::json;

use crate::{
    common::inferslo,
    runner::{Ended, Run},
    server::Server,
};

/// Keys and an endpoint are always given, so that the cloud is never asked for an identity.
fn upload(url: &str, endpoint: &str, keys: &[(&str, &str)]) -> Ended {
    let bucket = json!({"url": url, "endpoint": endpoint, "credentialsSecret": "keys"});
    let changes = json!({"output": {"bucket": bucket}, "slo": {"ttft": "1m", "minRequests": 1}});
    let mut command = inferslo();
    command.env_clear().envs(keys.iter().copied());
    Run::new(&Server::start(|request| request.status(500, "no")).url, changes)
        .finish(command)
        .with_outcome("SloMissed", 1)
}

#[test]
fn gcs_gets_the_records_and_then_the_report() {
    let store = Server::start(|request| {
        _ = request.write("HTTP/1.1 200 OK\r\netag: \"1\"\r\nconnection: close\r\ncontent-length: 0\r\n\r\n")
    });
    let key = json!({"private_key": "", "private_key_id": "", "client_email": "", "disable_oauth": true}).to_string();
    let ended = upload("gs://bench/chat/", &store.url, &[("GOOGLE_SERVICE_ACCOUNT_KEY", &key)]);
    assert!(ended.finished.stderr.contains("uploaded to gs://bench/chat/test/2"), "{}", ended.finished.stderr);
    assert_eq!(store.bodies(), [ended.records[0].clone(), json!(""), ended.report]);
    assert_eq!(store.heads("PUT /bench/chat%2Ftest%2F2").len(), 3);
}

#[test]
fn a_failed_upload_is_reported_and_leaves_the_verdict_and_the_files() {
    let store =
        Server::start(|request| request.status(403, "<Error><Code>Expired</Code><Token>very-secret</Token></Error>"));
    let keys =
        |id| [("AWS_ACCESS_KEY_ID", id), ("AWS_SECRET_ACCESS_KEY", "unsaid"), ("AWS_SESSION_TOKEN", "very-secret\n")];
    for (endpoint, keys, cause) in [
        (&*store.url, &keys("AKID\n")[..], "Expired"),
        (&store.url, &keys("AK\nID"), "AWS_ACCESS_KEY_ID has a character"),
        (&store.url, &[], "there is no AWS_ACCESS_KEY_ID"),
        ("http://127.0.0.1:99999", &keys("AKID"), "endpoint is not a valid URL"),
    ] {
        let ended = upload("s3://bench", endpoint, keys);
        ended.refused(1, cause);
        assert!(ended.records.len() == 1 && !ended.finished.stderr.contains("very-secret"));
    }
}
