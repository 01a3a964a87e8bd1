//! Updates whose result the client computes: it must be what DynamoDB stores.

use dynamo_model::prelude::*;
use dynamo_model::{Result, item};

use crate::harness::Fixture;
use crate::models::*;

#[derive(Model, Debug, Default)]
struct Gauge {
    #[model(hash_key)]
    id: u8,
    level: f64,
    rough: f32,
}

/// A change of `Movie` for each attribute, picked by `random`.
fn generate_changes(random: &mut fastrand::Rng) -> Vec<Change<Movie>> {
    let m = Movie::fields();
    let word = ["a", "b", "c"][random.usize(..3)];
    let (genres, awards) = (m.info().genres(), m.info().awards());
    let choices = [
        vec![m.views().add(1), m.views().set(3), m.views().remove()],
        vec![m.tags().insert([word]), m.tags().delete([word]), m.tags().remove()],
        vec![
            m.info().rating().add(0.5),
            m.info().rating().set_if_absent(2.0),
            m.info().rating().remove(),
        ],
        vec![
            genres.append([word]),
            genres.prepend([word, "z"]),
            genres.at(0).remove().and(genres.at(1).set(word)),
            genres.at(1).remove().and(genres.at(0).copy_from(&genres.at(1))),
        ],
        vec![awards.key(word).add(1), awards.key(word).set(None), awards.key(word).remove()],
    ];
    let pick = |choices: Vec<_>| random.bool().then(|| random.choice(choices)).flatten();
    choices.into_iter().filter_map(pick).chain([m.info().minutes().add(1)]).collect()
}

suite!(
    async fn a_float_keeps_adding_once_its_exact_sum_has_too_many_digits(db: &Fixture) {
        db.create_table::<Gauge>().await?;
        Gauge::default().put().run(db).await?;
        let add = |amount: f64| Gauge::update(0, move |g| g.level().add(amount));
        let mut sums = Vec::new();
        for amount in [5.551115123125783e-17, 999_999.0, 1.0, 1e60] {
            sums.push(add(amount).run(db).await?.level);
        }
        assert_eq!(sums, [5.551115123125783e-17, 999_999.0, 1e6, 1e60]);

        db.put_raw_item::<Gauge>(item! { "id" => 0, "level" => 0, "rough" => "1e-35".parse::<dynamo_model::Number>().unwrap() }).await;
        Transaction::new().with(Gauge::update(0, |g| g.rough().add(1e6))).run(db).await?;
        assert_eq!(Gauge::get(0).run(db).await?.map(|gauge| gauge.rough), Some(1e6));
    }
);

engine_suite!(
    async fn an_exactly_once_update_returns_what_a_plain_one_does(db: &Fixture) {
        load_movies(db, &[build_movie(1, "a"), build_movie(2, "a")]).await?;
        let (mut random, mut success_count) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..150 {
            let changes = generate_changes(&mut random);
            let update = |year| Movie::update((year, "a"), |_| changes.clone());
            let normalize = |outcome: Result<Movie>| {
                outcome.map(|movie| Movie { year: 0, ..movie }).map_err(|error| error.kind())
            };
            let expected = normalize(update(1).run(db).await);
            assert_eq!(normalize(update(2).exactly_once().run(db).await), expected, "{changes:?}");
            success_count += usize::from(expected.is_ok());
        }
        assert!(success_count > 100, "only {success_count} updates succeeded");
    }
);
