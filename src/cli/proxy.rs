//! Which proxy leads to the API server. The rules are kubectl's, since kube's own differ on common settings.

use std::net::IpAddr;

use anyhow::{Context, ensure};
use axum::http::Uri;

/// `configured` is the kubeconfig's `proxy-url`, and `variable` reads the environment.
pub fn choose(
    server: &Uri,
    configured: Option<&str>,
    variable: impl Fn(&str) -> Option<String>,
) -> anyhow::Result<Option<Uri>> {
    if let Some(proxy) = configured.filter(|proxy| !proxy.is_empty()) {
        return parse(proxy).context("the kubeconfig's proxy-url").map(Some);
    }
    let in_either_case =
        |name: &str| [name, &name.to_lowercase()].into_iter().filter_map(&variable).find(|value| !value.is_empty());
    let (name, usual_port) =
        if server.scheme_str() == Some("http") { ("HTTP_PROXY", 80) } else { ("HTTPS_PROXY", 443) };
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']).to_lowercase();
    let port = server.port_u16().unwrap_or(usual_port);
    let is_exempt = host == "localhost"
        || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
        || (in_either_case("NO_PROXY").unwrap_or_default().to_lowercase().split(','))
            .any(|entry| covers(entry.trim(), &host, port));
    in_either_case(name).filter(|_| !is_exempt).map(|proxy| parse(&proxy).context(name)).transpose()
}

/// No error quotes the address, which may hold a password.
fn parse(proxy: &str) -> anyhow::Result<Uri> {
    let (scheme, rest) = proxy.split_once("://").unwrap_or(("http", proxy));
    ensure!(matches!(scheme, "http" | "https"), "only an http or https proxy can be used, and this one is {scheme}");
    format!("{scheme}://{rest}").parse().context("it is not a URL")
}

/// Whether an entry of `NO_PROXY` names the server.
fn covers(entry: &str, host: &str, port: u16) -> bool {
    if let Some((network, length)) = entry.split_once('/') {
        return is_in_network(host, network, length).unwrap_or(false);
    }
    let is_bare_address = entry.parse::<IpAddr>().is_ok();
    let name = match entry.rsplit_once(':').filter(|_| !is_bare_address) {
        Some((name, only_port)) if only_port.parse() == Ok(port) => name.trim_matches(['[', ']']),
        Some(_) => return false,
        None => entry,
    };
    match (name.strip_prefix("*.").or(name.strip_prefix('.')), host.parse::<IpAddr>()) {
        _ if entry == "*" => true,
        (_, Ok(address)) => name.parse() == Ok(address),
        (Some(parent), _) => host.ends_with(&format!(".{parent}")),
        (None, _) => !name.is_empty() && (host == name || host.ends_with(&format!(".{name}"))),
    }
}

fn is_in_network(host: &str, network: &str, length: &str) -> Option<bool> {
    let shared_bits = match (host.parse().ok()?, network.parse().ok()?) {
        (IpAddr::V4(host), IpAddr::V4(network)) => (host.to_bits() ^ network.to_bits()).leading_zeros(),
        (IpAddr::V6(host), IpAddr::V6(network)) => (host.to_bits() ^ network.to_bits()).leading_zeros(),
        _ => return None,
    };
    Some(shared_bits >= length.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(server: &str, configured: Option<&str>, variables: &[(&str, &str)]) -> String {
        let variable = |name: &str| variables.iter().find(|it| it.0 == name).map(|it| it.1.to_owned());
        match choose(&server.parse().unwrap(), configured, variable) {
            Ok(proxy) => proxy.map_or("direct".into(), |proxy| proxy.to_string()),
            Err(error) => format!("{error:#}"),
        }
    }

    #[test]
    fn no_proxy_is_read_as_kubectl_reads_it() {
        for (server, exempting, others) in [
            (
                "https://API.corp.test",
                &["*", "api.corp.test", "CORP.test", ".corp.test", "*.corp.test", "a, corp.test:443"][..],
                &["", "orp.test", ".api.corp.test", "corp.test:6443", "10.0.0.0/8", "*corp.test"][..],
            ),
            (
                "https://10.2.3.4:6443",
                &["a,*", "10.2.3.4", "10.2.3.4:6443", "10.2.0.0/22", "10.2.3.4/32", "0.0.0.0/0"],
                &["10.2.3.4:443", "10.2.0.0/23", "3.4", ".3.4", "10.2.3.4/33", "::/0"],
            ),
            ("https://[fd00::1]:6443", &["fd00:0::1", "[fd00::1]:6443", "fd00::/8"], &["fd00::2", "fe00::/8"]),
            ("https://localhost:6443", &[""], &[]),
            ("https://127.0.0.2:6443", &[""], &[]),
            ("https://[::1]", &[""], &[]),
        ] {
            for (entries, expected) in [(exempting, "direct"), (others, "http://proxy/")] {
                for entry in entries {
                    let variables = [("HTTPS_PROXY", "proxy"), ("no_proxy", entry)];
                    assert_eq!(chosen(server, None, &variables), expected, "{server} with {entry}");
                }
            }
        }
    }

    #[test]
    fn the_kubeconfig_comes_first_and_then_the_variable_for_the_servers_scheme() {
        let socks = "HTTPS_PROXY: only an http or https proxy can be used, and this one is socks5";
        for (server, configured, variables, expected) in [
            ("https://localhost", Some("https://a"), &[("HTTPS_PROXY", "b"), ("NO_PROXY", "*")][..], "https://a/"),
            ("https://api", Some(""), &[("HTTPS_PROXY", "a:1"), ("https_proxy", "b")], "http://a:1/"),
            ("https://api", None, &[("HTTPS_PROXY", ""), ("https_proxy", "b")], "http://b/"),
            ("https://api", None, &[("HTTP_PROXY", "a")], "direct"),
            ("http://api", None, &[("HTTP_PROXY", "a"), ("HTTPS_PROXY", "b")], "http://a/"),
            ("https://api", None, &[("HTTPS_PROXY", "socks5://user:secret@a")], socks),
            ("https://api", None, &[("HTTPS_PROXY", "socks5://a"), ("NO_PROXY", "api")], "direct"),
        ] {
            assert_eq!(chosen(server, configured, variables), expected, "{server} with {variables:?}");
        }
    }
}
