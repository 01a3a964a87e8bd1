//! PartiQL statements: parameter binding, pagination and the `raw()` requirement for writes.

use dynamo_model::ErrorKind::*;
use dynamo_model::prelude::*;

use crate::harness::{Fixture, expect_error};
use crate::models::*;

suite!(
    async fn a_statement_binds_values_and_decodes_every_page(db: &Fixture) {
        let enlarge = |movie| Movie { tags: ["x".repeat(300_000)].into(), ..movie };
        load_movies(db, &Vec::from_iter(build_numbered_movies(9).into_iter().map(enlarge))).await?;
        let table = db.table_name::<Movie>();
        let select = db
            .statement(format!(r#"SELECT * FROM "{table}" WHERE "year" = ? AND title > ?"#))
            .bind(&2000);
        let found: Vec<Movie> = select.clone().bind_text("001").consistent().all().await?;
        assert_eq!(get_titles(&found), ["002", "003", "004", "005", "006", "007", "008"]);
        assert_eq!(select.clone().bind_text("z' OR title > '").all::<Movie>().await?, []);
        expect_error(InvalidRequest, select.run()).await?;
        expect_error(
            Decode,
            db.statement(format!(r#"SELECT title FROM "{table}""#)).all::<Movie>(),
        )
        .await?;
    }

    async fn a_raw_statement_can_write(db: &Fixture) {
        db.create_table::<Account>().await?;
        let text = format!(
            r#"INSERT INTO "{}" VALUE {{'id': ?, 'balance': ?}}"#,
            db.table_name::<Account>()
        );
        let insert = db.statement(text).bind_text("a").bind(&7).raw();
        assert_eq!(insert.clone().run().await?, []);
        expect_error(AlreadyExists, insert.run()).await?;
        assert_eq!(Account::get("a").run(db).await?, Some(build_account("a", 7)));
    }
);

// Other servers differ in which comments they parse.
engine_suite!(
    async fn a_write_is_rejected_unless_it_is_raw(db: &Fixture) {
        db.create_table::<Account>().await?;
        build_account("a", 7).put().run(db).await?;
        let table = db.table_name::<Account>();
        let writes = [
            format!(r#"INSERT INTO "{table}" VALUE {{'id': 'b', 'balance': 1}}"#),
            format!(r#"update "{table}" SET balance = 0 WHERE id = 'a'"#),
            format!(r#"Delete FROM "{table}" WHERE id = 'a' RETURNING ALL OLD *"#),
        ];
        for prefix in ["", " \n\t", "-- SELECT\n", "--\r", "/* SELECT */", "/*/ */ /**/ --é\r\n"] {
            for write in &writes {
                let statement = db.statement(format!("{prefix}{write}"));
                let error = expect_error(InvalidRequest, statement.clone().run()).await?;
                assert!(error.to_string().contains("call `raw()`"), "{prefix}{write}: {error}");
                expect_error(InvalidRequest, statement.all::<Account>()).await?;
            }
            let select = db.statement(format!(r#"{prefix}select * FROM "{table}""#));
            assert_eq!(select.all::<Account>().await?, [build_account("a", 7)], "{prefix}");
        }
        for malformed in ["", "é", "-", "/* SELECT", "-- SELECT"] {
            expect_error(InvalidRequest, db.statement(malformed).run()).await?;
        }
    }
);
