//! An in-memory disk on which a test can inject errors, block syncs and simulate power loss.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, RwLock};

use redb::{BackendError, StorageBackend};

#[derive(Debug, Default)]
pub struct Disk {
    state: Mutex<State>,
    /// A sync waits while a test holds this.
    pub stall: RwLock<()>,
}

#[derive(Debug, Default)]
pub struct State {
    bytes: Vec<u8>,
    /// The contents at the last sync, which survive a power loss.
    synced: Vec<u8>,
    /// The writes since the last sync.
    unsynced: Vec<(usize, Vec<u8>)>,
    pub changes: usize,
    pub syncs: usize,
    /// The numbers of the changes that fail.
    failing: std::ops::Range<usize>,
}

impl Disk {
    pub fn from_bytes(bytes: Vec<u8>) -> Arc<Self> {
        let state = State { synced: bytes.clone(), bytes, ..State::default() };
        Arc::new(Self { state: Mutex::new(state), ..Self::default() })
    }

    pub fn lock_state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Lets `after` changes succeed, then fails `count`.
    pub fn inject_failures(&self, after: usize, count: usize) {
        let mut state = self.lock_state();
        state.failing = state.changes + after..(state.changes + after).saturating_add(count);
    }

    fn begin_change(&self) -> Result<MutexGuard<'_, State>, BackendError> {
        let mut state = self.lock_state();
        state.changes += 1;
        match state.failing.contains(&(state.changes - 1)) {
            true => Err(io::Error::from(io::ErrorKind::StorageFull).into()),
            false => Ok(state),
        }
    }

    /// The disk after a power cut, which keeps the unsynced writes that `keep` picks.
    pub fn after_power_cut(&self, mut keep: impl FnMut() -> bool) -> Arc<Self> {
        let state = self.lock_state();
        let mut bytes = state.synced.clone();
        bytes.resize(bytes.len().max(state.bytes.len()), 0);
        state
            .unsynced
            .iter()
            .filter(|_| keep())
            .for_each(|(start, data)| write_at(&mut bytes, *start, data));
        Self::from_bytes(bytes)
    }
}

fn write_at(bytes: &mut Vec<u8>, start: usize, data: &[u8]) {
    bytes.resize(bytes.len().max(start + data.len()), 0);
    bytes[start..start + data.len()].copy_from_slice(data);
}

impl StorageBackend for Disk {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.lock_state().bytes.len() as u64)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let state = self.lock_state();
        let bytes = state.bytes.get(offset as usize..offset as usize + out.len());
        out.copy_from_slice(bytes.ok_or(io::Error::from(io::ErrorKind::UnexpectedEof))?);
        Ok(())
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        let mut state = self.begin_change()?;
        let mut bytes = vec![0; len as usize];
        let kept = bytes.len().min(state.bytes.len());
        bytes[..kept].copy_from_slice(&state.bytes[..kept]);
        state.bytes = bytes;
        Ok(())
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        self.lock_state().syncs += 1;
        drop(self.stall.read());
        let mut state = self.begin_change()?;
        (state.synced, state.unsynced) = (state.bytes.clone(), Vec::new());
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        let mut state = self.begin_change()?;
        write_at(&mut state.bytes, offset as usize, data);
        state.unsynced.push((offset as usize, data.to_vec()));
        Ok(())
    }
}
