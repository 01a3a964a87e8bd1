//! Stream events, from Lambda's JSON and from the engine.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use dynamo_model::prelude::*;
use dynamo_model::streams::ItemChange::{self, *};
use dynamo_model::streams::{BatchResponse, StreamEvent};
use dynamo_model::{ErrorKind, Result, item};
use serde_json::{Value, json};

use crate::harness::{Fixture, expect_error};
use crate::models::Movie;

#[derive(Table)]
#[model(hash_key = "PK", range_key = "SK", kind = "Type", ttl = "expires", stream)]
struct Club;

#[derive(Model, Clone, Debug, PartialEq)]
#[model(table = Club, kind = "Person", hash_key = "p#{name}", range_key = "person")]
struct Person {
    name: String,
    photo: Vec<u8>,
}

#[derive(Model, Clone, Debug, PartialEq)]
#[model(table = Club, kind = "Pass", hash_key = "p#{name}", range_key = "pass")]
struct Pass {
    name: String,
    #[model(ttl)]
    expires: SystemTime,
}

#[derive(Collection, Debug, PartialEq)]
enum ClubItem {
    Person(Person),
    Pass(Pass),
}

#[derive(Model, Debug, PartialEq)]
#[model(rename_all = "PascalCase")]
struct Post {
    #[model(hash_key)]
    id: u32,
    message: String,
}

fn build_person(name: &str, photo: u8) -> Person {
    Person { name: name.into(), photo: vec![photo, 255] }
}

fn build_post(message: &str) -> Post {
    Post { id: 101, message: message.into() }
}

/// An event of one record, which has the images of `view`.
fn build_event_json(name: &str, view: &str) -> Value {
    let image = json!({ "Id": { "N": "101" }, "Message": { "S": "secret" } });
    let mut change =
        json!({ "Keys": { "Id": { "N": "101" } }, "SequenceNumber": "42", "StreamViewType": view });
    for (member, view_fragment, excluded_event) in
        [("NewImage", "NEW", "REMOVE"), ("OldImage", "OLD", "INSERT")]
    {
        if view.contains(view_fragment) && name != excluded_event {
            change[member] = image.clone();
        }
    }
    json!({ "Records": [{ "eventName": name, "dynamodb": change }] })
}

fn decode_changes(json: &Value) -> Result<Vec<ItemChange<Post>>> {
    StreamEvent::from_json(json.to_string())?.changes()
}

engine_suite!(
    async fn writes_decode_as_changes_of_a_model_or_a_collection(db: &Fixture) {
        let direct = Db::from(db.get_engine().clone());
        let start = UNIX_EPOCH + Duration::from_secs(1_800_000_000);
        db.clock().set(start);
        db.create_table::<Club>().await?;
        let mut stream = direct.stream_reader::<Club>().await?;
        assert_eq!(stream.next_event()?, None);

        let pass = Pass { name: "ada".into(), expires: start + Duration::from_secs(3600) };
        build_person("ada", 1).put().run(db).await?;
        pass.put().run(db).await?;
        build_person("ada", 2).put().run(db).await?;
        build_person("ada", 2).put().run(db).await?;
        Person::delete("ada").run(db).await?;
        db.clock().advance(Duration::from_secs(7200));

        let event = stream.next_event()?.unwrap();
        let modified = Modified { old: build_person("ada", 1), new: build_person("ada", 2) };
        assert_eq!(
            event.changes()?,
            [Inserted(build_person("ada", 1)), modified, Removed(build_person("ada", 2))]
        );
        assert_eq!(event.changes()?, [Inserted(pass.clone()), Expired(pass.clone())]);
        let all = event.changes::<ClubItem>()?;
        assert_eq!((all.len(), all.last()), (5, Some(&Expired(ClubItem::Pass(pass)))));
        assert_eq!(stream.next_event()?, None);

        let first = &event.records()[0];
        assert_eq!(first.table_name(), Some("Club"));
        assert!((start..db.clock().now()).contains(&first.time().unwrap()));
        assert_eq!(StreamEvent::from_json(json!(event).to_string())?, event);
        #[cfg(feature = "aws_lambda_events")]
        {
            let lambda_event = aws_lambda_events::dynamodb::Event::try_from(&event)?;
            assert_eq!(lambda_event.records[4].user_identity.as_ref().unwrap().type_, "Service");
            assert_eq!(StreamEvent::try_from(&lambda_event)?.changes::<ClubItem>()?, all);
        }
    }

    async fn a_change_of_kind_is_a_removal_from_one_model_and_an_insert_into_another(db: &Fixture) {
        let direct = Db::from(db.get_engine().clone());
        db.create_table::<Club>().await?;
        let other = item! { "PK" => "p#ada", "SK" => "person", "Type" => "Other" };
        db.put_raw_item::<Club>(other.clone()).await;
        db.put_raw_item::<Club>(build_person("ada", 1).to_item()?).await;
        db.put_raw_item::<Club>(other).await;

        let event = direct.stream_reader::<Club>().await?.next_event()?.unwrap();
        assert_eq!(
            event.changes()?,
            [Inserted(build_person("ada", 1)), Removed(build_person("ada", 1))]
        );
    }

    async fn a_partial_failure_is_delivered_again_from_its_record(db: &Fixture) {
        let direct = Db::from(db.get_engine().clone());
        db.create_table::<Club>().await?;
        for name in ["a", "b", "c", "d"] {
            build_person(name, 0).put().run(db).await?;
        }
        let mut stream = direct.stream_reader::<Club>().await?.batch_size(3);
        let (mut seen, mut responses) = (String::new(), Vec::new());
        while let Some(event) = stream.next_event()? {
            let handler = |change: ItemChange<Person>| {
                let Inserted(person) = change else { panic!("{change:?}") };
                seen += &person.name;
                std::future::ready(if seen == "ab" { Err("busy") } else { Ok(()) })
            };
            let response = BatchResponse::from(event.handle(handler).await);
            stream.report(&response);
            responses.push((json!(response), event.records()[1].sequence_number().to_owned()));
        }
        assert_eq!(seen, "abbcd");
        let [(first, failed), (second, _)] = &*responses else { panic!("{responses:?}") };
        assert_eq!(*first, json!({ "batchItemFailures": [{ "itemIdentifier": failed }] }));
        assert_eq!(*second, json!({ "batchItemFailures": [] }));
    }

    async fn a_reader_needs_an_engine_and_a_stream(db: &Fixture) {
        db.create_table::<Movie>().await?;
        let kind =
            if db.engine().is_some() { ErrorKind::Schema } else { ErrorKind::InvalidRequest };
        expect_error(kind, db.stream_reader::<Movie>()).await?;
    }
);

