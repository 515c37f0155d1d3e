//! A request inside the engine.

/// They rise in the order of submission, which is also that of admission.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RequestId(pub usize);

/// The start of a prompt, which is stored once for all the requests that have it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Prefix {
    pub key: u64,
    pub tokens: u32,
}

/// What the prefix cache has of a prompt. Both lengths are less than the prompt's.
#[derive(Clone, Copy, Debug, Default)]
pub struct CacheHit {
    pub cached_tokens: u32,
    pub shared: Prefix,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Sequence {
    pub id: RequestId,
    /// Its prompt, and its reply so far.
    pub tokens: u32,
    pub tokens_left: u32,
    /// Until it decodes: how many of `tokens` are in the KV cache.
    pub computed: u32,
    pub shared: Prefix,
    /// If it was preempted: all the tokens that the engine had stored until then.
    pub preempted_at: Option<u64>,
}
