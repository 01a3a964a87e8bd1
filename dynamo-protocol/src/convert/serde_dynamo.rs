//! `serde_dynamo`'s items and attribute values.

use std::collections::HashMap;

use serde_dynamo::AttributeValue;

use crate::{InvalidValue, Item};

super::impl_conversions!(AttributeValue);
super::impl_by_value_conversions!(Item, serde_dynamo::Item);

impl From<&Item> for serde_dynamo::Item {
    fn from(item: &Item) -> Self {
        HashMap::<String, AttributeValue>::from(item).into()
    }
}

impl TryFrom<&serde_dynamo::Item> for Item {
    type Error = InvalidValue;

    fn try_from(item: &serde_dynamo::Item) -> Result<Self, InvalidValue> {
        Self::try_from(item.inner())
    }
}
