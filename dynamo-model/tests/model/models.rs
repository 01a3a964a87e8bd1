//! Models and fixture data that several test modules share.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use dynamo_model::Result;
use dynamo_model::prelude::*;

#[derive(Model, Clone, Debug, Default, PartialEq)]
#[model(table = "Movies")]
pub struct Movie {
    #[model(hash_key)]
    pub year: u16,
    #[model(range_key)]
    pub title: String,
    pub info: Info,
    #[model(default)]
    pub views: u8,
    pub tags: BTreeSet<String>,
    pub studio: Option<Studio>,
}

#[derive(Attribute, Clone, Debug, Default, PartialEq)]
pub struct Info {
    pub rating: Option<f64>,
    #[model(default)]
    pub genres: Vec<String>,
    #[model(default)]
    pub awards: BTreeMap<String, Option<u32>>,
    #[model(default = get_default_minutes)]
    pub minutes: u16,
}

fn get_default_minutes() -> u16 {
    120
}

#[derive(Attribute, Clone, Debug, Default, PartialEq)]
pub struct Studio {
    pub name: String,
    /// Named like an operator.
    #[model(default)]
    pub size: u32,
}

pub fn build_movie(year: u16, title: &str) -> Movie {
    Movie { year, title: title.to_owned(), ..Movie::default() }
}

pub fn get_titles<'a>(movies: impl IntoIterator<Item = &'a Movie>) -> Vec<&'a str> {
    movies.into_iter().map(|movie| &*movie.title).collect()
}

/// Creates the `Movies` table and stores `movies`.
pub async fn load_movies(db: &Db, movies: &[Movie]) -> Result<()> {
    db.create_table::<Movie>().await?;
    Movie::put_all(movies).run(db).await
}

/// Builds `count` movies of the year 2000, each with its index as `title` and `views`.
pub fn build_numbered_movies(count: u8) -> Vec<Movie> {
    (0..count).map(|views| Movie { views, ..build_movie(2000, &format!("{views:03}")) }).collect()
}

#[derive(Model, Clone, Debug, PartialEq)]
pub struct Account {
    #[model(hash_key)]
    pub id: String,
    pub balance: u64,
}

pub fn build_account(id: &str, balance: u64) -> Account {
    Account { id: id.to_owned(), balance }
}

/// Stops the clock, and stores the account `a` with a balance of zero.
pub async fn create_account(db: &Db) -> Result<()> {
    db.clock().advance(Duration::ZERO);
    db.create_table::<Account>().await?;
    build_account("a", 0).put().run(db).await
}
