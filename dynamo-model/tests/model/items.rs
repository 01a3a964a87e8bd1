//! Single-item reads and writes by primary key, and their errors.

use std::collections::{BTreeMap, BTreeSet};

use dynamo_model::ErrorKind::*;
use dynamo_model::codec::Rfc3339;
use dynamo_model::prelude::*;
use dynamo_model::protocol::api::BillingMode;
use dynamo_model::{Item, Number, Value, item};
use serde_json::json;

use crate::harness::{Fixture, expect_error, parse_item};
use crate::models::*;

#[derive(Model, Clone, Debug, PartialEq)]
struct AllTypes {
    #[model(hash_key)]
    binary: Vec<u8>,
    #[model(range_key)]
    number: Number,
    string: String,
    boolean: bool,
    null: (),
    list: Vec<Option<i8>>,
    map: BTreeMap<u8, String>,
    strings: BTreeSet<String>,
    numbers: BTreeSet<i64>,
    binaries: BTreeSet<Vec<u8>>,
}

#[derive(Model, Clone, Debug, PartialEq)]
struct WithRest {
    #[model(hash_key)]
    id: u8,
    name: Option<String>,
    #[model(rest)]
    rest: BTreeMap<String, Value>,
}

#[derive(Attribute, Debug)]
struct Chain {
    next: Option<Box<Self>>,
}

#[derive(Model, Debug)]
struct Chained {
    #[model(hash_key)]
    id: u8,
    chain: Chain,
}

#[derive(Model, Debug)]
#[model(table = "Replies")]
struct Reply {
    #[model(hash_key)]
    at: jiff::Timestamp,
}

#[derive(Model, Debug)]
#[model(table = "Replies")]
struct ReplyInMillis {
    #[model(hash_key, with = Rfc3339<3>)]
    at: jiff::Timestamp,
}

