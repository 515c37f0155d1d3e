//! Pods that each do only a part of a request, by llm-d's names for their roles.

use std::collections::BTreeSet;

/// These hand every request on to a pod that decodes.
const PARTIAL: [&str; 3] = ["prefill", "encode", "encode-prefill"];
/// These are names for one role, which is that of a pod with no label.
const WHOLE: [&str; 4] = ["", "both", "prefill-decode", "encode-prefill-decode"];

/// Whether one model cannot stand for pods of these roles. Pods that are all `decode` do their own prefill.
pub fn splits_requests<'a>(roles: impl IntoIterator<Item = &'a String>) -> bool {
    let kind = |role: &'a String| if WHOLE.contains(&role.as_str()) { "" } else { role };
    let kinds: BTreeSet<_> = roles.into_iter().map(kind).collect();
    kinds.len() > 1 || PARTIAL.iter().any(|role| kinds.contains(role))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_pods_that_all_do_whole_requests_are_of_one_kind() {
        for (roles, splits) in [
            ("", false),
            ("decode", false),
            ("both prefill-decode", false),
            ("decode prefill", true),
            ("both decode", true),
            // The pods that decode need no label.
            ("prefill", true),
        ] {
            assert_eq!(splits_requests(&Vec::from_iter(roles.split_whitespace().map(String::from))), splits, "{roles}");
        }
    }
}
