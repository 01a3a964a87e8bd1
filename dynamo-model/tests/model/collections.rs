//! Single-table design: several models and their collections in one table.

use dynamo_model::ErrorKind::*;
use dynamo_model::prelude::*;
use dynamo_model::streams::{ItemChange, StreamEvent};
use dynamo_model::{Batch, BatchWrite, Item, Result, item};
use jiff::Timestamp;

use crate::harness::{Fixture, expect_error};

#[derive(Table)]
#[model(table = "Shop", hash_key = "PK", range_key = "SK", kind = "Type")]
#[model(global_index(gsi1, name = "GSI1", hash_key = "GSI1-PK", range_key = "GSI1-SK"))]
#[model(global_index(gsi2, hash_key = "G2P", range_key = "G2S", project = ["total"]))]
#[model(global_index(inverted, hash_key = "SK", range_key = "PK"))]
#[model(local_index(lsi1, range_key = "LSK"))]
struct Shop;

#[derive(Attribute, Clone, Copy, Debug, PartialEq)]
enum State {
    Open,
    Packed,
    Sent,
}

#[derive(Model, Clone, Debug, PartialEq)]
#[model(table = Shop, kind = "customer", hash_key = "c#{id}", range_key = "c#{id}")]
#[model(index(by_city, on = gsi1, hash_key = "city#{city}", range_key = "c#{name}"))]
struct Customer {
    id: String,
    name: String,
    city: Option<String>,
}

#[derive(Model, Clone, Debug, PartialEq)]
#[model(table = Shop, kind = "Order", hash_key = "c#{customer}", range_key = "o#{number:03}")]
#[model(index(by_city, on = gsi1, hash_key = "city#{city}", range_key = "o#{state}#{due}"))]
#[model(index(open, on = gsi2, hash_key = "open", range_key = "{number:ordered}", project = [total], when(state = State::Open | State::Packed)))]
#[model(index(by_number, on = inverted, hash_key = "o#{number:03}", range_key = "c#{customer}"))]
#[model(index(by_total, on = lsi1, range_key = "{total:ordered}"))]
struct Order {
    customer: String,
    number: u16,
    city: String,
    state: State,
    due: Timestamp,
    total: i32,
}

/// Its keys are those of an `Order`.
#[derive(Model, Clone, Debug, PartialEq)]
#[model(table = Shop, kind = "Offer", hash_key = "c#{customer}", range_key = "o#{code}")]
struct Offer {
    customer: String,
    code: String,
}

#[derive(Collection, Debug, PartialEq)]
enum Account {
    Customer(Customer),
    Order(Order),
}

#[derive(Collection, Debug, PartialEq)]
#[model(on = gsi1)]
enum InCity {
    Customer(Customer),
    Order(Order),
}

#[derive(Projection, Debug, PartialEq)]
#[model(of = Order)]
struct Number {
    number: u16,
}

#[derive(Collection, Debug)]
#[expect(dead_code, reason = "no item is expected to decode")]
enum Deal {
    Order(Order),
    Offer(Offer),
}

/// The item of `model` as it was stored before the table had a `kind` attribute.
fn encode_without_kind(model: &impl Model) -> Result<Item> {
    Ok(model.to_item()?.select(|entry| entry.name() != "Type"))
}

/// `item` with the attributes of `overrides` in place of its own.
fn override_attributes(item: &Item, overrides: &Item) -> Result<Item> {
    Ok(Item::build(|map| {
        map.copy_all(item.select(|entry| overrides.get(entry.name()).is_none()).as_map());
        map.copy_all(overrides.as_map());
    })?)
}

/// What a stream reports as `R`s when `item` is inserted.
fn decode_insert<R: dynamo_model::Record>(item: &Item) -> Result<Vec<ItemChange<R>>> {
    let keys = item.select(|entry| matches!(entry.name(), "PK" | "SK"));
    let change = serde_json::json!({ "Keys": keys, "NewImage": item, "SequenceNumber": "1" });
    let event = serde_json::json!({ "Records": [{ "eventName": "INSERT", "dynamodb": change }] });
    StreamEvent::from_json(event.to_string())?.changes()
}

