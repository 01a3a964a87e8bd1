//! Finds users by a scan, and by four global indexes:
//! `cargo run -p dynamo-model-examples --example users`.

use dynamo_model::prelude::*;

#[derive(Model)]
#[model(table = "userDetails", rename_all = "camelCase")]
#[model(global_index(by_email, name = "email-index", hash_key = email))]
#[model(global_index(by_phone, name = "phoneNumber-index", hash_key = phone_number, keys_only))]
#[model(global_index(by_position, name = "position-index", hash_key = position, range_key = last_name))]
#[model(global_index(
    by_organization,
    name = "organizationId-index",
    hash_key = organization_id,
    range_key = last_name,
    project = [first_name],
))]
struct User {
    #[model(hash_key)]
    id: u32,
    first_name: String,
    last_name: String,
    email: String,
    /// `None` leaves the user out of `phoneNumber-index`.
    phone_number: Option<String>,
    position: Position,
    organization_id: String,
}

#[derive(Attribute, Clone, Copy)]
#[model(rename_all = "SCREAMING_SNAKE_CASE")]
enum Position {
    Administrator,
    Engineer,
}

#[tokio::main]
async fn main() -> dynamo_model::Result<()> {
    let db = Db::memory();
    db.create_table::<User>().await?;
    User::put_all(build_sample_users()).run(&db).await?;

    // A scan can filter on any attribute, but consumes capacity for every item of the table.
    println!("Scan for alice@example.com, first name Alice:");
    let scan =
        User::scan().filter(|u| u.email().eq("alice@example.com") & u.first_name().eq("Alice"));
    for user in scan.all(&db).await? {
        println!("  {} {}", user.first_name, user.last_name);
    }

    // A query reads only the items that have its key.
    println!("Query for ADMINISTRATOR:");
    for user in User::by_position().query(Position::Administrator).all(&db).await? {
        println!("  {} {} of {}", user.first_name, user.last_name, user.organization_id);
    }

    if let Some(user) = User::by_email().query("bob@example.com").first(&db).await? {
        println!("bob@example.com is user {}", user.id);
    }

    // These indexes project only some fields, and so do their results: `member.email` does not
    // compile.
    println!("Members of acme:");
    for member in User::by_organization().query("acme").all(&db).await? {
        println!("  {} {}", member.first_name, member.last_name);
    }
    if let Some(keys) = User::by_phone().query("555-0103").first(&db).await? {
        println!("555-0103 is user {}", keys.id);
    }
    println!("Users with a phone: {}", User::by_phone().scan().count(&db).await?);
    Ok(())
}

fn build_sample_users() -> [User; 4] {
    [
        (1, "Alice", "Oak", Some("555-0101"), Position::Administrator, "acme"),
        (2, "Bob", "Birch", None, Position::Engineer, "acme"),
        (3, "Carol", "Elm", Some("555-0103"), Position::Administrator, "globex"),
        (4, "Dave", "Pine", Some("555-0104"), Position::Engineer, "globex"),
    ]
    .map(|(id, first_name, last_name, phone_number, position, organization)| User {
        id,
        first_name: first_name.into(),
        last_name: last_name.into(),
        email: format!("{}@example.com", first_name.to_lowercase()),
        phone_number: phone_number.map(Into::into),
        position,
        organization_id: organization.into(),
    })
}
