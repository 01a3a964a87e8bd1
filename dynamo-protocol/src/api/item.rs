//! Operations on one item.

use std::collections::BTreeMap;

use super::{
    AttributeValueUpdate, ConditionalOperator, ConsumedCapacity, ExpectedAttributeValue,
    ItemCollectionMetrics, ReturnConsumedCapacity, ReturnItemCollectionMetrics,
};
use crate::{Item, Names};

structures! {
    /// Reads the item that has a key.
    struct GetItem {
        table_name: String,
        key: Item,
        consistent_read: Option<bool>,
        projection_expression: Option<String>,
        expression_attribute_names: Option<Names>,
        return_consumed_capacity: Option<ReturnConsumedCapacity>,
        attributes_to_get: Option<Vec<String>>,
    }

    /// The response to [`GetItem`].
    struct GetItemOutput {
        item: Option<Item>,
        consumed_capacity: Option<ConsumedCapacity>,
    }

    /// Creates an item, or replaces the one that has its key.
    struct PutItem {
        table_name: String,
        item: Item,
        condition_expression: Option<String>,
        expression_attribute_names: Option<Names>,
        expression_attribute_values: Option<Item>,
        return_values: Option<ReturnValue>,
        return_values_on_condition_check_failure: Option<ReturnValuesOnConditionCheckFailure>,
        return_consumed_capacity: Option<ReturnConsumedCapacity>,
        return_item_collection_metrics: Option<ReturnItemCollectionMetrics>,
        expected: Option<BTreeMap<String, ExpectedAttributeValue>>,
        conditional_operator: Option<ConditionalOperator>,
    }

    /// The response to [`PutItem`].
    struct PutItemOutput {
        attributes: Option<Item>,
        consumed_capacity: Option<ConsumedCapacity>,
        item_collection_metrics: Option<ItemCollectionMetrics>,
    }

    /// Changes some attributes of an item, creating the item if need be.
    struct UpdateItem {
        table_name: String,
        key: Item,
        update_expression: Option<String>,
        condition_expression: Option<String>,
        expression_attribute_names: Option<Names>,
        expression_attribute_values: Option<Item>,
        return_values: Option<ReturnValue>,
        return_values_on_condition_check_failure: Option<ReturnValuesOnConditionCheckFailure>,
        return_consumed_capacity: Option<ReturnConsumedCapacity>,
        return_item_collection_metrics: Option<ReturnItemCollectionMetrics>,
        attribute_updates: Option<BTreeMap<String, AttributeValueUpdate>>,
        expected: Option<BTreeMap<String, ExpectedAttributeValue>>,
        conditional_operator: Option<ConditionalOperator>,
    }

    /// The response to [`UpdateItem`].
    struct UpdateItemOutput {
        attributes: Option<Item>,
        consumed_capacity: Option<ConsumedCapacity>,
        item_collection_metrics: Option<ItemCollectionMetrics>,
    }

    /// Deletes the item that has a key, if there is one.
    struct DeleteItem {
        table_name: String,
        key: Item,
        condition_expression: Option<String>,
        expression_attribute_names: Option<Names>,
        expression_attribute_values: Option<Item>,
        return_values: Option<ReturnValue>,
        return_values_on_condition_check_failure: Option<ReturnValuesOnConditionCheckFailure>,
        return_consumed_capacity: Option<ReturnConsumedCapacity>,
        return_item_collection_metrics: Option<ReturnItemCollectionMetrics>,
        expected: Option<BTreeMap<String, ExpectedAttributeValue>>,
        conditional_operator: Option<ConditionalOperator>,
    }

    /// The response to [`DeleteItem`].
    struct DeleteItemOutput {
        attributes: Option<Item>,
        consumed_capacity: Option<ConsumedCapacity>,
        item_collection_metrics: Option<ItemCollectionMetrics>,
    }
}

enumerations! {
    /// Which attributes a write returns.
    enum ReturnValue {
        AllNew = "ALL_NEW",
        UpdatedOld = "UPDATED_OLD",
        AllOld = "ALL_OLD",
        #[default]
        None = "NONE",
        UpdatedNew = "UPDATED_NEW",
    }

    /// Whether a failed condition returns the item that it found.
    enum ReturnValuesOnConditionCheckFailure {
        AllOld = "ALL_OLD",
        #[default]
        None = "NONE",
    }
}
