//! The model, and the JSON files that hold films.

use std::path::Path;

use anyhow::{Context, Result};
use dynamo_model::prelude::*;
use jiff::Timestamp;
use serde::Deserialize;

#[derive(Model, Deserialize, Debug, PartialEq)]
#[model(table = "Movies")]
#[serde(deny_unknown_fields)]
pub struct Movie {
    #[model(hash_key)]
    pub year: u16,
    #[model(range_key)]
    pub title: String,
    pub info: Info,
}

#[derive(Attribute, Deserialize, Debug, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct Info {
    pub rating: Option<f64>,
    pub rank: Option<u32>,
    pub release_date: Option<Timestamp>,
    pub running_time_secs: Option<u32>,
    pub plot: Option<String>,
    pub image_url: Option<String>,
    #[model(default)]
    #[serde(default)]
    pub genres: Vec<String>,
    #[model(default)]
    #[serde(default)]
    pub directors: Vec<String>,
    #[model(default)]
    #[serde(default)]
    pub actors: Vec<String>,
}

/// A few fictional films.
pub fn load_builtin_movies() -> Result<Vec<Movie>> {
    parse_movies(include_bytes!("invented.json"))
}

/// Reads a JSON array of films, all of which `db` can store.
pub fn read_movies(path: &Path, db: &Db) -> Result<Vec<Movie>> {
    let read = || -> Result<_> {
        let movies = parse_movies(&std::fs::read(path)?)?;
        for (number, movie) in (1..).zip(&movies) {
            // This sends nothing, but rejects an empty key or an item that is too large.
            movie.put().request(db).with_context(|| format!("film number {number}"))?;
        }
        Ok(movies)
    };
    read().with_context(|| format!("cannot read films from {}", path.display()))
}

fn parse_movies(bytes: &[u8]) -> Result<Vec<Movie>> {
    let text = str::from_utf8(bytes).context("the file must be saved as UTF-8")?;
    Ok(serde_json::from_str(text.trim_start_matches('\u{feff}'))?)
}
