//! What every HTTP caller here needs.

/// Reads a whole response, and refuses one of more than `max_bytes`.
pub async fn body(mut response: reqwest::Response, max_bytes: usize) -> anyhow::Result<Vec<u8>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        anyhow::ensure!(body.len() + chunk.len() <= max_bytes, "the response is over {max_bytes} bytes");
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}
