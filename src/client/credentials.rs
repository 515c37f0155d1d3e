//! What a worker shows to its target, and must show to nobody else.

use anyhow::Context;

use crate::{
    api::Target,
    base::secret::conceal,
    http::{Headers, Tls},
    measure::Failure,
};

#[derive(Default)]
pub struct Credentials {
    pub headers: Headers,
    pub tls: Tls,
    api_key: Option<String>,
}

impl Credentials {
    pub fn new(target: &Target, api_key: Option<&str>, tls: Tls) -> anyhow::Result<Self> {
        let mut headers = Headers::default();
        target.headers.iter().try_for_each(|(name, value)| headers.set(name, value)).context("spec.target.headers")?;
        // A Secret that was made with `echo` ends in a newline.
        let api_key = api_key.map(str::trim).filter(|key| !key.is_empty());
        let set = match (api_key, target.api_key.as_ref().and_then(|key| key.header.as_ref())) {
            (Some(key), Some(header)) => headers.set(header, key),
            (Some(key), None) => headers.set("authorization", &format!("Bearer {key}")),
            (None, _) => Ok(()),
        };
        set.context("spec.target.apiKey")?;
        Ok(Self { headers, tls, api_key: api_key.map(str::to_owned) })
    }

    pub fn conceal(&self, failure: Failure) -> Failure {
        let Some(key) = &self.api_key else { return failure };
        Failure { message: conceal(&failure.message, key), ..failure }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::measure::FailureClass;

    #[test]
    fn no_revealing_part_of_a_key_is_left_wherever_a_message_is_cut() {
        let key = "sk-0123456789abcdefghij";
        let credentials = Credentials { api_key: Some(key.into()), ..Credentials::default() };
        for padding in 150..210 {
            let failure =
                credentials.conceal(FailureClass::Http4xx.because(format!("{} {key} {key}", "x".repeat(padding))));
            assert!(failure.message.starts_with("xxx") && !failure.message.contains(&key[..8]), "{failure:?}");
        }
    }
}
