#[path = "../../shop/models.rs"]
#[expect(dead_code, reason = "the collections are tested through the program")]
mod models;

use dynamo_model::Item;
use dynamo_model::engine::Engine;
use dynamo_model::engine::transfer::Import;
use dynamo_model::prelude::*;
use dynamo_model::protocol::api;

use self::models::*;
use crate::support::{
    Backend, assert_contains_all, example_command, expect_failure, expect_success,
    on_both_backends, sample_path,
};

#[test]
fn only_one_checkout_gets_the_last_teapot() {
    let expected_output = "
Order 1001 has 3 parts
  invoice 1001 for 46
  2 of product mug at 8
  1 of product teapot at 30

Order 1002 has 0 parts

Left in stock:
  8 of product mug
  0 of product teapot
";
    let report = expect_success(&mut example_command("shop"));
    assert_contains_all(
        &report,
        &["Order 1001 is placed.", "Order 1002 is not:", "`Stock`", expected_output],
    );
}

#[test]
fn a_wrong_file_format_error_has_the_path() {
    assert_contains_all(
        &expect_failure(example_command("shop").arg("Cargo.toml")),
        &["Cargo.toml", "Workbench"],
    );
}

#[test]
#[ignore = "needs the sample data"]
fn runs_on_the_sample_data() {
    let lookups = "
Order 12345 has 10 parts
  invoice 55443 for 400
  2 of product 12345 at 100
  5 of product 99887 at 40
  payment 33224 of 300 by MasterCard
  payment 33442 of 100 by GiftCard
  shipment 88899 from warehouse 12376 to Goteborg
  shipment 98765 from warehouse 12345 to Goteborg
  3 of product 99887 in shipment 98765
  2 of product 99887 in shipment 88899
  2 of product 12345 in shipment 98765

GSI1, invoice 55443 and its payments:
  400 due
  300 paid by MasterCard
  100 paid by GiftCard
GSI1, orders for product 99887 on 21 June 2020:
  5 in order 12345, by customer 12345
GSI2, invoices of customer 12345:
  55443 of 2020-06-21T19:18:00
GSI2, stock of warehouse 12345:
  50 of product 12345
  4 of product 99887
";
    let report = expect_success(example_command("shop").arg(sample_path("online-shop.json")));
    let kinds = ["Customer 54321: Henrik", "Product 99887: The Book, at 40", "12376: Boras"];
    assert_contains_all(&report, &kinds);
    assert_contains_all(&report, &[lookups]);
}

fn scan_items(engine: &Engine) -> Vec<Item> {
    let scan = api::Scan { table_name: "OnlineShop".into(), ..Default::default() };
    let mut items = engine.call(&scan).unwrap().items.unwrap();
    items.sort_by_key(|item| format!("{:?}", [item.get("PK"), item.get("SK")]));
    items
}

async fn copy_items<M: Model>(from: &Db, to: &Db) {
    for model in M::scan().all(from).await.unwrap() {
        model.create().run(to).await.unwrap();
    }
}

on_both_backends!(
    #[ignore = "needs the sample data"]
    writes_the_sample_data_back_with_the_same_keys
);
async fn writes_the_sample_data_back_with_the_same_keys(backend: Backend) {
    let (original, rewritten) = (Engine::new(), Engine::new());
    Import::new().path(sample_path("online-shop.json")).run(&original).unwrap();
    let (from, to) = (&backend(original.clone()), &backend(rewritten.clone()));
    to.create_table::<Shop>().await.unwrap();
    copy_items::<Customer>(from, to).await;
    copy_items::<Product>(from, to).await;
    copy_items::<Warehouse>(from, to).await;
    copy_items::<Stock>(from, to).await;
    copy_items::<OrderItem>(from, to).await;
    copy_items::<Invoice>(from, to).await;
    copy_items::<Payment>(from, to).await;
    copy_items::<Shipment>(from, to).await;
    copy_items::<ShipmentItem>(from, to).await;

    let (original, rewritten) = (scan_items(&original), scan_items(&rewritten));
    assert_eq!((original.len(), rewritten.len()), (20, 20));
    for (before, after) in original.iter().zip(&rewritten) {
        let keys = ["PK", "SK", "GSI1-PK", "GSI1-SK", "GSI2-PK", "GSI2-SK"];
        for name in before.iter().map(|(name, _)| name).chain(keys) {
            assert_eq!(after.get(name), before.get(name), "{name} of {before:?}");
        }
    }
}
