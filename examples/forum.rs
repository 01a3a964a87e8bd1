//! Threads and their replies, with a range of dates and a local index:
//! `cargo run -p dynamo-model-examples --example forum`.

use anyhow::Result;
use dynamo_model::prelude::*;
use jiff::Timestamp;

#[derive(Model)]
#[model(rename_all = "PascalCase")]
struct Thread {
    #[model(hash_key)]
    forum_name: String,
    #[model(range_key)]
    subject: String,
    last_posted_by: Option<String>,
}

#[derive(Model)]
#[model(rename_all = "PascalCase")]
#[model(local_index(by_author, name = "PostedBy-Index", range_key = posted_by, project = [message]))]
struct Reply {
    #[model(hash_key, rename = "Id")]
    thread: String,
    #[model(range_key, rename = "ReplyDateTime")]
    posted_at: Timestamp,
    posted_by: String,
    message: String,
    likes: u32,
}

impl Thread {
    fn partition_key(&self) -> String {
        format!("{}#{}", self.forum_name, self.subject)
    }

    /// Stores the reply and updates its thread, atomically.
    async fn post_reply(
        &self,
        db: &Db,
        posted_at: Timestamp,
        author: &str,
        text: &str,
    ) -> Result<()> {
        let (posted_by, message) = (author.into(), text.into());
        let reply = Reply { thread: self.partition_key(), posted_at, posted_by, message, likes: 0 };
        let update_thread = Thread::update(self.key(), |t| t.last_posted_by().set(author));
        Ok(Transaction::new().with(reply.create()).with(update_thread).run(db).await?)
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let db = Db::memory();
    db.create_table::<Thread>().await?;
    db.create_table::<Reply>().await?;

    let [keys, paging] = ["Choosing keys", "Empty pages"].map(|subject| Thread {
        forum_name: "DynamoDB".into(),
        subject: subject.into(),
        last_posted_by: None,
    });
    Thread::put_all([&keys, &paging]).run(&db).await?;
    for (thread, time, author, text) in [
        (&keys, "2026-03-01T09:00Z", "alice", "Start from the questions you will ask."),
        (&keys, "2026-03-09T14:30Z", "bob", "What if I don't know them yet?"),
        (&keys, "2026-03-12T08:15Z", "alice", "A global index can be added later."),
        (&keys, "2026-04-02T17:45Z", "carol", "A local one cannot."),
        (&paging, "2026-03-10T11:00Z", "bob", "The filter runs after the limit."),
    ] {
        thread.post_reply(&db, time.parse()?, author, text).await?;
    }

    println!("Threads:");
    for thread in Thread::query("DynamoDB").all(&db).await? {
        let replies = Reply::query(thread.partition_key()).count(&db).await?;
        let last = thread.last_posted_by.as_deref().unwrap_or("nobody");
        println!("  {} (replies: {replies}, the last by {last})", thread.subject);
    }

    println!("Replies to {:?} from 8 to 15 March, newest first:", keys.subject);
    let from: Timestamp = "2026-03-08T00:00Z".parse()?;
    let to: Timestamp = "2026-03-15T00:00Z".parse()?;
    let week = Reply::query(keys.partition_key()).range(|time| time.between(from, to)).descending();
    for reply in week.all(&db).await? {
        println!("  {} {}: {}", reply.posted_at, reply.posted_by, reply.message);
    }

    // A local index can be read consistently. This one leaves out `likes`, and so do its results.
    println!("Replies to {:?} by alice:", keys.subject);
    let by_alice =
        Reply::by_author().query(keys.partition_key()).range(|author| author.eq("alice"));
    let mut replies: Vec<ReplyByAuthor> = by_alice.consistent().all(&db).await?;
    replies.sort_by_key(|reply| reply.posted_at); // Equal index keys have no defined order.
    for reply in replies {
        println!("  {} {}", reply.posted_at, reply.message);
    }
    Ok(())
}
