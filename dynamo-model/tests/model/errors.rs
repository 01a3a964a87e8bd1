//! The contents of errors and tracing spans, which must include no attribute values.

use std::collections::BTreeMap;
use std::error::Error as _;
use std::fmt::Debug;
use std::sync::{Arc, Mutex};

use dynamo_model::ErrorKind::*;
use dynamo_model::codec::AsText;
use dynamo_model::item;
use dynamo_model::prelude::*;
use tracing::field::{Field, Visit};
use tracing::instrument::WithSubscriber;
use tracing::{Event, Metadata, Subscriber, span};

use crate::harness::{Fixture, expect_error};
use crate::models::*;

#[derive(Debug, serde::Serialize, serde::Deserialize)]
enum Colour {
    Red,
}

#[derive(Model, Debug)]
struct Parsed {
    #[model(hash_key)]
    id: u8,
    #[model(serde)]
    colour: Option<Colour>,
    #[model(with = AsText, default)]
    size: u8,
}

type Fields = BTreeMap<&'static str, String>;

/// Collects the fields of this crate's spans.
#[derive(Clone, Default)]
struct Spans(Arc<Mutex<Vec<Fields>>>);

/// Like tracing-opentelemetry's visitor, it takes only an `i64` for an integer.
struct FieldCollector<'a>(&'a mut Fields);

impl Visit for FieldCollector<'_> {
    fn record_i64(&mut self, field: &Field, value: i64) {
        self.0.insert(field.name(), format!("{value}_i64"));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.insert(field.name(), value.to_owned());
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.0.insert(field.name(), format!("{value:?}"));
    }
}

impl Subscriber for Spans {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target() == "dynamo_model"
    }

    fn new_span(&self, attributes: &span::Attributes<'_>) -> span::Id {
        let (mut spans, mut fields) = (self.0.lock().unwrap(), Fields::new());
        attributes.record(&mut FieldCollector(&mut fields));
        spans.push(fields);
        span::Id::from_u64(spans.len() as u64)
    }

    fn record(&self, id: &span::Id, values: &span::Record<'_>) {
        values.record(&mut FieldCollector(&mut self.0.lock().unwrap()[id.into_u64() as usize - 1]));
    }

    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn event(&self, _: &Event<'_>) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}

fault_free_suite!(
    async fn each_call_is_a_span_without_values(db: &Fixture) {
        // With a second subscriber alive, no other test's thread can mark the span as of no
        // interest.
        let (spans, _other) = (Spans::default(), tracing::Dispatch::new(Spans::default()));
        load_movies(db, &[build_movie(1, "secret"), Movie { views: 1, ..build_movie(1, "z") }])
            .await?;
        let calls = async {
            Movie::query(1).filter(|m| m.views().eq(0)).all(db).await?;
            expect_error(AlreadyExists, build_movie(1, "secret").create().run(db)).await
        };
        calls.with_subscriber(spans.clone()).await?;

        let spans = spans.0.lock().unwrap().clone();
        assert_eq!(spans.len(), 2, "{spans:?}");
        for (span, field, value) in [
            (0, "otel.name", "DynamoDB.Query"),
            (0, "db.system.name", "aws.dynamodb"),
            (0, "db.collection.name", &db.table_name::<Movie>()),
            (0, "aws.dynamodb.scanned_count", "2_i64"),
            (0, "db.response.returned_rows", "1_i64"),
            (
                0,
                "aws.dynamodb.table_names",
                &serde_json::json!([db.table_name::<Movie>()]).to_string(),
            ),
            (1, "db.operation.name", "PutItem"),
            (1, "db.response.status_code", "ConditionalCheckFailedException"),
            (1, "error.type", "ConditionFailed"),
        ] {
            assert_eq!(spans[span][field], value);
        }
        assert!(!format!("{spans:?}").contains("secret"));
    }
);

fault_free_suite!(
    async fn a_classified_error_keeps_the_service_error_as_its_source(db: &Fixture) {
        load_movies(db, &[build_movie(1, "a")]).await?;
        let single_error =
            expect_error(AlreadyExists, build_movie(1, "a").create().run(db)).await?;
        let transaction_error = expect_error(
            AlreadyExists,
            Transaction::new().with(build_movie(1, "a").create()).run(db),
        )
        .await?;
        for (error, code) in
            [(single_error, "ConditionalCheckFailed"), (transaction_error, "TransactionCanceled")]
        {
            assert!(error.source().unwrap().to_string().starts_with(code), "{error:?}");
            assert_eq!(error.request_id().is_some(), db.engine().is_none());
        }
    }

    async fn no_attribute_value_appears_in_an_error_or_debug_output(db: &Fixture) {
        db.create_table::<Parsed>().await?;
        for attribute in ["colour", "size"] {
            db.put_raw_item::<Parsed>(item! { "id" => 0, attribute => "secret" }).await;
            let error = expect_error(Decode, Parsed::get(0).run(db)).await?;
            assert_eq!(error.attribute(), Some(attribute));
            assert!(!format!("{error:?}").contains("secret"), "{error:?}");
        }
        let m = Movie::fields();
        let debug_output = format!("{:?}", (m.title().eq("secret"), m.tags().insert(["secret"])));
        assert!(
            debug_output.contains("title") && !debug_output.contains("secret"),
            "{debug_output}"
        );
    }
);
