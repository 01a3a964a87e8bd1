//! The threads that serve connections.
//!
//! A connection stays on one thread, which it has to itself while connections are few. So a call
//! that takes long or waits for the disk blocks no other connection, and no request pays for waking
//! a second thread, as each does on a work-stealing runtime.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use tokio::runtime::{Builder, Runtime};
use tokio::sync::mpsc;

const MAX_THREADS: usize = 16;

type Task = Pin<Box<dyn Future<Output = ()> + Send>>;

/// Threads start as they are needed. Dropping this ends their tasks and waits for them.
#[derive(Default)]
pub struct Workers(Vec<Worker>);

struct Worker {
    tasks: mpsc::UnboundedSender<Task>,
    /// Each unfinished task holds a clone.
    load: Arc<()>,
    thread: JoinHandle<()>,
}

pub fn build_runtime() -> io::Result<Runtime> {
    Builder::new_current_thread().enable_all().build()
}

impl Workers {
    /// Runs `task` on the least busy thread. It is dropped if the system allows no thread at all.
    pub fn spawn(&mut self, task: impl Future<Output = ()> + Send + 'static) {
        self.0.retain(|worker| !worker.tasks.is_closed());
        if self.0.len() < MAX_THREADS && self.0.iter().all(|worker| worker.task_count() > 0) {
            self.0.extend(Worker::spawn_thread());
        }
        if let Some(worker) = self.0.iter().min_by_key(|worker| worker.task_count()) {
            let load = worker.load.clone();
            drop(worker.tasks.send(Box::pin(async move {
                task.await;
                drop(load);
            })));
        }
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        let threads: Vec<_> = self.0.drain(..).map(|worker| worker.thread).collect();
        threads.into_iter().for_each(|thread| drop(thread.join()));
    }
}

impl Worker {
    fn spawn_thread() -> io::Result<Self> {
        let (tasks, mut inbox) = mpsc::unbounded_channel();
        let thread = thread::Builder::new().name("dynamo-engine".into()).spawn(move || {
            let Ok(runtime) = build_runtime() else { return };
            runtime.block_on(async {
                while let Some(task) = inbox.recv().await {
                    tokio::spawn(task);
                }
            });
        })?;
        Ok(Self { tasks, load: Arc::default(), thread })
    }

    fn task_count(&self) -> usize {
        Arc::strong_count(&self.load) - 1
    }
}
