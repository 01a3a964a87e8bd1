//! TransactGetItems and TransactWriteItems.

use dynamo_protocol::api::{
    ItemResponse, ReturnValuesOnConditionCheckFailure as OnFailure, TransactGetItem,
    TransactGetItems, TransactGetItemsOutput, TransactWriteItem, TransactWriteItems,
    TransactWriteItemsOutput,
};
use dynamo_protocol::{Error, Item, limits};

use crate::capacity::ResponseMetrics;
use crate::exec::{Context, ItemRead, ItemWrite, WriteAction};
use crate::expression::Expressions;
use crate::validation::{self, Constraints};

pub(super) fn transact_get_items(
    context: &Context<'_>,
    request: &TransactGetItems,
) -> Result<TransactGetItemsOutput, Error> {
    Constraints::default()
        .check_len("transactItems", request.transact_items.len(), 1..=limits::TRANSACTION_ITEMS)
        .check_capacity(&request.return_consumed_capacity)
        .finish()?;
    let lookups = request.transact_items.iter().map(|TransactGetItem { get }| {
        let expressions = Expressions::parse(get)?;
        Ok(ItemRead { table: &get.table_name, key: &get.key, expressions, consistent: true })
    });
    let lookups = lookups.collect::<Result<Vec<_>, Error>>()?;
    let mut metrics = ResponseMetrics::new(&request.return_consumed_capacity, &None);
    let found = context.get_items_atomically(&lookups, &mut metrics)?;
    // Unlike GetItem, a transaction leaves out an item of which the projection keeps nothing.
    let response = |item: Option<Item>| ItemResponse { item: item.filter(|item| !item.is_empty()) };
    Ok(TransactGetItemsOutput {
        responses: found.into_iter().map(response).collect(),
        consumed_capacity: metrics.take_capacities(),
    })
}

pub(super) fn transact_write_items(
    context: &Context<'_>,
    request: &TransactWriteItems,
) -> Result<TransactWriteItemsOutput, Error> {
    Constraints::default()
        .check_len("transactItems", request.transact_items.len(), 1..=limits::TRANSACTION_ITEMS)
        .check_capacity(&request.return_consumed_capacity)
        .check_metrics(&request.return_item_collection_metrics)
        .finish()?;
    let (mut writes, mut payload) = (Vec::with_capacity(request.transact_items.len()), 0);
    for (index, item) in request.transact_items.iter().enumerate() {
        let (write, values) = lower_action(index + 1, item)?;
        payload += write.action.item_or_key().size() + values.map_or(0, Item::size);
        writes.push(write);
    }
    validation::check_transaction_payload(payload)?;
    let token = context.create_token(request.client_request_token.as_deref(), request);
    let mut metrics = ResponseMetrics::new(
        &request.return_consumed_capacity,
        &request.return_item_collection_metrics,
    );
    context.write_transaction(&writes, token, &mut metrics)?;
    Ok(TransactWriteItemsOutput {
        consumed_capacity: metrics.take_capacities(),
        item_collection_metrics: metrics.take_collections(),
    })
}

/// Converts the action with the one-based `number` to a write, and returns its expression values.
fn lower_action(
    number: usize,
    item: &TransactWriteItem,
) -> Result<(ItemWrite<'_>, Option<&Item>), Error> {
    macro_rules! lower {
        ($part:ident, $name:literal, $action:expr) => {{
            let on_failure = &$part.return_values_on_condition_check_failure;
            let member = concat!($name, ".returnValuesOnConditionCheckFailure");
            let path = format_args!("transactItems.{number}.member.{member}");
            Constraints::default().check_enum(path, on_failure.as_ref()).finish()?;
            let write = ItemWrite {
                table: &$part.table_name,
                action: $action,
                expressions: Expressions::parse($part)?,
                return_old_on_failure: matches!(on_failure, Some(OnFailure::AllOld)),
            };
            Ok((write, $part.expression_attribute_values.as_ref()))
        }};
    }
    match (&item.condition_check, &item.put, &item.update, &item.delete) {
        (Some(check), None, None, None) => {
            lower!(check, "conditionCheck", WriteAction::Check(&check.key))
        }
        (None, Some(put), None, None) => lower!(put, "put", WriteAction::Put(&put.item)),
        (None, None, Some(update), None) => {
            lower!(update, "update", WriteAction::Update(&update.key))
        }
        (None, None, None, Some(delete)) => {
            lower!(delete, "delete", WriteAction::Delete(&delete.key))
        }
        _ => Err(Error::validation(
            "TransactItems can only contain one of Check, Put, Update or Delete",
        )),
    }
}
