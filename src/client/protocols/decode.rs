//! Reads the JSON of an event without copying its text.

use std::{
    borrow::Cow,
    fmt::{self, Display},
    marker::PhantomData,
};

use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, SeqAccess, Visitor},
};

use crate::{
    base::json::check_size,
    client::error_body::error_message,
    measure::{Failure, FailureClass},
};

/// Serde borrows into a `Cow` only where it is a field's whole type, so `Option<Cow>` would copy.
#[derive(Deserialize)]
pub struct Text<'a>(#[serde(borrow)] pub Cow<'a, str>);

impl std::ops::Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// The first item of a list. A `Vec` would cost an allocation for every token.
pub struct First<T>(pub Option<T>);

impl<'a, T: Deserialize<'a>> Deserialize<'a> for First<T> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(FirstVisitor(PhantomData))
    }
}

struct FirstVisitor<T>(PhantomData<T>);

impl<'a, T: Deserialize<'a>> Visitor<'a> for FirstVisitor<T> {
    type Value = First<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a sequence")
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut items: A) -> Result<First<T>, A::Error> {
        let first = items.next_element()?;
        while items.next_element::<IgnoredAny>()?.is_some() {}
        Ok(First(first))
    }
}

/// Fails if `data` is broken, or if `is_error` finds it to be the server's report of an error.
pub fn decode<'a, T: Deserialize<'a>>(data: &'a [u8], is_error: impl FnOnce(&T) -> bool) -> Result<T, Failure> {
    check_size(data).map_err(|error| FailureClass::Malformed.because(format!("an event is too large: {error}")))?;
    decode_any_size(data, is_error)
}

/// For a `T` that keeps next to nothing of what it reads.
pub fn decode_any_size<'a, T: Deserialize<'a>>(
    data: &'a [u8],
    is_error: impl FnOnce(&T) -> bool,
) -> Result<T, Failure> {
    let malformed = |error: &dyn Display| {
        FailureClass::Malformed.because(format!("{error} in the event {}", String::from_utf8_lossy(data)))
    };
    // Checking the encoding once is cheaper than letting the parser check each string.
    let text = str::from_utf8(data).map_err(|error| malformed(&error))?;
    let decoded = serde_json::from_str(text).map_err(|error| malformed(&error))?;
    if is_error(&decoded) { Err(FailureClass::StreamError.because(error_message(data))) } else { Ok(decoded) }
}
