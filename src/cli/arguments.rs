//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

/// Compiles Kubernetes cluster manifests (kOps v1alpha2) to one reviewable kubernetes.tf.
#[derive(Parser)]
#[command(name = "keelc", version, after_help = EXAMPLES)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

const EXAMPLES: &str = "\
Examples:
  keelc init --cloud gce --name demo.example.com > cluster.yaml
  keelc compile cluster.yaml --out terraform/
  keelc explain cluster.yaml
  keelc diff old/cluster.yaml cluster.yaml --fail-on destroy

Exit codes:
  0  fine
  1  the input has errors, or the output is stale
  2  wrong usage, or a file could not be read or written
  3  diff --fail-on tripped";

#[derive(Subcommand)]
pub enum Command {
    /// Compile manifests to Terraform
    #[command(after_help = "\
Examples:
  keelc compile cluster.yaml > kubernetes.tf
  keelc compile manifests/ --out terraform/ --check
  keelc compile cluster.yaml --set spec.kubernetesVersion=1.35.0 --set nodes:spec.maxSize=5")]
    Compile {
        #[command(flatten)]
        manifests: Manifests,
        /// Write DIR/kubernetes.tf instead of printing it
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
        /// Write nothing; exit 1 with a diff if DIR/kubernetes.tf is stale
        #[arg(long, requires = "out")]
        check: bool,
        /// Leave out the provider block, for use as a child module
        #[arg(long)]
        no_provider: bool,
        #[command(flatten)]
        reading: Reading,
    },
    /// Report what is wrong with manifests, and print nothing else
    #[command(after_help = "Example:\n  keelc check manifests/ --strict --diagnostics github")]
    Check {
        #[command(flatten)]
        manifests: Manifests,
        #[command(flatten)]
        reading: Reading,
    },
    /// Show every decision, with its reason and the line that caused it
    #[command(
        after_help = "Examples:\n  keelc explain cluster.yaml\n  keelc explain manifests/ --format mermaid"
    )]
    Explain {
        #[command(flatten)]
        manifests: Manifests,
        /// How to print the decisions
        #[arg(long, default_value = "text")]
        format: ExplainFormat,
        #[command(flatten)]
        reading: Reading,
    },
    /// Show what applying NEW over OLD would do, with no credentials
    #[command(after_help = "\
--set and --strict apply to NEW alone.

Examples:
  git show main:cluster.yaml | keelc diff - cluster.yaml --fail-on destroy
  keelc diff cluster.yaml cluster.yaml --set nodes:spec.minSize=1
  keelc diff terraform/kubernetes.tf cluster.yaml --format markdown")]
    Diff {
        /// A manifest, a folder of them, a compiled kubernetes.tf, or - for standard input
        old: PathBuf,
        /// The same, after the change
        new: PathBuf,
        /// How to print the difference
        #[arg(long, default_value = "text")]
        format: DiffFormat,
        /// Exit 3 if anything is destroyed, or a machine, disk or address is replaced
        #[arg(long, value_name = "WHAT")]
        fail_on: Option<FailOn>,
        #[command(flatten)]
        reading: Reading,
    },
    /// Print a commented starter manifest
    #[command(
        after_help = "Example:\n  keelc init --cloud aws --name prod.example.com --zones eu-west-1a,eu-west-1b,eu-west-1c --control-plane 3"
    )]
    Init(Box<super::init::Starter>),
    /// Print the manifest's JSON Schema, for editors
    #[command(after_help = "Example:\n  keelc schema > keelc.schema.json")]
    Schema,
    /// Print a shell's completion script
    #[command(
        after_help = "Example:\n  keelc completions bash > ~/.local/share/bash-completion/completions/keelc"
    )]
    Completions { shell: clap_complete::Shell },
    /// Print the manual page
    #[command(after_help = "Example:\n  keelc man > ~/.local/share/man/man1/keelc.1")]
    Man,
}

#[derive(Args)]
pub struct Manifests {
    /// A file, a folder of YAML files, or - for standard input
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,
}

/// What every command that reads manifests takes.
#[derive(Args)]
pub struct Reading {
    /// Change a field of the Cluster, or with GROUP: of that group
    #[arg(long, value_name = "[GROUP:]PATH=VALUE")]
    set: Vec<keelc::Override>,
    /// Treat warnings as errors
    #[arg(long)]
    strict: bool,
    /// Build without the fields that keelc does not implement, with a warning for each
    #[arg(long)]
    allow_unsupported: bool,
    /// How to print diagnostics, on standard error
    #[arg(long, value_name = "FORMAT", default_value = "human")]
    pub diagnostics: DiagnosticFormat,
}

impl Reading {
    pub fn options(&self) -> keelc::Options {
        let mut options = keelc::Options::default();
        options.overrides = self.set.clone();
        options.strict = self.strict;
        options.allow_unsupported = self.allow_unsupported;
        options
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum DiagnosticFormat {
    Human,
    Json,
    Github,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ExplainFormat {
    Text,
    Json,
    Mermaid,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum DiffFormat {
    Text,
    Json,
    Markdown,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum FailOn {
    Destroy,
}
