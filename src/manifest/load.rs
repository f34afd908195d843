//! Finds one cluster's documents in the sources, and reads them.

use serde::de::DeserializeOwned;

use super::judge::Judge;
use super::{Document, Manifest, Override, policy};
use crate::diagnostic::{Code, Diagnostic, closest, has_errors, letter_case, listed};
use crate::ir::CloudKind;
use crate::limits;
use crate::source::{Source, Span, Spanned};
use crate::yaml::{self, Field, Node, Value};

const KINDS: [&str; 3] = ["Cluster", "InstanceGroup", "SSHCredential"];
const API_VERSIONS: [&str; 2] = ["kops.k8s.io/v1alpha2", "kops/v1alpha2"];

#[derive(Default)]
struct Documents {
    clusters: Vec<Node>,
    groups: Vec<Node>,
    credentials: Vec<Node>,
    scheduler_config: Option<Node>,
}

/// The last of `sources` hold the text of `overrides`, one each. None if there is no cluster to speak of.
pub fn load(
    sources: &[Source],
    overrides: &[Override],
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<Manifest> {
    let files = sources.len() - overrides.len();
    let mut documents = Documents::default();
    let mut all_parsed = true;
    for (file, source) in (0..).zip(&sources[..files]) {
        all_parsed &= documents.add_file(source, file, diagnostics);
    }
    // With a file unread, "no control plane" and the like would mislead.
    let mut cluster = all_parsed.then(|| documents.only_cluster(diagnostics))??;
    for (file, change) in (files..).zip(overrides) {
        documents.apply(change, &mut cluster, &sources[file], file as u32, diagnostics);
    }
    if let Some(refusal) = documents.past_limits(&cluster) {
        diagnostics.push(refusal);
        return None;
    }

    let cloud = cloud(&cluster, diagnostics);
    let mut judge = Judge { cloud, diagnostics };
    Some(Manifest {
        cloud,
        names_other_cni: names_other_cni(&cluster),
        cluster: read(cluster, "Cluster", &mut judge),
        groups: documents.groups.into_iter().map(|node| read(node, "InstanceGroup", &mut judge)).collect(),
        credentials: documents
            .credentials
            .into_iter()
            .map(|node| read(node, "SSHCredential", &mut judge))
            .collect(),
        scheduler_config: documents.scheduler_config.map(|node| Spanned::new(node.to_json(), node.span)),
    })
}

fn read<Spec: DeserializeOwned + Default>(
    node: Node,
    kind: &str,
    judge: &mut Judge,
) -> Field<Document<Spec>> {
    let (document, reading) = node.read();
    judge.document(kind, reading);
    document
}

fn name_of(document: &Node) -> Option<&str> {
    document.get("metadata")?.get("name")?.text()
}

fn names_other_cni(cluster: &Node) -> bool {
    let chosen = |name| {
        cluster.get("spec")?.get("networking")?.get(name).filter(|cni| !matches!(cni.value, Value::Null))
    };
    policy::rulings("Cluster", "spec.networking").any(|ruling| chosen(ruling.name).is_some())
}

fn cloud(cluster: &Node, diagnostics: &mut Vec<Diagnostic>) -> Option<CloudKind> {
    let help = format!("Set `spec.cloudProvider` to {}.", listed(CloudKind::ALL.map(CloudKind::name), "or"));
    let Some(node) = cluster.get("spec").and_then(|spec| spec.get("cloudProvider")) else {
        diagnostics.push(Code::MissingField.at(cluster.span, "the cluster names no cloud", help));
        return None;
    };
    let written = node.text().unwrap_or_default();
    let cloud = CloudKind::ALL.into_iter().find(|cloud| cloud.name().eq_ignore_ascii_case(written.trim()));
    diagnostics.extend(match cloud {
        Some(cloud) => letter_case(written, cloud.name(), node.span),
        None if yaml::has_placeholder(written) => Some(yaml::placeholder(node.span)),
        None => Some(Code::UnknownCloud.at(
            node.span,
            format!("keelc has no back end for {}", node.describe()),
            help,
        )),
    });
    cloud
}

impl Documents {
    /// Whether the file could be read, or safely passed over.
    fn add_file(&mut self, source: &Source, file: u32, diagnostics: &mut Vec<Diagnostic>) -> bool {
        let mut faults = Vec::new();
        let nodes = yaml::parse(source, file, 0, &mut faults);
        let looks_ours =
            || ["kops.k8s.io/v1", "kops/v1", "InstanceGroup"].iter().any(|mark| source.text.contains(mark));
        if source.found_in_folder && has_errors(&faults) && !looks_ours() {
            diagnostics.push(skipped(Span { file, start: 0, end: 0 }));
            return true;
        }
        diagnostics.append(&mut faults);
        nodes.map(|nodes| nodes.into_iter().for_each(|node| self.add(node, source, diagnostics))).is_some()
    }

    fn add(&mut self, mut node: Node, source: &Source, diagnostics: &mut Vec<Diagnostic>) {
        if let Some(items) = take_items(&mut node) {
            return items.into_iter().for_each(|item| self.add(item, source, diagnostics));
        }
        let [kind, version] =
            ["kind", "apiVersion"].map(|key| node.get(key).and_then(Node::text).unwrap_or_default().trim());
        let [kind_at, version_at] =
            ["kind", "apiVersion"].map(|key| node.get(key).map_or(node.span, |value| value.span));
        let known_kind = KINDS.into_iter().find(|known| known.eq_ignore_ascii_case(kind));
        let is_kops = version.to_ascii_lowercase().starts_with("kops");

        if let Some(known) = known_kind
            .filter(|known| is_kops || version.is_empty() || *known != "Cluster" || !source.found_in_folder)
        {
            diagnostics.extend(letter_case(kind, known, kind_at));
            diagnostics.extend(check_version(known, version, version_at));
            node.span = kind_at;
            match known {
                "Cluster" => self.clusters.push(node),
                "InstanceGroup" => self.groups.push(node),
                _ => self.credentials.push(node),
            }
        } else if kind == "KubeSchedulerConfiguration" {
            if let Some(first) = self.scheduler_config.replace(Node { span: kind_at, ..node }) {
                let second = Code::Conflict.at(
                    kind_at,
                    "this is a second scheduler configuration",
                    "Keep one of them.",
                );
                diagnostics.push(second.also(first.span, "the first"));
            }
        } else if source.found_in_folder && !is_kops {
            diagnostics.push(skipped(kind_at));
        } else if is_kops || kind.is_empty() || closest(kind, KINDS).is_some() {
            let message = if kind.is_empty() {
                "this document has no `kind`".to_owned()
            } else {
                format!("keelc does not know the kind `{kind}`")
            };
            let meant = closest(kind, KINDS).map_or_else(|| listed(KINDS, "or"), str::to_owned);
            diagnostics.push(Code::BadDocument.at(kind_at, message, format!("Set `kind` to {meant}.")));
        } else {
            let message = format!("keelc does not add a {kind} to the cluster");
            diagnostics.push(policy::unsupported(
                kind_at,
                message,
                "Move it to another file, and apply it with kubectl.",
            ));
        }
    }

    fn only_cluster(&mut self, diagnostics: &mut Vec<Diagnostic>) -> Option<Node> {
        let fault = match &self.clusters[..] {
            [_] => return self.clusters.pop(),
            [] if diagnostics.iter().any(|fault| fault.code == Code::BadDocument) => return None,
            [] => Code::NoCluster.at(
                self.groups.first().map(|group| group.span).unwrap_or_default(),
                "the input has no document with `kind: Cluster`",
                "Name the file that has it as well, or the folder. `keelc init` writes a new one.",
            ),
            [first, second, ..] => {
                let names = listed(
                    self.clusters.iter().map(|cluster| format!("`{}`", name_of(cluster).unwrap_or("?"))),
                    "and",
                );
                let help = "Name the files of one cluster only, and run keelc once for each.";
                Code::TwoClusters
                    .at(second.span, format!("the input has several clusters: {names}"), help)
                    .also(first.span, "the first")
            }
        };
        diagnostics.push(fault);
        None
    }

    fn apply(
        &mut self,
        change: &Override,
        cluster: &mut Node,
        source: &Source,
        file: u32,
        diagnostics: &mut Vec<Diagnostic>,
    ) {
        let Some(name) = change.group.as_deref() else {
            return change.apply(cluster, source, file, diagnostics);
        };
        match self.groups.iter().position(|group| name_of(group) == Some(name)) {
            Some(group) => change.apply(&mut self.groups[group], source, file, diagnostics),
            None => diagnostics.push(Code::BadOverride.at(
                Span { file, start: 0, end: name.len() as u32 },
                format!("there is no group `{name}`"),
                format!("The groups are {}.", listed(self.groups.iter().filter_map(name_of), "and")),
            )),
        }
    }

    fn past_limits(&self, cluster: &Node) -> Option<Diagnostic> {
        if let Some(group) = self.groups.get(limits::GROUPS) {
            let message = format!("the cluster has more than {} groups", limits::GROUPS);
            return Some(Code::Limit.at(group.span, message, "Use fewer, larger groups."));
        }
        if let Some(Value::List(subnets)) =
            cluster.get("spec").and_then(|spec| spec.get("subnets")).map(|subnets| &subnets.value)
            && let Some(subnet) = subnets.get(limits::SUBNETS)
        {
            let message = format!("the cluster has more than {} subnets", limits::SUBNETS);
            return Some(Code::Limit.at(subnet.span, message, "Use fewer, larger subnets."));
        }
        (cluster.weight().saturating_mul(self.groups.len()) > limits::INHERITED_BYTES).then(|| {
            let message = format!(
                "this document, copied to each group, takes more than {} MiB",
                limits::INHERITED_BYTES >> 20
            );
            Code::Limit.at(cluster.span, message, "Move large files into the machines' image.")
        })
    }
}

fn check_version(kind: &str, version: &str, at: Span) -> Option<Diagnostic> {
    let message = match API_VERSIONS.into_iter().find(|known| known.eq_ignore_ascii_case(version)) {
        Some(known) => return letter_case(version, known, at),
        None if version.is_empty() => format!("this {kind} has no `apiVersion`"),
        None => format!("keelc does not read `{version}`"),
    };
    let help =
        "Write `apiVersion: kops.k8s.io/v1alpha2`. `kops get -o yaml` prints a cluster in that version.";
    Some(Code::BadDocument.at(at, message, help))
}

/// The documents in a `List`, or in a bare list such as `kops get -o json` prints.
fn take_items(node: &mut Node) -> Option<Vec<Node>> {
    let is_list =
        node.get("kind").and_then(Node::text).is_some_and(|kind| kind.to_ascii_lowercase().ends_with("list"));
    match &mut node.value {
        Value::List(items) => Some(std::mem::take(items)),
        Value::Map(entries) if is_list => {
            take_items(&mut entries.iter_mut().find(|entry| entry.key.eq_ignore_ascii_case("items"))?.node)
        }
        _ => None,
    }
}

fn skipped(span: Span) -> Diagnostic {
    Code::SkippedDocument.at(
        span,
        "this is not a kOps manifest, so it is left out",
        "If it is one, check its `apiVersion` and `kind`.",
    )
}
