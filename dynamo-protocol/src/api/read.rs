//! Operations that read a page of items.

use std::collections::BTreeMap;

use super::{Condition, ConditionalOperator, ConsumedCapacity, ReturnConsumedCapacity};
use crate::{Item, Names};

structures! {
    /// Reads a page of one partition of a table or index, in key order.
    struct Query {
        table_name: String,
        index_name: Option<String>,
        key_condition_expression: Option<String>,
        filter_expression: Option<String>,
        projection_expression: Option<String>,
        expression_attribute_names: Option<Names>,
        expression_attribute_values: Option<Item>,
        select: Option<Select>,
        limit: Option<i32>,
        consistent_read: Option<bool>,
        scan_index_forward: Option<bool>,
        exclusive_start_key: Option<Item>,
        return_consumed_capacity: Option<ReturnConsumedCapacity>,
        attributes_to_get: Option<Vec<String>>,
        key_conditions: Option<BTreeMap<String, Condition>>,
        query_filter: Option<BTreeMap<String, Condition>>,
        conditional_operator: Option<ConditionalOperator>,
    }

    /// Reads a page of a whole table or index, or of one segment of it.
    struct Scan {
        table_name: String,
        index_name: Option<String>,
        filter_expression: Option<String>,
        projection_expression: Option<String>,
        expression_attribute_names: Option<Names>,
        expression_attribute_values: Option<Item>,
        select: Option<Select>,
        limit: Option<i32>,
        consistent_read: Option<bool>,
        segment: Option<i32>,
        total_segments: Option<i32>,
        exclusive_start_key: Option<Item>,
        return_consumed_capacity: Option<ReturnConsumedCapacity>,
        attributes_to_get: Option<Vec<String>>,
        scan_filter: Option<BTreeMap<String, Condition>>,
        conditional_operator: Option<ConditionalOperator>,
    }

    /// The response to [`Query`]: one page.
    #[serde(default)]
    struct QueryOutput {
        /// `None` when the request asked only for a count.
        items: Option<Vec<Item>>,
        count: i32,
        scanned_count: i32,
        /// Where the next page starts. Only its absence ends the paging, and `{}` is read as
        /// absent.
        #[serde(deserialize_with = "deserialize_key")]
        last_evaluated_key: Option<Item>,
        consumed_capacity: Option<ConsumedCapacity>,
    }
}

/// The response to [`Scan`], which has the members of the response to [`Query`].
pub type ScanOutput = QueryOutput;

/// The API reference says that an empty `LastEvaluatedKey` marks the last page.
#[cfg(feature = "serde")]
fn deserialize_key<'de, D: serde::Deserializer<'de>>(json: D) -> Result<Option<Item>, D::Error> {
    let key: Option<Item> = serde::Deserialize::deserialize(json)?;
    Ok(key.filter(|key| !key.is_empty()))
}

enumerations! {
    /// What a page holds of each item.
    enum Select {
        SpecificAttributes = "SPECIFIC_ATTRIBUTES",
        Count = "COUNT",
        #[default]
        AllAttributes = "ALL_ATTRIBUTES",
        AllProjectedAttributes = "ALL_PROJECTED_ATTRIBUTES",
    }
}
