//! The builder of a batch of puts and deletes.

use std::fmt;
use std::marker::PhantomData;

use futures_util::stream::{self, Stream, StreamExt, TryStreamExt};

use crate::api::condition::Condition;
use crate::api::key::IntoKey;
use crate::api::model::{Fields, Model};
use crate::api::read::get::Reads;
use crate::client::db::Db;
use crate::client::retry::Delivery;
use crate::error::Result;
use crate::exec::batch::CONCURRENCY;
use crate::exec::batch::read::fetch_groups;
use crate::exec::batch::write::{BatchWrite, BatchWriter};

/// A model that can be put without a condition.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has a version or a unique field, so it cannot be put in a batch",
    label = "DynamoDB's batches take no conditions",
    note = "write each item with `put`, or up to 100 in a `Transaction`"
)]
pub trait Batchable {}

impl BatchWrite {
    /// Stores `item`, replacing any that has its key.
    pub fn put<M: Model + Batchable>(item: &M) -> Self {
        Self(item.put().into())
    }

    /// Deletes the item of `M` with this key.
    pub fn delete<M: Model>(key: impl IntoKey<M>) -> Self {
        Self(M::delete(key).into())
    }
}

/// Any number of puts and deletes, across tables. It is not a transaction: each lands on its own.
///
/// ```
/// # use dynamo_model::prelude::*;
/// # use dynamo_model::{Batch, BatchWrite};
/// # #[derive(Model)]
/// # struct User { #[model(hash_key)] id: String }
/// # #[derive(Model)]
/// # struct Invite { #[model(hash_key)] code: u32 }
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> dynamo_model::Result<()> {
/// # let db = &Db::memory();
/// # db.create_table::<User>().await?;
/// # db.create_table::<Invite>().await?;
/// let user = User { id: "ada".into() };
/// Batch::new([BatchWrite::put(&user), BatchWrite::delete::<Invite>(7)]).run(db).await?;
///
/// let (user, invite) = Batch::read((User::get("ada"), Invite::get(7)), db).await?;
/// assert!(user.is_some() && invite.is_none());
/// # Ok(()) }
/// ```
#[must_use = "a batch does nothing until it is run"]
pub struct Batch<'a, M = ()>(BatchWriter<'a>, PhantomData<fn() -> M>);

impl<'a> Batch<'a> {
    /// A batch of these writes. Of several with one key, the last wins.
    pub fn new(writes: impl IntoIterator<Item = BatchWrite, IntoIter: Send + 'a>) -> Self {
        Self::from_stream(stream::iter(writes))
    }

    /// Like [`new`](Self::new), with writes from a stream.
    pub fn from_stream(writes: impl Stream<Item = BatchWrite> + Send + 'a) -> Self {
        Self::from_writes(writes)
    }

    /// Reads any number of items, of any models, in batches.
    ///
    /// # Errors
    /// If a request fails, or an item does not fit its model.
    pub async fn read<R: Reads>(reads: R, db: &Db) -> Result<R::Output> {
        let mut lookups = Vec::new();
        reads.collect_lookups(&mut lookups);
        let lookups = stream::iter(lookups.into_iter().cloned().collect::<Vec<_>>()).boxed();
        let items = fetch_groups(lookups, db, CONCURRENCY).try_concat().await?;
        reads.decode(&mut items.into_iter())
    }
}

impl<'a, M> Batch<'a, M> {
    pub(crate) fn from_writes(writes: impl Stream<Item = BatchWrite> + Send + 'a) -> Self {
        Self(BatchWriter::new(writes), PhantomData)
    }

    /// Sends up to this many groups of 25 writes concurrently. The default is four.
    pub fn concurrency(mut self, groups: usize) -> Self {
        self.0.concurrency = groups.max(1);
        self
    }

    /// Calls `callback` with the number of writes done so far, whenever that grows.
    pub fn on_progress(mut self, callback: impl FnMut(usize) + Send + 'a) -> Self {
        self.0.on_progress = Some(Box::new(callback));
        self
    }

    /// Sends each write as a one-action transaction, which is retried to a definite result after a
    /// timeout, a broken connection or a server error. This costs twice the write units, and a
    /// request for each write.
    pub fn exactly_once(mut self) -> Self {
        self.0.delivery = Some(Delivery::ExactlyOnce);
        self
    }

    /// Resends writes after a timeout, a broken connection or a server error, as the SDK would. The
    /// second copy can overwrite or delete what another writer stored in between.
    pub fn at_least_once(mut self) -> Self {
        self.0.delivery = Some(Delivery::AtLeastOnce);
        self
    }

    #[doc(hidden)]
    pub fn when(self, _: impl FnOnce(Fields<M>) -> Condition<M>) -> Self
    where
        M: Model + Conditional,
    {
        self
    }

    /// Runs the writes. If one of the first 10,000 is invalid, none is sent.
    ///
    /// After a timeout, a broken connection or a server error, it stores an item whose key is free
    /// and accepts an equal item, but never overwrites or deletes a different one.
    ///
    /// # Errors
    /// If a write is invalid or a request fails, or once all writes have been sent, with
    /// [`OutcomeUnknown`](crate::ErrorKind::OutcomeUnknown) if it met such a different item.
    /// [`Error::unfinished`](crate::Error::unfinished) says what was not done.
    pub async fn run(self, db: &Db) -> Result<()> {
        self.0.run(db).await
    }
}

/// Nothing implements this: it explains why a batch has no `when`.
#[diagnostic::on_unimplemented(
    message = "DynamoDB's batch writes take no conditions",
    label = "a batch has no `when`",
    note = "write each item with `put().when(..)`, or up to 100 in a `Transaction`"
)]
pub trait Conditional: crate::attribute::sealed::Never {}

impl<M> fmt::Debug for Batch<'_, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batch").field("concurrency", &self.0.concurrency).finish_non_exhaustive()
    }
}
