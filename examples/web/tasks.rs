//! The model and its routes. Handlers take a `Db`, and are independent of its backend.

use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router, routing};
use dynamo_model::prelude::*;
use jiff::civil::Date;
use serde::{Deserialize, Deserializer, Serialize};

use super::error::ApiError;

#[derive(Model, Serialize)]
#[model(table = "Tasks")]
pub struct Task {
    #[model(hash_key)]
    project: String,
    #[model(range_key)]
    id: String,
    title: String,
    done: bool,
    due: Option<Date>,
    #[model(version)]
    version: u64,
}

pub fn build_router(db: Db) -> Router {
    Router::new()
        .route("/projects/{project}/tasks", routing::get(list_tasks).post(create_task))
        .route(
            "/projects/{project}/tasks/{id}",
            routing::get(read_task).patch(patch_task).delete(delete_task),
        )
        .with_state(db)
}

#[derive(Deserialize)]
struct ListParameters {
    after: Option<Cursor>,
    limit: Option<usize>,
    done: Option<bool>,
}

async fn list_tasks(
    State(db): State<Db>,
    Path(project): Path<String>,
    Query(parameters): Query<ListParameters>,
) -> Result<Json<Page<Task>>, ApiError> {
    // A request scans at most 1,000 tasks, however few match. Its cursor continues from there.
    let mut query = Task::query(project).after(parameters.after).max_scanned(1000);
    if let Some(done) = parameters.done {
        query = query.filter(|t| t.done().eq(done));
    }
    Ok(Json(query.page(&db, parameters.limit.unwrap_or(20).clamp(1, 100)).await?))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NewTask {
    id: String,
    title: String,
    due: Option<Date>,
}

async fn create_task(
    State(db): State<Db>,
    Path(project): Path<String>,
    Json(NewTask { id, title, due }): Json<NewTask>,
) -> Result<(StatusCode, Task), ApiError> {
    let task = Task { project, id, title, done: false, due, version: 0 };
    Ok((StatusCode::CREATED, task.create().return_new().run(&db).await?))
}

async fn read_task(
    State(db): State<Db>,
    Path(key): Path<(String, String)>,
) -> Result<Task, ApiError> {
    let task = Task::get(key).consistent().run(&db).await?;
    task.ok_or_else(|| ApiError(StatusCode::NOT_FOUND, "there is no such task".into()))
}

/// A field that is left out stays as it is, and `"due": null` clears the date.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Patch {
    #[serde(default, deserialize_with = "deserialize_some")]
    title: Option<String>,
    #[serde(default, deserialize_with = "deserialize_some")]
    done: Option<bool>,
    #[serde(default, deserialize_with = "deserialize_some")]
    due: Option<Option<Date>>,
}

fn deserialize_some<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    field: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(field).map(Some)
}

async fn patch_task(
    State(db): State<Db>,
    Path(key): Path<(String, String)>,
    headers: HeaderMap,
    Json(patch): Json<Patch>,
) -> Result<Task, ApiError> {
    let update = Task::update(key, |t| {
        [
            patch.title.map(|title| t.title().set(title)),
            patch.done.map(|done| t.done().set(done)),
            patch.due.map(|due| t.due().set(due)),
        ]
    });
    Ok(update.if_version(parse_if_match(&headers)?).run(&db).await?)
}

async fn delete_task(
    State(db): State<Db>,
    Path(key): Path<(String, String)>,
    headers: HeaderMap,
) -> Result<StatusCode, ApiError> {
    Task::delete(key).if_version(parse_if_match(&headers)?).run(&db).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// The response has the task's version as its `ETag`.
impl IntoResponse for Task {
    fn into_response(self) -> Response {
        ([(header::ETAG, format!("\"{}\"", self.version))], Json(self)).into_response()
    }
}

/// Parses the version that the client last read. Without it, one client could overwrite another's
/// change.
fn parse_if_match(headers: &HeaderMap) -> Result<u64, ApiError> {
    let tag = headers.get(header::IF_MATCH).and_then(|tag| tag.to_str().ok());
    tag.and_then(|tag| tag.trim_matches('"').parse().ok()).ok_or_else(|| {
        ApiError(StatusCode::PRECONDITION_REQUIRED, "send the task's ETag as If-Match".into())
    })
}
