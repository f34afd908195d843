//! Arguments, files, streams and exit codes: the only I/O. Knows nothing of clusters.

mod arguments;
mod compare;
mod files;
mod init;
mod manual;
mod streams;

use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use keelc::Compilation;

use arguments::{Arguments, Command, DiagnosticFormat, ExplainFormat, Manifests, Reading};

#[derive(Clone, Copy)]
enum Exit {
    Fine = 0,
    /// The input has errors, or the output is stale.
    Refused = 1,
    /// Wrong usage, or an I/O failure.
    Failed = 2,
    /// `diff --fail-on` found what it was to fail on.
    Tripped = 3,
}

/// An error is a sentence for the user.
type Outcome = Result<Exit, String>;

pub fn run() -> ExitCode {
    let exit = dispatch(Arguments::parse().command).unwrap_or_else(|failure| {
        streams::warn(&format!("error: {failure}\n"));
        Exit::Failed
    });
    ExitCode::from(exit as u8)
}

fn dispatch(command: Command) -> Outcome {
    match command {
        Command::Compile { manifests, out, check, no_provider, reading } => {
            let compilation = compile(&manifests, &reading, no_provider)?;
            match (compilation.terraform(), out) {
                (None, _) => Ok(Exit::Refused),
                (Some(terraform), None) => streams::print(terraform),
                (Some(terraform), Some(folder)) if check => {
                    check_fresh(&folder.join(files::OUTPUT), terraform)
                }
                (Some(terraform), Some(folder)) => {
                    files::write_output(&folder, terraform).map(|()| Exit::Fine)
                }
            }
        }
        Command::Check { manifests, reading } => {
            Ok(compile(&manifests, &reading, false)?.terraform().map_or(Exit::Refused, |_| Exit::Fine))
        }
        Command::Explain { manifests, format, reading } => {
            match compile(&manifests, &reading, false)?.explain() {
                None => Ok(Exit::Refused),
                Some(explanation) => streams::print(&match format {
                    ExplainFormat::Text => explanation.text(),
                    ExplainFormat::Json => explanation.json(),
                    ExplainFormat::Mermaid => explanation.mermaid(),
                }),
            }
        }
        Command::Diff { old, new, format, fail_on, reading } => {
            compare::run(&old, &new, format, fail_on, &reading)
        }
        Command::Init(starter) => init(&starter),
        Command::Man => streams::print(&manual::page().map_err(|error| error.to_string())?),
        Command::Schema => streams::print(&keelc::schema()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "keelc", &mut script);
            streams::print(&String::from_utf8_lossy(&script))
        }
    }
}

/// Compiles, and prints the diagnostics.
fn compile(manifests: &Manifests, reading: &Reading, no_provider: bool) -> Result<Compilation, String> {
    let mut options = reading.options();
    options.no_provider = no_provider;
    let compilation = keelc::compile(files::read_manifests(&manifests.paths)?, &options);
    streams::report(compilation.report(), reading.diagnostics);
    Ok(compilation)
}

/// The manifest is compiled before it is printed, so that a bad flag is caught by the one validator.
fn init(starter: &init::Starter) -> Outcome {
    let key =
        starter.ssh_public_key.as_ref().map(|path| files::read(path, files::MANIFEST_BYTES)).transpose()?;
    let manifest = starter.manifest(key.as_ref().map(|key| String::from_utf8_lossy(key)).as_deref())?;
    let compilation =
        keelc::compile(vec![keelc::Source::new("<init>", manifest.as_str())], &keelc::Options::default());
    if compilation.terraform().is_none() && key.is_some_and(|key| key.starts_with(b"-----")) {
        return Err("--ssh-public-key names a private key. Give the .pub file.".to_owned());
    }
    streams::report(compilation.report(), DiagnosticFormat::Human);
    compilation.terraform().map_or(Ok(Exit::Failed), |_| streams::print(&manifest))
}

fn check_fresh(path: &Path, fresh: &str) -> Outcome {
    // Git may have checked the file out with Windows line ends.
    let current = files::read_if_there(path)?.map(|text| text.replace("\r\n", "\n"));
    if current.as_deref() == Some(fresh) {
        return Ok(Exit::Fine);
    }
    let name = path.display().to_string();
    let state = if current.is_some() { "stale" } else { "missing" };
    let current = current.unwrap_or_default();
    streams::print(
        &similar::TextDiff::from_lines(current.as_str(), fresh)
            .unified_diff()
            .header(&name, &format!("{name} (fresh)"))
            .to_string(),
    )?;
    streams::warn(&format!("{name} is {state}. Run the same command without --check to write it.\n"));
    Ok(Exit::Refused)
}
