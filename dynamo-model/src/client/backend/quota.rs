//! A token bucket that limits retries, so that an outage does not multiply the request rate.
//!
//! The capacity and the costs are the SDK's. The refunds are larger, because a `Db` makes more
//! attempts with shorter delays: calls that succeed in the end must not drain the bucket.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

/// The tokens that are left for retries.
pub(crate) struct RetryQuota(AtomicU32);

impl RetryQuota {
    const CAPACITY: u32 = 500;
    /// The cost of a retry after a server error or a network fault.
    pub(crate) const TRANSIENT_COST: u32 = 14;
    /// The cost of a retry after throttling.
    pub(crate) const THROTTLING_COST: u32 = 5;
    /// Added for each completed call. With the SDK's 1, a burst of concurrent calls would drain the
    /// bucket at the failure rate of `Engine::chaos`.
    const COMPLETION_REWARD: u32 = 2;

    /// Takes `cost` tokens, unless fewer are left.
    pub(crate) fn try_acquire(&self, cost: u32) -> bool {
        self.0.try_update(Relaxed, Relaxed, |tokens| tokens.checked_sub(cost)).is_ok()
    }

    /// Refunds the `acquired` tokens of a call that DynamoDB has completed, and adds the reward.
    #[inline]
    pub(crate) fn record_completion(&self, acquired: u32) {
        // A full bucket is only read, so that threads do not contend for it.
        _ = self.0.try_update(Relaxed, Relaxed, |tokens| {
            let refilled = acquired.saturating_add(tokens + Self::COMPLETION_REWARD);
            (tokens < Self::CAPACITY).then_some(refilled.min(Self::CAPACITY))
        });
    }
}

impl Default for RetryQuota {
    fn default() -> Self {
        Self(AtomicU32::new(Self::CAPACITY))
    }
}
