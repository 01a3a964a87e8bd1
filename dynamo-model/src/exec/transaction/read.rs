//! Reads items from one snapshot, with `TransactGetItems`.

use dynamo_protocol::{Item, api};

use super::write::check_action_count;
use crate::client::db::Db;
use crate::client::retry::Idempotency;
use crate::error::Result;
use crate::exec::read::lookup::Lookup;

/// The item for each of `lookups`, in order.
pub(crate) async fn read_transaction(db: &Db, lookups: &[&Lookup]) -> Result<Vec<Option<Item>>> {
    // DynamoDB rejects a duplicate key, so a repeated key is read once, and whole.
    let mut gets: Vec<api::Get> = Vec::new();
    let mut indexes = Vec::with_capacity(lookups.len());
    for lookup in lookups {
        let (table_name, key) =
            (db.resolve_table_name(lookup.schema.table), lookup.get_checked_key(db)?);
        let index = gets.iter().position(|get| get.key == key && get.table_name == table_name);
        let (projection_expression, expression_attribute_names) =
            if index.is_none() { lookup.render_projection() } else { (None, None) };
        let get = api::Get { table_name, key, projection_expression, expression_attribute_names };
        indexes.push(index.unwrap_or(gets.len()));
        match index {
            Some(index) => gets[index] = get,
            None => gets.push(get),
        }
        check_action_count(gets.len())?;
    }
    let request = api::TransactGetItems {
        transact_items: gets.into_iter().map(|get| api::TransactGetItem { get }).collect(),
        ..Default::default()
    };
    let responses = match indexes.is_empty() {
        true => Vec::new(),
        false => db.send(&request, Idempotency::ReadOnly).await?.responses,
    };
    let item = |index: usize| responses.get(index).and_then(|response| response.item.clone());
    let pairs = lookups.iter().zip(indexes);
    pairs.map(|(lookup, index)| lookup.filter_visible(db, item(index))).collect()
}
