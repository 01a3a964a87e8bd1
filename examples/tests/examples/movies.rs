#[path = "../../movies/movie.rs"]
#[cfg_attr(not(feature = "aws"), expect(dead_code))]
mod movie;

use dynamo_model::engine::Engine;
use dynamo_model::prelude::*;

use self::movie::Movie;
use crate::support::{
    Backend, assert_contains_all, example_command, expect_failure, expect_success,
    on_both_backends, sample_path,
};

const INVENTED: &str = include_str!("../../movies/invented.json");

const REPORT: &str = "\
Loaded 14 films.

Films of 2010: 4
Rated 8.5 or more:
  The Cartographer's Goat (8.7)
  Time to Live (8.5)
Films of 1992 with titles between A and L: 2
Films of the 1950s: 3
Films without a rating: 3
";

fn write_temp_file(contents: impl AsRef<[u8]>) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, contents).unwrap();
    file
}

#[test]
fn runs_on_the_builtin_films() {
    assert_contains_all(
        &expect_success(&mut example_command("movies")),
        &[REPORT, "a rating of 7.5."],
    );
}

#[test]
fn reads_a_file_with_a_bom_and_crlf() {
    let file = write_temp_file(format!("\u{feff}{}", INVENTED.replace('\n', "\r\n")));
    assert_contains_all(&expect_success(example_command("movies").arg(file.path())), &[REPORT]);
}

#[test]
fn reports_duplicate_keys_in_a_file() {
    let file = write_temp_file(INVENTED.replace("Hot Partition", "Eventually Consistent"));
    let report = expect_success(example_command("movies").arg(file.path()));
    assert_contains_all(&report, &["Loaded 13 films.", "same year and title: 1\n"]);
}

#[test]
fn a_malformed_file_error_has_the_path_position_and_cause() {
    let changed = |from, to: &str| INVENTED.replacen(from, to, 1).into_bytes();
    for (contents, position, cause) in [
        (Vec::new(), "line 1 column 0", "EOF"),
        (INVENTED[..20].into(), "line 2 column 18", "EOF"),
        (changed("1954", "\"1954\""), "line 3 column 17", "string \"1954\", expected u16"),
        (changed("1954", "-1"), "line 3 column 13", "`-1`, expected u16"),
        (changed("\"year\": 1954, ", ""), "line 3 column", "missing field `year`"),
        (changed("rating", "Rating"), "line 2 column", "unknown field `Rating`"),
        (changed("Seven Umbrellas", ""), "film number 2", "`title` is empty"),
        (changed("Adventure", &"x".repeat(500_000)), "film number 2", "limit of 409600"),
        (b"[\"Am\xe9lie\"]".into(), "index 4", "UTF-8"),
    ] {
        let file = write_temp_file(contents);
        let stderr = expect_failure(example_command("movies").arg(file.path()));
        assert_contains_all(&stderr, &[file.path().to_str().unwrap(), position, cause]);
    }
    assert_contains_all(
        &expect_failure(example_command("movies").arg("absent.json")),
        &["absent.json", "os error"],
    );
    assert_contains_all(&expect_failure(example_command("movies").arg("--asw")), &["usage"]);
}

#[cfg(feature = "aws")]
#[tokio::test]
async fn runs_twice_on_an_endpoint_and_keeps_other_tables_unchanged() {
    let engine = Engine::new();
    let db = Db::from(engine.clone());
    let existing = movie::load_builtin_movies().unwrap().remove(0);
    db.create_table::<Movie>().await.unwrap();
    existing.create().run(&db).await.unwrap();

    let server = dynamo_engine::Server::start(engine.clone()).unwrap();
    let mut command = example_command("movies");
    command.arg("--aws").env("AWS_ENDPOINT_URL", server.endpoint()).envs([
        ("AWS_REGION", "us-east-1"),
        ("AWS_ACCESS_KEY_ID", "dummy"),
        ("AWS_SECRET_ACCESS_KEY", "dummy"),
        ("AWS_CONFIG_FILE", "absent"),
        ("AWS_SHARED_CREDENTIALS_FILE", "absent"),
    ]);
    for _ in 0..2 {
        assert_contains_all(&expect_success(&mut command), &["Created the table example-", REPORT]);
    }

    let tables = engine.client().list_tables().send().await.unwrap();
    assert_eq!(tables.table_names(), ["Movies"]);
    assert_eq!(Movie::scan().all(&db).await.unwrap(), [existing]);
}

#[cfg(not(feature = "aws"))]
#[test]
fn aws_flag_error_names_the_required_feature() {
    assert_contains_all(
        &expect_failure(example_command("movies").arg("--aws")),
        &["--features aws"],
    );
}

#[test]
#[ignore = "needs the sample data"]
fn runs_on_the_sample_data() {
    let report = expect_success(example_command("movies").arg(sample_path("moviedata.json")));
    let of_2010 = "2010: 244\nRated 8.5 or more:\n  Inception (8.8)\n  Senna (8.5)\nFilms";
    assert_contains_all(&report, &["Loaded 4609 films.", of_2010]);
}

on_both_backends!(
    #[ignore = "needs the sample data"]
    queries_and_scans_the_sample_data
);
async fn queries_and_scans_the_sample_data(backend: Backend) {
    let db = &backend(Engine::new());
    let mut movies = movie::read_movies(&sample_path("moviedata.json"), db).unwrap();
    db.create_table::<Movie>().await.unwrap();
    Movie::put_all(&movies).run(db).await.unwrap();

    let mut stored = Movie::scan().all(db).await.unwrap();
    for films in [&mut movies, &mut stored] {
        films.sort_by_key(|film| (film.year, film.title.clone()));
    }
    assert_eq!(stored.len(), 4609);
    assert!(stored == movies, "a stored film differs from the file's");

    let best = Movie::query(2010).filter(|m| m.info().rating().ge(8.5)).all(db).await.unwrap();
    let best = Vec::from_iter(best.iter().map(|film| (film.title.as_str(), film.info.rating)));
    assert_eq!(best, [("Inception", Some(8.8)), ("Senna", Some(8.5))]);

    for (query, expected) in [
        (Movie::query(2010), 244),
        (Movie::query(1985), 45),
        (Movie::query(1992).range(|title| title.between("A", "L")), 28),
    ] {
        assert_eq!(query.clone().count(db).await.unwrap(), expected);
        assert_eq!(query.all(db).await.unwrap().len(), expected);
    }
    for (scan, expected) in [
        (Movie::scan().filter(|m| m.year().between(1950, 1959)), 73),
        (Movie::scan().filter(|m| m.info().rating().is_none()), 204),
    ] {
        assert_eq!(scan.clone().count(db).await.unwrap(), expected);
        assert_eq!(scan.parallel(4).all(db).await.unwrap().len(), expected);
    }
}
