//! Feeds the parser that `PARSER` names.

#![no_main]

use std::sync::LazyLock;

static PARSER: LazyLock<fn(&[u8])> = LazyLock::new(|| {
    let name = std::env::var("PARSER").unwrap_or_default();
    inferslo::internals::parser(&name).expect("PARSER must name a folder of tests/fixtures/fuzz")
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| PARSER(bytes));
