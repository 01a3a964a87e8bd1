//! The hash in cursors, transaction tokens and backfill records. These are stored, so it must not
//! change.

/// FNV-1a, which gives the same hash in every process and release.
pub(crate) fn compute_fingerprint<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> u64 {
    let bytes = pieces.into_iter().flat_map(|piece| piece.iter().chain(&[u8::MAX]));
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(*byte)).wrapping_mul(0x0100_0000_01b3)
    })
}
