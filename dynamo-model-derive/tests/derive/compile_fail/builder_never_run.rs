#![deny(unused_must_use)]

use dynamo_model::prelude::*;
use dynamo_model::tables::Models;

#[derive(Model)]
#[model(global_index(by_name, hash_key = name))]
struct User {
    #[model(hash_key)]
    id: u8,
    name: String,
}

fn forget(db: &Db, user: User) {
    user.create();
    user.put();
    user.upsert(|u| u.name().set("a"));
    User::update(1, |u| u.name().set("a"));
    User::delete(1);
    User::check(1);
    User::get(1);
    User::get_all([1]);
    User::put_all([&user]);
    User::by_name().query("a");
    User::scan();
    User::scan().stream(db);
    User::fields().name().set("a");
    User::fields().name().eq("a");
    Transaction::new().with(user.put());
    db.create_table::<User>();
    db.statement("SELECT * FROM User");
    Models::new().backfill(db);
}

async fn plan(db: &Db) -> dynamo_model::Result<()> {
    Models::new().migration(db).await?;
    Ok(())
}

fn main() {
    let _ = (forget, plan);
}
