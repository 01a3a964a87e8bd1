//! Uses the input as a cursor's text, and as the key inside a plain and an encrypted cursor.
//!
//! The target writes the read's fingerprint and encrypts with the `Db`'s key, so that every
//! mutation reaches the key decoder. A cursor is either invalid or resumes its own read, with the
//! same result in both forms. A `Db` with a key accepts no cursor that was not encrypted under it.

#![no_main]

use std::sync::LazyLock;

use base64_simd::URL_SAFE_NO_PAD;
use chacha20poly1305::XChaCha20Poly1305;
use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use dynamo_model::prelude::*;
use dynamo_model::{ErrorKind, Result};
use tokio::runtime::{Builder, Runtime};

const SECRET_KEY: [u8; 32] = [7; 32];
/// The length of the read's fingerprint and the part number, which precede the key in a cursor.
const HEADER_BYTES: usize = 12;

#[derive(Model, Debug, PartialEq)]
#[model(table = "things", global_index(by_tag, hash_key = tag))]
struct Thing {
    #[model(hash_key)]
    p: String,
    #[model(range_key)]
    s: u8,
    tag: Vec<u8>,
}

#[derive(Clone, Copy, Debug)]
enum Read {
    Query,
    DescendingRange,
    IndexQuery,
    Scan,
}

struct Fixture {
    db: Db,
    /// Each read, with the header of its cursors and all of its items.
    reads: Vec<(Read, Vec<u8>, Vec<Thing>)>,
}

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_time().build().unwrap());
static FIXTURE: LazyLock<Fixture> = LazyLock::new(|| RUNTIME.block_on(create_fixture()).unwrap());

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Fixture { db, reads } = &*FIXTURE;
    let keyed_db = db.clone().with_cursor_key(SECRET_KEY);
    if let Ok(cursor) = String::from_utf8_lossy(input).parse::<Cursor>() {
        assert_eq!(cursor.to_string().parse::<Cursor>().unwrap(), cursor);
        assert_eq!(resume_read(&keyed_db, Read::Scan, &cursor.to_string()), None);
    }
    for (read, header, all_items) in reads {
        let plain = URL_SAFE_NO_PAD.encode_to_string([header, input].concat());
        let items = resume_read(db, *read, &plain);
        assert!(
            items.as_ref().is_none_or(|items| all_items.ends_with(items)),
            "{read:?} {items:?}"
        );
        assert_eq!(resume_read(&keyed_db, *read, &encrypt_cursor(&plain, SECRET_KEY)), items);
        if items.is_some() {
            assert_eq!(resume_read(&keyed_db, *read, &plain), None);
            assert_eq!(resume_read(&keyed_db, *read, &encrypt_cursor(&plain, [8; 32])), None);
        }
    }
});

async fn create_fixture() -> Result<Fixture> {
    let db = Db::memory();
    db.create_table::<Thing>().await?;
    for p in ["a", "b"] {
        for s in 1..=4 {
            Thing { p: p.into(), s, tag: vec![s % 2] }.put().run(&db).await?;
        }
    }
    let mut reads = Vec::new();
    for read in [Read::Query, Read::DescendingRange, Read::IndexQuery, Read::Scan] {
        let cursor = read_page(&db, read, None, 1).await?.next.unwrap().to_string();
        let header = URL_SAFE_NO_PAD.decode_to_vec(cursor).unwrap()[..HEADER_BYTES].to_vec();
        reads.push((read, header, read_page(&db, read, None, 100).await?.items));
    }
    Ok(Fixture { db, reads })
}

async fn read_page(db: &Db, read: Read, after: Option<Cursor>, size: usize) -> Result<Page<Thing>> {
    match read {
        Read::Query => Thing::query("a").after(after).page(db, size).await,
        Read::DescendingRange => {
            let query = Thing::query("a").range(|key| key.between(2, 3)).descending();
            query.after(after).page(db, size).await
        }
        Read::IndexQuery => Thing::by_tag().query(vec![1]).after(after).page(db, size).await,
        Read::Scan => Thing::scan().after(after).page(db, size).await,
    }
}

/// Returns the items after the cursor `text`, or `None` if it is invalid. Any other error is a
/// failure.
fn resume_read(db: &Db, read: Read, text: &str) -> Option<Vec<Thing>> {
    let page = text.parse().and_then(|at| RUNTIME.block_on(read_page(db, read, Some(at), 100)));
    page.inspect_err(|error| assert_eq!(error.kind(), ErrorKind::InvalidCursor, "{read:?} {error}"))
        .ok()
        .map(|page| page.items)
}

/// Writes the encrypted form independently of the library. Applications store it, so it is stable.
fn encrypt_cursor(text: &str, secret_key: [u8; 32]) -> String {
    let nonce = [0; 24];
    let payload = Payload { msg: text.as_bytes(), aad: b"dynamo-model cursor" };
    let ciphertext = XChaCha20Poly1305::new(&secret_key.into()).encrypt(&nonce.into(), payload);
    let message = [&nonce[..], &ciphertext.unwrap()].concat();
    format!("enc1{}", URL_SAFE_NO_PAD.encode_to_string(message))
}
