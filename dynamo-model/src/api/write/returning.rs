//! Marker types for the result of a write, which the `return_*` methods of its builder select.

use dynamo_protocol::Item;

use crate::api::model::Model;
use crate::api::record::decode_item;
use crate::attribute::Attribute;
use crate::error::mismatch::Mismatch;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::write::ReturnValues;

/// What a write of an `M` returns.
pub trait Returning<M> {
    /// The result of `run`.
    type Output;
    #[doc(hidden)]
    const RETURN_VALUES: ReturnValues;
    #[doc(hidden)]
    fn output(item: Option<Item>) -> Result<Self::Output>;
}

fn require_item(item: Option<Item>) -> Result<Item> {
    let reason = "the write succeeded, but the response has no item; read it with `get`";
    item.ok_or_else(|| Error::new(ErrorKind::Decode, reason))
}

macro_rules! returning {
    ($($(#[$doc:meta])* $marker:ident -> $output:ty, $returns:ident, |$item:pat_param| $body:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Debug)]
        pub enum $marker {}

        impl<M: Model> Returning<M> for $marker {
            type Output = $output;
            const RETURN_VALUES: ReturnValues = ReturnValues::$returns;

            fn output($item: Option<Item>) -> Result<$output> {
                $body
            }
        }
    )*};
}

returning! {
    /// Returns `()`.
    Nothing -> (), Nothing, |_| Ok(());
    /// Returns the item as it is now.
    NewItem -> M, New, |item| decode_item(0, &require_item(item)?);
    /// Returns the item as it was.
    OldItem -> M, Old, |item| decode_item(0, &require_item(item)?);
    /// Returns the item as it was, if there was one.
    OldItemIfAny -> Option<M>, Old, |item| item.map(|item| decode_item(0, &item)).transpose();
    /// Returns the version that was written, or `()` if the model has none.
    NewVersion -> M::Version, New, |item| {
        let item = require_item(item)?;
        let version = M::SCHEMA.version.and_then(|version| item.get(version.name));
        M::Version::decode(version.unwrap_or(dynamo_protocol::ValueRef::NULL))
            .map_err(|mismatch: Mismatch| Error::from_mismatch(M::SCHEMA, &item, &mismatch))
    };
}
