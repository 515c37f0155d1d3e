//! What servers send. How it is cut into packets must change nothing.

use std::time::Duration;

use crate::{
    api::Protocol,
    client::{EventSplitter, ReplyReader, protocol},
    http::Head,
    measure::{Counters, Gauges, ReplyFacts, time_tokens},
};

const WHOLE: usize = usize::MAX;

fn packet_size(wire: &[u8]) -> usize {
    1 + wire.len() % 23
}

pub fn http(wire: &[u8]) {
    let Ok(Some(head)) = Head::parse(wire) else { return };
    assert!(matches!(Head::parse(&wire[..head.length - 1]), Ok(None)), "a head was complete before its end");
    let read = |size| {
        let (mut framing, mut body) = (head.framing, Vec::<u8>::new());
        for mut packet in wire[head.length..].chunks(size) {
            while let Some(piece) = framing.next_piece(&mut packet).ok()? {
                body.extend(piece);
            }
        }
        Some((body, framing))
    };
    assert_eq!(read(packet_size(wire)), read(WHOLE));
}

pub fn events(stream: &[u8]) {
    let read = |size| {
        let (mut splitter, mut events) = (EventSplitter::default(), Vec::new());
        let mut keep = |event: &[u8]| {
            events.push(event.to_vec());
            Ok(())
        };
        let fed = stream.chunks(size).try_for_each(|packet| splitter.feed(packet, &mut keep));
        (fed.and_then(|()| splitter.finish(&mut keep)), events)
    };
    assert_eq!(read(packet_size(stream)), read(WHOLE));
}

pub fn reply(protocols: &[Protocol], body: &[u8]) {
    for (&name, stream) in protocols.iter().flat_map(|name| [(name, true), (name, false)]) {
        let read = |size, gap: Duration| {
            let (mut reader, mut at) = (ReplyReader::new(protocol(name), stream, true), Duration::ZERO);
            for packet in body.chunks(size) {
                at += gap;
                reader.feed(packet, at).ok()?;
            }
            reader.finish(at).ok()
        };
        assert_eq!(read(packet_size(body), Duration::ZERO), read(WHOLE, Duration::ZERO));

        let Some(reply) = read(100, Duration::from_micros(700)) else { continue };
        let (tokens, reasoning_tokens) = (reply.usage.output, reply.usage.reasoning.unwrap_or(0));
        let facts = ReplyFacts { tokens, reasoning_tokens, max_tokens: 8, end: reply.end };
        let timing = reply.events.map(|events| time_tokens(&events, facts)).unwrap_or_default();
        assert!(timing.ttft.max(timing.tpot) <= Some(reply.end), "{timing:?} of a reply that took {:?}", reply.end);
    }
}

pub fn metrics(page: &[u8]) {
    let page = String::from_utf8_lossy(page);
    let kv_usage = Gauges::parse(&page).and_then(|gauges| gauges.kv_usage());
    assert!(kv_usage.is_none_or(|share| (0.0..=1.0).contains(&share)), "{kv_usage:?} of the cache is in use");
    let counters = Counters::parse(&page);
    assert!(counters.since(&counters).is_some(), "counters that stood still were taken for a restart");
}
