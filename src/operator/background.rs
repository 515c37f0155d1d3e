//! Computations that are too long for a pass. They run one at a time, and a later pass finds the result.

use std::{
    collections::BTreeMap,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
    thread,
};

use super::metrics::Source;

/// A resource, and which of its computations is meant.
type Key = (Source, String);
type Slot<T> = Arc<OnceLock<Result<T, String>>>;

#[derive(Debug)]
pub enum Work<T> {
    NotBegun,
    Running,
    Done(Result<T, String>),
}

/// The latest computation of each resource. A restart loses them, so each must be repeatable.
pub struct Background<T> {
    slots: Mutex<BTreeMap<Source, (String, Slot<T>)>>,
    turn: Arc<Mutex<()>>,
}

impl<T> Default for Background<T> {
    fn default() -> Self {
        Self { slots: Mutex::default(), turn: Arc::default() }
    }
}

impl<T: Clone + Send + Sync + 'static> Background<T> {
    pub fn get(&self, (source, name): &Key) -> Work<T> {
        match lock(&self.slots).get(source).filter(|(latest, _)| latest == name) {
            Some((_, slot)) => slot.get().cloned().map_or(Work::Running, Work::Done),
            None => Work::NotBegun,
        }
    }

    pub fn begin(
        &self,
        (source, name): Key,
        work: impl FnOnce() -> anyhow::Result<T> + Send + 'static,
    ) -> std::io::Result<()> {
        let slot = Slot::default();
        let (wanted, turn) = (Arc::downgrade(&slot), Arc::clone(&self.turn));
        // Not one of tokio's threads, for which the operator would wait when it stops.
        thread::Builder::new().spawn(move || {
            let _turn = lock(&turn);
            let Some(slot) = wanted.upgrade() else { return };
            let result = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(anyhow::anyhow!("it panicked")));
            slot.get_or_init(|| result.map_err(|error| format!("{error:#}")));
        })?;
        lock(&self.slots).insert(source, (name, slot));
        Ok(())
    }

    pub fn retain(&self, keep: impl Fn(&Source) -> bool) {
        lock(&self.slots).retain(|source, _| keep(source));
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn work_holds_up_no_caller_and_its_result_or_its_panic_is_found_only_under_its_own_key() {
        let key = |name: &str| (Source { kind: "Kind".into(), namespace: "a".into(), name: "b".into() }, name.into());
        let (background, (send, receive)) = (Background::default(), mpsc::channel());
        let result = |name| loop {
            match background.get(&key(name)) {
                Work::Done(result) => break result,
                _ => thread::yield_now(),
            }
        };
        background.begin(key("first"), || panic!("a bug")).unwrap();
        assert_eq!(result("first"), Err("it panicked".into()));
        assert!(matches!(background.get(&key("second")), Work::NotBegun));

        background.begin(key("second"), move || Ok(receive.recv()?)).unwrap();
        assert!(matches!(background.get(&key("second")), Work::Running));
        send.send(7).unwrap();
        assert_eq!(result("second"), Ok(7));
        background.retain(|_| false);
        assert!(matches!(background.get(&key("second")), Work::NotBegun));
    }
}