/// Reads order 2 in every way that decodes its fields, and returns the errors, which must be of
/// `kind`.
async fn collect_read_errors(
    db: &Fixture,
    kind: dynamo_model::ErrorKind,
) -> Result<Vec<dynamo_model::Error>> {
    let get = || Order::get(("aB3", 2));
    let select = format!(r#"SELECT * FROM "{}""#, db.table_name::<Shop>());
    Ok(vec![
        expect_error(kind, get().run(db)).await?,
        expect_error(kind, get().select::<Number>().run(db)).await?,
        expect_error(kind, Order::get_all([("aB3", 2)]).run(db)).await?,
        expect_error(kind, Batch::read(vec![get()], db)).await?,
        expect_error(kind, Transaction::read(vec![get()], db)).await?,
        expect_error(kind, Order::query("aB3").all(db)).await?,
        expect_error(kind, Order::scan().select::<Number>().page(db, 5)).await?,
        expect_error(kind, Order::by_city().query("York").first(db)).await?,
        expect_error(kind, Account::query("aB3").all(db)).await?,
        expect_error(kind, db.statement(select).all::<Order>()).await?,
    ])
}

fn build_customer() -> Customer {
    Customer { id: "aB3".into(), name: "Ada".into(), city: Some("York".into()) }
}

fn build_order(number: u16) -> Order {
    let (customer, city, due) = ("aB3".into(), "York".into(), Timestamp::UNIX_EPOCH);
    Order { customer, number, city, state: State::Open, due, total: 10 - i32::from(number) * 5 }
}

fn build_offer() -> Offer {
    Offer { customer: "aB3".into(), code: "005".into() }
}

async fn load_shop(db: &Db) -> Result<()> {
    db.create_table::<Shop>().await?;
    build_customer().put().run(db).await?;
    build_offer().put().run(db).await?;
    Order::put_all([2, 9, 10].map(build_order)).run(db).await
}

suite!(
    async fn keys_and_kind_are_stored_with_the_fields(db: &Fixture) {
        db.create_table::<Shop>().await?;
        build_order(9).put().run(db).await?;
        let expected = item! {
            "PK" => "c#aB3", "SK" => "o#009", "Type" => "Order",
            "GSI1-PK" => "city#York", "GSI1-SK" => "o#Open#1970-01-01T00:00:00.000000000Z",
            "G2P" => "open", "G2S" => "00000000000000000009", "LSK" => "-9999999999999999965",
            "customer" => "aB3", "number" => 9, "city" => "York", "state" => "Open",
            "due" => "1970-01-01T00:00:00.000000000Z", "total" => -35,
        };
        assert_eq!(db.scan_raw_items::<Shop>().await?, [expected]);
    }

    async fn a_typed_read_returns_only_its_own_kind(db: &Fixture) {
        load_shop(db).await?;
        assert_eq!(Order::query("aB3").all(db).await?, [2, 9, 10].map(build_order));
        assert_eq!(
            Order::query("aB3").range(|k| k.number().ge(9)).all(db).await?,
            [9, 10].map(build_order)
        );
        assert_eq!(Order::query("aB3").range(|k| k.number().lt(9)).count(db).await?, 1);
        assert_eq!(Order::scan().count(db).await?, 3);
        assert_eq!(Order::get(("aB3", 5)).run(db).await?, None);
        assert_eq!(
            Order::get_all([("aB3", 5), ("aB3", 2)]).run(db).await?,
            [None, Some(build_order(2))]
        );
        assert_eq!(Customer::query("aB3").all(db).await?, [build_customer()]);
        assert_eq!(Customer::by_city().query("York").all(db).await?, [build_customer()]);
        assert_eq!(Order::by_number().query(5).count(db).await?, 0);
        assert_eq!(Order::by_number().query(9).all(db).await?, [build_order(9)]);
        assert_eq!(
            Order::by_total().query("aB3").consistent().all(db).await?,
            [10, 9, 2].map(build_order)
        );
        let select_all = db.statement(format!(r#"SELECT * FROM "{}""#, db.table_name::<Shop>()));
        assert_eq!(select_all.all::<Offer>().await?, [build_offer()]);
    }

    async fn an_item_without_a_kind_belongs_to_the_model_of_its_keys(db: &Fixture) {
        db.create_table::<Shop>().await?;
        let stored = encode_without_kind(&build_order(2))?;
        db.put_raw_item::<Shop>(stored.clone()).await;
        db.put_raw_item::<Shop>(encode_without_kind(&build_customer())?).await;
        db.put_raw_item::<Shop>(item! { "PK" => "c#aB3", "SK" => "o#total" }).await;
        build_order(9).put().run(db).await?;

        let (get, orders) = (|| Order::get(("aB3", 2)), [2, 9].map(build_order));
        assert_eq!(get().run(db).await?, Some(build_order(2)));
        assert_eq!(get().select::<Number>().run(db).await?, Some(Number { number: 2 }));
        assert_eq!(Order::get_all([("aB3", 2)]).run(db).await?, [Some(build_order(2))]);
        let both = (get(), Customer::get("aB3"));
        assert_eq!(
            Transaction::read(both, db).await?,
            (Some(build_order(2)), Some(build_customer()))
        );
        assert_eq!(Order::query("aB3").all(db).await?, orders);
        assert_eq!(Order::scan().count(db).await?, 2);
        assert_eq!(Order::scan().filter(|o| o.total().eq(0)).all(db).await?, [build_order(2)]);
        assert_eq!(Order::scan().select::<Number>().first(db).await?, Some(Number { number: 2 }));
        assert_eq!(Order::open().query(()).all(db).await?.len(), 2);
        assert_eq!(Customer::by_city().query("York").all(db).await?, [build_customer()]);
        let expected = [
            Account::Customer(build_customer()),
            Account::Order(build_order(2)),
            Account::Order(build_order(9)),
        ];
        assert_eq!(Account::query("aB3").all(db).await?, expected);
        let select = db.statement(format!(r#"SELECT * FROM "{}""#, db.table_name::<Shop>()));
        assert_eq!(select.all::<Order>().await?, orders);
        assert_eq!(decode_insert(&stored)?, [ItemChange::Inserted(Account::Order(build_order(2)))]);
        assert_eq!(decode_insert::<Customer>(&stored)?, []);
    }

    async fn an_item_without_a_kind_that_two_models_could_own_is_an_error(db: &Fixture) {
        db.create_table::<Shop>().await?;
        build_offer().put().run(db).await?;
        let stored = encode_without_kind(&build_order(2))?;
        db.put_raw_item::<Shop>(stored.clone()).await;

        let mut errors = collect_read_errors(db, Schema).await?;
        errors.push(expect_error(Schema, Order::scan().count(db)).await?);
        errors.push(decode_insert::<Deal>(&stored).unwrap_err());
        for error in errors {
            assert_eq!((error.kind(), error.attribute()), (Schema, Some("Type")));
            assert!(error.to_string().contains("both `Order` and `Offer`"), "{error}");
        }

        let set_kind = format!(
            r#"UPDATE "{}" SET "Type" = 'Order' WHERE PK = 'c#aB3' AND SK = 'o#002'"#,
            db.table_name::<Shop>()
        );
        db.statement(set_kind).raw().run().await?;
        assert_eq!(Order::scan().all(db).await?, [build_order(2)]);
    }

    async fn fields_that_do_not_render_to_the_stored_key_are_an_error(db: &Fixture) {
        db.create_table::<Shop>().await?;
        let stored = override_attributes(&build_order(2).to_item()?, &item! { "number" => 3 })?;
        db.put_raw_item::<Shop>(stored.clone()).await;
        let mut errors = collect_read_errors(db, Decode).await?;
        errors.push(decode_insert::<Order>(&stored).unwrap_err());
        for error in errors {
            assert_eq!(error.key(), Some(&item! { "PK" => "c#aB3", "SK" => "o#002" }));
            assert_eq!(error.attribute(), Some("SK"));
            assert!(error.to_string().contains("with `o#{number:03}`, so"), "{error}");
        }

        for (overrides, expected_attribute) in [
            (item! { "PK" => "c#ab3" }, "PK"),
            (item! { "PK" => "C#aB3" }, "PK"),
            (item! { "SK" => "o#0002" }, "SK"),
            (item! { "SK" => "o#2" }, "SK"),
            (item! { "SK" => "o#002#" }, "SK"),
            (item! { "SK" => "o#102" }, "SK"),
            (item! { "number" => 1002 }, "SK"),
        ] {
            let stored = override_attributes(&build_order(2).to_item()?, &overrides)?;
            let error = Order::from_item(&stored).unwrap_err();
            assert_eq!((error.kind(), error.attribute()), (Decode, Some(expected_attribute)));
        }
        let two_ids = item! { "PK" => "c#1", "SK" => "c#2", "Type" => "customer", "name" => "Ada" };
        assert_eq!(Customer::from_item(&two_ids).unwrap_err().attribute(), Some("SK"));
    }

    async fn a_typed_write_does_not_modify_another_kind(db: &Fixture) {
        load_shop(db).await?;
        expect_error(OtherKind, build_order(5).put().run(db)).await?;
        expect_error(OtherKind, build_order(5).create().run(db)).await?;
        expect_error(OtherKind, Order::put_all([build_order(5)]).run(db)).await?;
        expect_error(OtherKind, build_order(5).upsert(|o| o.total().set(1)).run(db)).await?;
        expect_error(NotFound, Order::update(("aB3", 5), |o| o.total().set(1)).run(db)).await?;
        assert_eq!(Order::delete(("aB3", 5)).return_old().run(db).await?, None);
        Order::delete_all([("aB3", 5), ("aB3", 2)]).run(db).await?;
        Transaction::new()
            .with(Order::delete(("aB3", 5)))
            .with(Order::delete(("aB3", 9)))
            .run(db)
            .await?;
        assert_eq!(Offer::scan().all(db).await?, [build_offer()]);
        assert_eq!(Order::scan().all(db).await?, [build_order(10)]);
    }

    async fn a_batch_keeps_the_order_of_two_kinds_on_one_key(db: &Fixture) {
        load_shop(db).await?;
        let writes = [
            BatchWrite::delete::<Offer>(build_offer().key()),
            BatchWrite::put(&build_order(5)),
            BatchWrite::delete::<Offer>(build_offer().key()),
        ];
        Batch::new(writes).run(db).await?;
        assert_eq!(Order::get(("aB3", 5)).run(db).await?, Some(build_order(5)));
    }

    async fn a_collection_reads_several_kinds_in_one_query(db: &Fixture) {
        load_shop(db).await?;
        let orders = || [2, 9, 10].map(build_order).into_iter();
        let expected = Vec::from_iter(
            [Account::Customer(build_customer())].into_iter().chain(orders().map(Account::Order)),
        );
        assert_eq!(Account::query("aB3").all(db).await?, expected);
        assert_eq!(Account::scan().count(db).await?, 4);
        let page = Account::query("aB3").page(db, 2).await?;
        assert_eq!(Account::query("aB3").after(page.next).all(db).await?, expected[2..]);

        let in_york = InCity::query("York").all(db).await?;
        assert_eq!((in_york.len(), &in_york[0]), (4, &InCity::Customer(build_customer())));
    }

    async fn an_update_keeps_index_keys_as_a_put_would_write_them(db: &Fixture) {
        db.create_table::<Shop>().await?;
        build_order(2).put().run(db).await?;
        let (o, due) = (Order::fields(), Timestamp::from_second(86_400).unwrap());
        for (change, open) in [
            (o.city().set("Leeds"), 1),
            (o.total().set(-1), 1),
            (o.set_by_city(State::Sent, due), 0),
            (o.set_open(State::Packed, due), 1),
        ] {
            let after = Order::update(("aB3", 2), |_| change).run(db).await?;
            assert_eq!(db.scan_raw_items::<Shop>().await?, [after.to_item()?]);
            assert_eq!(Order::open().query(()).count(db).await?, open);
        }
        let packed =
            Order::by_city().query("Leeds").range(|k| k.state().eq(State::Packed).due().ge(due));
        assert_eq!(packed.count(db).await?, 1);
        assert_eq!(
            Order::open().scan().all(db).await?,
            [OrderOpen { customer: "aB3".into(), number: 2, total: -1 }]
        );

        assert_eq!(Order::open().scan().filter(|o| o.number().ne(2)).count(db).await?, 0);
        assert_eq!(Order::open().scan().filter(|o| o.number().eq(2)).count(db).await?, 1);

        build_customer().put().run(db).await?;
        Customer::update("aB3", |c| c.city().set(None)).run(db).await?;
        assert_eq!(Customer::by_city().scan().count(db).await?, 0);
    }

    async fn fields_stored_only_in_keys_are_parsed_from_them(db: &Fixture) {
        db.create_table::<Shop>().await?;
        let build_key_only_item = |sort_key: &str| {
            item! {
                "PK" => "c#aB3", "SK" => sort_key, "Type" => "Order", "LSK" => "00000000000000000000",
                "GSI1-PK" => "city#York", "GSI1-SK" => "o#Open#1970-01-01T00:00:00.000000000Z",
            }
        };
        db.put_raw_item::<Shop>(build_key_only_item("o#002")).await;
        assert_eq!(Order::scan().all(db).await?, [build_order(2)]);
        assert_eq!(Order::scan().select::<Number>().all(db).await?, [Number { number: 2 }]);

        let in_york = || Order::fields().city().eq("York") & Order::fields().number().lt(3);
        assert_eq!(Order::scan().filter(|_| in_york()).count(db).await?, 1);
        assert_eq!(Order::scan().filter(|_| !in_york()).select::<Number>().all(db).await?, []);
        expect_error(ConditionFailed, Order::delete(("aB3", 2)).when(|_| !in_york()).run(db))
            .await?;
        Order::delete(("aB3", 2)).when(|o| o.state().eq(State::Open)).run(db).await?;

        db.put_raw_item::<Shop>(build_key_only_item("o#two")).await;
        let error = expect_error(Decode, Order::scan().all(db)).await?;
        assert!(
            error.to_string().contains("`SK` does not follow `o#{number:03}` at `number`"),
            "{error}"
        );
    }

    async fn a_field_that_only_a_key_holds_can_be_copied(db: &Fixture) {
        #[derive(Model)]
        #[model(table = Shop, kind = "Note", hash_key = "n#{author}", range_key = "note")]
        struct Note {
            author: String,
            editor: Option<String>,
        }

        db.create_table::<Shop>().await?;
        db.put_raw_item::<Shop>(item! { "PK" => "n#ada", "SK" => "note", "Type" => "Note" }).await;
        let note = Note::update("ada", |n| n.editor().copy_from(&n.author())).run(db).await?;
        assert_eq!(note.editor, Some(note.author));
    }

    async fn an_invalid_key_part_is_named_and_nothing_is_written(db: &Fixture) {
        db.create_table::<Shop>().await?;
        for (invalid, part) in [
            (build_order(1000), "number"),
            (Order { city: "x".repeat(2048), ..build_order(1) }, "city"),
        ] {
            assert_eq!(
                expect_error(InvalidKey, invalid.put().run(db)).await?.attribute(),
                Some(part)
            );
        }
        assert_eq!(db.scan_raw_items::<Shop>().await?, []);
    }
);
