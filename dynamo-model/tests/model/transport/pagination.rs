//! Pagination responses of other DynamoDB implementations.

use dynamo_model::prelude::*;
use dynamo_model::tables::Models;

use super::network::Fault::Respond;
use super::{Counter, create_network};

/// A backfill scans only a table that has something to maintain, such as an index.
#[derive(Model)]
#[model(global_index(by_label, hash_key = label))]
struct Tag {
    #[model(hash_key)]
    id: u32,
    label: String,
}

#[tokio::test]
async fn an_empty_last_evaluated_key_ends_a_read() -> dynamo_model::Result<()> {
    let last_page =
        Respond(200, r#"{"Items":[],"Count":0,"ScannedCount":0,"LastEvaluatedKey":{}}"#);
    let (network, _) = create_network().await;
    let db = &network.connect();
    db.create_table::<Tag>().await?;

    network.set_faults([last_page]);
    assert_eq!((Counter::query("g").all(db).await?, network.count_requests()), (vec![], 1));
    network.set_faults([last_page]);
    assert_eq!((Counter::scan().page(db, 5).await?.next, network.count_requests()), (None, 1));
    network.set_faults([last_page]);
    let models = Models::new().with::<Tag>();
    assert_eq!(models.backfill(db).next_page().await?.unwrap().next, None);
    Ok(())
}