#[test]
fn a_view_type_that_lacks_an_image_is_named() {
    assert_eq!(
        decode_changes(&build_event_json("INSERT", "NEW_IMAGE")).unwrap(),
        [Inserted(build_post("secret"))]
    );
    assert_eq!(
        decode_changes(&build_event_json("REMOVE", "OLD_IMAGE")).unwrap(),
        [Removed(build_post("secret"))]
    );
    for (name, view, image) in [
        ("INSERT", "KEYS_ONLY", "new"),
        ("MODIFY", "NEW_IMAGE", "old"),
        ("MODIFY", "OLD_IMAGE", "new"),
        ("REMOVE", "NEW_IMAGE", "old"),
    ] {
        assert_eq!(
            decode_changes(&build_event_json(name, view)).unwrap_err().to_string(),
            format!(
                "`Post`: the {name} record 42 has no {image} image, as its stream is of {view}; give \
                 the table one of NEW_AND_OLD_IMAGES"
            )
        );
    }
}

#[test]
fn only_a_deletion_by_the_service_is_an_expiry() {
    let mut json = build_event_json("REMOVE", "OLD_IMAGE");
    for (principal, expected) in [
        ("dynamodb.amazonaws.com", Expired(build_post("secret"))),
        ("other", Removed(build_post("secret"))),
    ] {
        json["Records"][0]["userIdentity"] = json!({ "type": "Service", "principalId": principal });
        assert_eq!(decode_changes(&json).unwrap(), [expected]);
    }
}

#[test]
fn other_events_are_rejected() {
    let without_sequence_number = json!({ "eventName": "INSERT", "dynamodb": {} });
    for (json, cause) in [
        (json!("text"), "expected an object with `Records`"),
        (json!({ "detail": {} }), "missing field `Records`"),
        (json!({ "Records": [{ "eventSource": "aws:sqs" }] }), "missing field `eventName`"),
        (json!({ "Records": [{ "eventName": "ObjectCreated:Put" }] }), "missing field `dynamodb`"),
        (json!({ "Records": [without_sequence_number] }), "missing field `SequenceNumber`"),
        (build_event_json("UPSERT", "NEW_IMAGE"), r#""UPSERT" is not INSERT"#),
    ] {
        let error = decode_changes(&json).unwrap_err();
        assert!(error.kind() == ErrorKind::Decode && error.to_string().contains(cause), "{error}");
    }
}

#[tokio::test]
async fn an_undecodable_record_fails_the_batch_at_its_sequence_number() {
    let mut json = build_event_json("INSERT", "NEW_IMAGE");
    json["Records"][0]["dynamodb"]["NewImage"]["Id"] = json!({ "S": "101" });
    let event = StreamEvent::from_json(format!("\u{feff}{json}")).unwrap();
    let handling = event.handle(async |_: ItemChange<Post>| Result::<()>::Ok(()));
    let failure = futures_util::FutureExt::boxed(handling).await.unwrap_err();
    assert_eq!(failure.sequence_number(), "42");
    assert!(!format!("{event:?} {failure:?}").contains("secret"));
    assert!(failure.to_string().contains("`Id`"));
}

#[test]
#[ignore = "needs the sample data"]
fn sample_data_event_decodes() {
    let sample_directory = std::env::var("DYNAMO_MODEL_SAMPLE_DATA").unwrap();
    let json = std::fs::read(format!("{sample_directory}/lambda-stream-event.json")).unwrap();
    let (first, second) = (|| build_post("New item!"), || build_post("This item has changed"));
    let expected = [Inserted(first()), Modified { old: first(), new: second() }, Removed(second())];

    let event = StreamEvent::from_json(&json).unwrap();
    assert_eq!(event.changes().unwrap(), expected);
    assert!(event.records().iter().map(|it| it.sequence_number()).eq(["111", "222", "333"]));
    #[cfg(feature = "aws_lambda_events")]
    {
        let lambda_event: aws_lambda_events::dynamodb::Event =
            serde_json::from_slice(&json).unwrap();
        assert_eq!(StreamEvent::try_from(&lambda_event).unwrap().changes().unwrap(), expected);
    }
}
