//! Operations on many items, each of which is processed or left unprocessed independently.

use std::collections::BTreeMap;

use super::{
    ConsumedCapacity, ItemCollectionMetrics, ReturnConsumedCapacity, ReturnItemCollectionMetrics,
};
use crate::{Item, Names};

structures! {
    /// Reads up to 100 items by key.
    struct BatchGetItem {
        request_items: BTreeMap<String, KeysAndAttributes>,
        return_consumed_capacity: Option<ReturnConsumedCapacity>,
    }

    /// What a [`BatchGetItem`] reads from one table.
    struct KeysAndAttributes {
        keys: Vec<Item>,
        consistent_read: Option<bool>,
        projection_expression: Option<String>,
        expression_attribute_names: Option<Names>,
        attributes_to_get: Option<Vec<String>>,
    }

    /// The response to [`BatchGetItem`]. Items come in no particular order.
    #[serde(default)]
    struct BatchGetItemOutput {
        responses: BTreeMap<String, Vec<Item>>,
        unprocessed_keys: BTreeMap<String, KeysAndAttributes>,
        consumed_capacity: Option<Vec<ConsumedCapacity>>,
    }

    /// Puts or deletes up to 25 items.
    struct BatchWriteItem {
        request_items: BTreeMap<String, Vec<WriteRequest>>,
        return_consumed_capacity: Option<ReturnConsumedCapacity>,
        return_item_collection_metrics: Option<ReturnItemCollectionMetrics>,
    }

    /// One write of a [`BatchWriteItem`]. Exactly one member is set.
    struct WriteRequest {
        put_request: Option<PutRequest>,
        delete_request: Option<DeleteRequest>,
    }

    /// The put of a [`WriteRequest`].
    struct PutRequest {
        item: Item,
    }

    /// The delete of a [`WriteRequest`].
    struct DeleteRequest {
        key: Item,
    }

    /// The response to [`BatchWriteItem`].
    #[serde(default)]
    struct BatchWriteItemOutput {
        unprocessed_items: BTreeMap<String, Vec<WriteRequest>>,
        consumed_capacity: Option<Vec<ConsumedCapacity>>,
        item_collection_metrics: Option<BTreeMap<String, Vec<ItemCollectionMetrics>>>,
    }
}

impl WriteRequest {
    /// A request to put `item`.
    pub fn put(item: Item) -> Self {
        Self { put_request: Some(PutRequest { item }), delete_request: None }
    }

    /// A request to delete the item that has `key`.
    pub fn delete(key: Item) -> Self {
        Self { put_request: None, delete_request: Some(DeleteRequest { key }) }
    }
}
