use std::path::{Path, PathBuf};
use std::process::Command;

use dynamo_model::Db;
use dynamo_model::engine::Engine;

/// A command that runs the example `name`, with an environment that has no AWS configuration.
pub fn example_command(name: &str) -> Command {
    let test = std::env::current_exe().unwrap();
    let file = Path::new("examples").join(name).with_extension(std::env::consts::EXE_EXTENSION);
    let program =
        test.ancestors().map(|directory| directory.join(&file)).find(|path| path.is_file());
    let program = program.expect("`cargo test` builds the examples unless it is given `--test`");
    let mut command = Command::new(program);
    command.env_clear().env("AWS_EC2_METADATA_DISABLED", "true");
    command
}

/// Runs `command`, asserts that it succeeds, and returns its standard output.
pub fn expect_success(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Runs `command`, asserts that it fails without a panic, and returns its standard error.
pub fn expect_failure(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(1), "{stderr}");
    stderr
}

#[track_caller]
pub fn assert_contains_all(text: &str, expected_parts: &[&str]) {
    for part in expected_parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

pub fn sample_path(name: &str) -> PathBuf {
    let directory = std::env::var_os("DYNAMO_MODEL_SAMPLE_DATA");
    Path::new(&directory.expect("DYNAMO_MODEL_SAMPLE_DATA names the directory of samples"))
        .join(name)
}

/// Connects a `Db` to an engine, directly or through the SDK.
pub type Backend = fn(Engine) -> Db;

/// Makes a module of two tests from `async fn name(backend: Backend)`.
macro_rules! on_both_backends {
    ($(#[$attribute:meta])* $test:ident) => {
        mod $test {
            #[tokio::test]
            $(#[$attribute])*
            async fn engine() {
                super::$test(dynamo_model::Db::from).await;
            }

            #[cfg(feature = "aws")]
            #[tokio::test]
            $(#[$attribute])*
            async fn sdk() {
                super::$test(|engine| engine.client().into()).await;
            }
        }
    };
}
pub(crate) use on_both_backends;
