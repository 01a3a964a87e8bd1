//! The keys that encrypt and authenticate cursors.
//!
//! A message is a random 192-bit nonce, then the XChaCha20-Poly1305 ciphertext and tag. A nonce of
//! that size needs no coordination between the processes that share a key.

use std::sync::{Arc, OnceLock};

use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};

use crate::error::{Error, ErrorKind, Result};

/// Keeps a message that the application encrypted under the same key from passing for a cursor.
const ASSOCIATED_DATA: &[u8] = b"dynamo-model cursor";
const NONCE_BYTES: usize = 24;

type SecretKey = [u8; 32];

/// This type has no `Debug`, so that no key can reach a log.
#[derive(Clone, Default)]
pub(crate) struct CursorKeys {
    pub(super) current: Option<SecretKey>,
    /// These only decrypt.
    pub(super) previous: Vec<SecretKey>,
    /// Used if there is no `current` key. It is generated on first use, and shared by clones.
    ephemeral: Arc<OnceLock<SecretKey>>,
}

impl CursorKeys {
    /// Whether the application has set a key, so that every cursor must be encrypted.
    pub(crate) fn is_configured(&self) -> bool {
        self.current.is_some()
    }

    pub(crate) fn encrypt(&self, plaintext: &[u8]) -> Result<Vec<u8>> {
        let key = match self.get_encryption_key() {
            Some(key) => key,
            None => generate_random_bytes().map(|key| self.ephemeral.get_or_init(|| key))?,
        };
        let nonce = XNonce::from(generate_random_bytes::<NONCE_BYTES>()?);
        let payload = Payload { msg: plaintext, aad: ASSOCIATED_DATA };
        let ciphertext = (XChaCha20Poly1305::new(key.into()).encrypt(&nonce, payload))
            .expect("a cursor is far below the cipher's limit of 256 GiB");
        Ok([&nonce[..], &ciphertext].concat())
    }

    /// The plaintext of `message`, or `None` if no key authenticates it.
    pub(crate) fn decrypt(&self, message: &[u8]) -> Option<Vec<u8>> {
        let (nonce, ciphertext) = message.split_first_chunk::<NONCE_BYTES>()?;
        self.get_encryption_key().into_iter().chain(&self.previous).find_map(|key| {
            let payload = Payload { msg: ciphertext, aad: ASSOCIATED_DATA };
            XChaCha20Poly1305::new(key.into()).decrypt(nonce.into(), payload).ok()
        })
    }

    fn get_encryption_key(&self) -> Option<&SecretKey> {
        self.current.as_ref().or(self.ephemeral.get())
    }
}

fn generate_random_bytes<const LENGTH: usize>() -> Result<[u8; LENGTH]> {
    let mut bytes = [0; LENGTH];
    getrandom::fill(&mut bytes).map_err(|error| {
        let reason =
            format!("cannot encrypt the cursor: the system's random source failed: {error}");
        Error::new(ErrorKind::Unavailable, reason)
    })?;
    Ok(bytes)
}
