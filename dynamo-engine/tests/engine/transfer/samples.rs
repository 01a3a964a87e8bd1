//! AWS's sample data survives an import, an export and a second import.

use std::path::PathBuf;

use dynamo_engine::Engine;
use dynamo_engine::transfer::{Export, Import};

use super::{describe_table, list_tables, run_import, sorted_items};

fn import_sample(name: &str) -> Import<'static> {
    let directory =
        std::env::var_os("DYNAMO_MODEL_SAMPLE_DATA").expect("the sample data's directory");
    Import::new().path(PathBuf::from(directory).join(name))
}

fn assert_round_trip(engine: &Engine, counts: &[usize]) {
    let directory = tempfile::tempdir().unwrap();
    Export::new().save_s3_layout(engine, directory.path()).unwrap();
    let (copy, _) = run_import(Import::new().path(directory.path()));
    let all = |engine| {
        list_tables(engine).iter().map(|table| sorted_items(engine, table)).collect::<Vec<_>>()
    };
    assert_eq!(all(engine).iter().map(Vec::len).collect::<Vec<_>>(), counts);
    assert!(all(&copy) == all(engine));

    // Importing the lines over the table finds every item as it is.
    for (table, &count) in list_tables(engine).iter().zip(counts) {
        let file = directory.path().join(table);
        Export::new().table(table).lossy(true).save_json_lines(engine, &file).unwrap();
        let imported = Import::new().path(file).table(table).run(&copy).unwrap();
        assert_eq!(imported.tables[0].unchanged, count as u64);
    }
}

#[test]
#[ignore = "needs the sample data"]
fn sample_data_films() {
    let import =
        import_sample("moviedata.json").table("Movies").hash_key("year").range_key("title");
    assert_round_trip(&run_import(import).0, &[4609]);
}

#[test]
#[ignore = "needs the sample data"]
fn sample_data_guide() {
    let (engine, guide) =
        (Engine::new(), |table| import_sample(&format!("guide-samples/{table}.json")));
    for import in [
        guide("Forum").hash_key("Name"),
        guide("ProductCatalog").hash_key("Id"),
        guide("Reply").hash_key("Id").range_key("ReplyDateTime"),
        guide("Thread").hash_key("ForumName").range_key("Subject"),
    ] {
        import.run(&engine).unwrap();
    }
    assert_round_trip(&engine, &[2, 8, 4, 3]);
}

#[test]
#[ignore = "needs the sample data"]
fn sample_data_shop() {
    let (engine, _) = run_import(import_sample("online-shop.json"));
    let indexes = describe_table(&engine, "OnlineShop").global_secondary_indexes.unwrap();
    assert_eq!(indexes.iter().map(|index| index.item_count).collect::<Vec<_>>(), [10, 8]);
    assert_round_trip(&engine, &[20]);
}