suite!(
    async fn a_key_that_does_not_round_trip_is_a_decode_error(db: &Fixture) {
        db.create_table::<Reply>().await?;
        db.put_raw_item::<Reply>(item! { "at" => "2015-09-15T19:58:22.940Z" }).await;
        assert_eq!(expect_error(Decode, Reply::scan().all(db)).await?.attribute(), Some("at"));
        let reply = ReplyInMillis::scan().first(db).await?.unwrap();
        ReplyInMillis::delete(reply.key()).run(db).await?;
        assert_eq!(db.scan_raw_items::<Reply>().await?, []);
    }

    async fn an_item_is_put_replaced_and_deleted(db: &Fixture) {
        load_movies(db, &[]).await?;
        let first = Movie { views: 1, tags: ["a".into()].into(), ..build_movie(2013, "Rush") };
        assert_eq!(first.put().return_old().run(db).await?, None);
        assert_eq!(Movie::get((2013, "Rush")).consistent().run(db).await?, Some(first.clone()));
        assert_eq!(Movie::get((2014, "Rush")).run(db).await?, None);

        let second = build_movie(2013, "Rush");
        assert_eq!(second.put().return_old().run(db).await?, Some(first));
        assert_eq!(Movie::delete(second.key()).return_old().run(db).await?, Some(second));
        let key = MovieKey::from((2013, "Rush"));
        Movie::delete(&key).run(db).await?;
        assert_eq!(Movie::get(key).run(db).await?, None);
        assert_eq!(db.scan_raw_items::<Movie>().await?, []);
    }

    async fn create_never_replaces(db: &Fixture) {
        let first = Movie { views: 1, ..build_movie(2013, "Rush") };
        load_movies(db, &[]).await?;
        first.create().run(db).await?;
        let error = expect_error(AlreadyExists, build_movie(2013, "Rush").create().run(db)).await?;
        assert_eq!(error.to_string(), "`Movie`: an item with this key exists already");
        assert_eq!(error.current::<Movie>()?, Some(first.clone()));
        assert_eq!(error.current::<Account>()?, None);
        assert_eq!(Movie::get(first.key()).run(db).await?, Some(first));
    }

    async fn puts_and_deletes_take_conditions(db: &Fixture) {
        let stored = Movie { views: 5, ..build_movie(2013, "Rush") };
        load_movies(db, std::slice::from_ref(&stored)).await?;
        let both = |low: u8| {
            build_movie(2013, "Rush").put().when(|m| m.views().gt(low)).when(|m| m.views().lt(9))
        };
        let error = expect_error(ConditionFailed, both(5).run(db)).await?;
        assert_eq!(error.current::<Movie>()?, Some(stored));
        assert!(!format!("{error:?}").contains("Rush"));
        expect_error(
            ConditionFailed,
            Movie::delete((2013, "Rush")).when(|_| Condition::any([])).run(db),
        )
        .await?;
        both(4).run(db).await?;
        Movie::delete((2013, "Rush")).when(|m| m.views().eq(0)).run(db).await?;
        assert_eq!(db.scan_raw_items::<Movie>().await?, []);
    }

    async fn all_ten_types_are_stored_and_keys_stay_exact(db: &Fixture) {
        let digits = "123456789012345678901234567890.12345678";
        let all = AllTypes {
            binary: vec![0, 255],
            number: digits.parse().unwrap(),
            string: String::new(),
            boolean: true,
            null: (),
            list: vec![Some(-1), None],
            map: [(7, "é\"\n".into())].into(),
            strings: ["a".into()].into(),
            numbers: [10, 9].into(),
            binaries: [vec![1]].into(),
        };
        db.create_table::<AllTypes>().await?;
        all.put().run(db).await?;
        let expected = parse_item(json!({
            "binary": {"B": "AP8="}, "number": {"N": digits}, "string": {"S": ""},
            "boolean": {"BOOL": true}, "null": {"NULL": true},
            "list": {"L": [{"N": "-1"}, {"NULL": true}]}, "map": {"M": {"7": {"S": "é\"\n"}}},
            "strings": {"SS": ["a"]}, "numbers": {"NS": ["9", "10"]}, "binaries": {"BS": ["AQ=="]},
        }));
        assert_eq!(db.scan_raw_items::<AllTypes>().await?, [expected]);
        let read = AllTypes::query(&[0, 255]).all(db).await?;
        assert_eq!(read, [all]);
        AllTypes::delete(read[0].key()).run(db).await?;
        assert_eq!(AllTypes::scan().count(db).await?, 0);
    }

    async fn invalid_input_is_named_and_changes_nothing(db: &Fixture) {
        load_movies(db, &[]).await?;
        let rated =
            |rating| Movie { info: Info { rating, ..Info::default() }, ..build_movie(1, "a") };
        let oversized = Movie { tags: ["x".repeat(409_600)].into(), ..build_movie(1, "a") };
        for (invalid, kind, expected_fragment) in [
            (oversized, ItemTooLarge, "over DynamoDB's limit of 409600"),
            (build_movie(1, ""), InvalidKey, "`title` is empty"),
            (build_movie(1, &"é".repeat(513)), InvalidKey, "`title` makes a key of 1026 bytes"),
            (rated(Some(f64::NAN)), InvalidValue, "`info.rating` is not a finite decimal number"),
            (rated(Some(1e200)), InvalidValue, "`info.rating` is a number too large"),
        ] {
            let error = expect_error(kind, invalid.put().run(db)).await?;
            assert!(error.to_string().contains(expected_fragment), "{error}");
            let error = expect_error(
                kind,
                Movie::put_all(build_numbered_movies(60).iter().chain([&invalid])).run(db),
            )
            .await?;
            assert_eq!(error.unfinished().unwrap().invalid(), Some(60));
        }
        expect_error(InvalidKey, Movie::get((1, "")).run(db)).await?;
        expect_error(InvalidKey, Movie::query(1).range(|t| t.lt("z".repeat(2000))).all(db)).await?;
        expect_error(InvalidKey, Account::query("").all(db)).await?;
        assert_eq!(db.scan_raw_items::<Movie>().await?, []);

        let chain =
            (0..40).fold(Chain { next: None }, |next, _| Chain { next: Some(Box::new(next)) });
        let error = expect_error(InvalidValue, Chained { id: 1, chain }.put().run(db)).await?;
        assert!(error.to_string().contains("32 levels"), "{error}");
    }

    async fn a_missing_table_is_named(db: &Fixture) {
        let key = || (1, "a");
        for error in [
            expect_error(TableNotFound, Movie::get(key()).run(db)).await?,
            expect_error(TableNotFound, build_movie(1, "a").put().run(db)).await?,
            expect_error(TableNotFound, Movie::scan().all(db)).await?,
            expect_error(TableNotFound, Movie::get_all([key()]).run(db)).await?,
            expect_error(TableNotFound, Movie::delete_all([key()]).run(db)).await?,
            expect_error(TableNotFound, Transaction::new().with(Movie::delete(key())).run(db))
                .await?,
        ] {
            assert!(error.to_string().contains(&db.table_name::<Movie>()), "{error}");
        }
    }

    async fn a_decode_error_names_the_item_and_the_cause(db: &Fixture) {
        load_movies(db, &[]).await?;
        for (attributes, cause) in [
            (json!({}), "`info` is missing"),
            (json!({"info": {"S": "?"}}), "`info` is a string (S), expected a map (M)"),
            (
                json!({"info": {"M": {"genres": {"L": [{"S": "a"}, {"N": "1"}]}}}}),
                "`info.genres[1]` is a number (N), expected a string (S)",
            ),
            (
                json!({"info": {"M": {}}, "views": {"N": "256"}}),
                "`views` is a number that `u8` cannot hold",
            ),
            (
                json!({"info": {"M": {}}, "views": {"N": "1.5"}}),
                "`views` is a number that `u8` cannot hold",
            ),
        ] {
            let mut item = attributes;
            (item["year"], item["title"]) = (json!({"N": "1"}), json!({"S": "a"}));
            db.put_raw_item::<Movie>(parse_item(item)).await;
            let error = expect_error(Decode, Movie::get((1, "a")).run(db)).await?;
            let expected =
                format!(r#"`Movie`: cannot read the item {{"title": "a", "year": 1}}: {cause}"#);
            assert_eq!(error.to_string(), expected);
            assert_eq!(error.key(), Some(&item! { "year" => 1, "title" => "a" }));
            expect_error(Decode, Movie::scan().all(db)).await?;
        }
    }

    async fn unknown_attributes_are_preserved_by_an_update_and_a_rest_field(db: &Fixture) {
        db.create_table::<Account>().await?;
        db.put_raw_item::<Account>(item! { "id" => "a", "balance" => 1, "note" => "kept" }).await;
        let updated = Account::update("a", |a| a.balance().set(2)).run(db).await?;
        assert_eq!(
            db.scan_raw_items::<Account>().await?,
            [item! { "id" => "a", "balance" => 2, "note" => "kept" }]
        );
        updated.put().run(db).await?;
        assert_eq!(db.scan_raw_items::<Account>().await?, [item! { "id" => "a", "balance" => 2 }]);

        db.create_table::<WithRest>().await?;
        let raw_item: Item = item! { "id" => 1, "note" => "kept" };
        db.put_raw_item::<WithRest>(raw_item.clone()).await;
        let mut record = WithRest::get(1).run(db).await?.unwrap();
        assert_eq!(record.rest, [("note".to_owned(), "kept".into())].into());
        record.rest.insert("name".into(), "not a field".into());
        record.put().run(db).await?;
        assert_eq!(db.scan_raw_items::<WithRest>().await?, [raw_item]);
    }

    async fn tables_are_created_named_and_deleted(db: &Fixture) {
        let create = db.create_table::<Account>().provisioned(5, 7);
        let request = create.request();
        assert_eq!(request.billing_mode, Some(BillingMode::Provisioned));
        assert_eq!(request.provisioned_throughput.map(|units| units.write_capacity_units), Some(7));
        create.await?;
        build_account("a", 1).put().run(db).await?;
        expect_error(TableInUse, db.create_table::<Account>()).await?;
        db.create_table::<Account>().if_absent().await?;

        let name = db.table_name::<Account>();
        let prefixed = db.map_db(|db| db.with_table_prefix("elsewhere-"));
        assert_eq!(prefixed.table_name::<Account>(), "elsewhere-Account");
        let renamed = prefixed.map_db(|db| db.with_table_name::<Account>(name));
        assert_eq!(Account::scan().count(&renamed).await?, 1);

        db.delete_table::<Account>().await?;
        expect_error(TableNotFound, Account::get("a").run(db)).await?;
    }

    async fn every_call_can_be_spawned(db: &Fixture) {
        load_movies(db, &build_numbered_movies(3)).await?;
        let db = Db::clone(db);
        let task = tokio::spawn(async move {
            let movies = Movie::query(2000).filter(|m| m.views().lt(9)).all(&db).await?;
            Movie::put_all(movies.iter().filter(|movie| movie.views > 0)).run(&db).await?;
            Movie::get_all(movies.iter().map(|movie| movie.key())).run(&db).await?;
            Movie::scan().parallel(2).stream(&db).try_next().await?;
            Transaction::new().with(Movie::delete((2000, "000"))).run(&db).await?;
            Transaction::read((Movie::get((1, "a")), Movie::get((1, "b"))), &db).await?;
            dynamo_model::Batch::read(vec![Movie::get((1, "a"))], &db).await?;
            Movie::scan().consistent().page(&db, 5).await
        });
        assert_eq!(task.await.unwrap()?.items.len(), 2);
    }
);
