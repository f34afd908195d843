//! The files from which a control-plane machine installs the add-ons.

mod cloud_conf;
mod cloud_controller;
mod cni;
mod csi;
mod extras;
mod objects;
mod yaml;

use std::fmt::Write;

use serde_json::{Value, json};

use super::{File, Wiring};
use crate::ir::{Addon, AddonKind, CloudKind, Cni, Plan};
use crate::versions::{self, Release};

const FOLDER: &str = "/etc/keelc/addons";
const INSTALLER: &str = include_str!("../../templates/addons/install.sh");

/// How one add-on gets into the cluster. Each is a function of the installer, which reads one YAML file.
enum Install {
    /// Objects of our own.
    Objects(Vec<Value>),
    /// Upstream's manifest, changed by kustomize patches.
    Manifest {
        from: Download,
        patches: Vec<Value>,
    },
    Chart {
        from: Download,
        values: Value,
    },
    /// A chart in an OCI registry.
    RegistryChart {
        reference: &'static str,
        values: Value,
    },
}

struct Download {
    url: String,
    sha256: Option<&'static str>,
}

impl Download {
    /// `url` has a `{}` wherever the version goes.
    fn of(release: Release, url: &str) -> Self {
        Self { url: url.replace("{}", release.version), sha256: release.sha256 }
    }

    fn arguments(&self) -> String {
        self.sha256.map_or_else(|| self.url.clone(), |sha256| format!("{} \\\n    {sha256}", self.url))
    }
}

/// The installer is always among them, even when it has nothing to do.
pub fn files(plan: &Plan, wiring: &Wiring) -> Vec<File> {
    let mut files = cloud_conf::files(plan, wiring);
    let mut steps = String::new();
    let mut needs_helm = false;
    for addon in plan.addons.iter().map(|addon| &addon.value) {
        let Some(install) = install(plan, addon) else { continue };
        needs_helm |= matches!(install, Install::Chart { .. } | Install::RegistryChart { .. });
        let (step, documents) = spell(addon, install);
        for line in [Some(step.as_str()), afterwards(plan, addon)].into_iter().flatten() {
            let _ = writeln!(steps, "  {line}");
        }
        files.push(file(&format!("{}.yaml", addon.name), 0o644, yaml::documents(&documents)));
    }
    files.push(file("steps.sh", 0o644, steps_script(plan, &steps, needs_helm)));
    files.push(file("install.sh", 0o755, INSTALLER.to_owned()));
    files
}

fn install(plan: &Plan, addon: &Addon) -> Option<Install> {
    let (asked, release) = (&plan.cluster.addons, addon.release);
    Some(match addon.kind {
        AddonKind::CloudController => cloud_controller::install(plan, release),
        AddonKind::Cni => cni::install(plan, release)?,
        AddonKind::Csi => csi::install(plan, asked.csi.as_ref()?, release),
        AddonKind::MetricsServer => extras::metrics_server(release),
        AddonKind::CertManager => extras::cert_manager(asked.cert_manager.as_ref()?, release),
        AddonKind::Autoscaler => extras::autoscaler(plan, asked.autoscaler.as_ref()?, release),
        AddonKind::TerminationHandler => extras::termination_handler(),
    })
}

/// The installer's step, and the documents of the file that it reads.
fn spell(addon: &Addon, install: Install) -> (String, Vec<Value>) {
    let name = addon.name;
    match install {
        Install::Objects(objects) => (format!("objects {name}"), objects),
        Install::Manifest { from, patches } => (
            format!("manifest {name} {}", from.arguments()),
            vec![json!({"resources": ["download"], "patches": patches})],
        ),
        Install::Chart { from, values } => (format!("chart {name} {}", from.arguments()), vec![values]),
        Install::RegistryChart { reference, values } => {
            (format!("release {name} {reference} --version {}", addon.release.version), vec![values])
        }
    }
}

fn afterwards(plan: &Plan, addon: &Addon) -> Option<&'static str> {
    let clears_condition_once = matches!(plan.cluster.kubernetes.cni.value, Cni::Calico(_) | Cni::Flannel);
    match (plan.cluster.cloud.kind(), addon.kind) {
        (CloudKind::Gce, AddonKind::CloudController) if clears_condition_once => Some(
            "# The controller marks each new node NetworkUnavailable, which the CNI clears only as it starts.\n  \
             kube rollout status daemonset cloud-controller-manager --timeout=100s || true",
        ),
        (CloudKind::Aws, AddonKind::Csi) => Some(
            "# The chart has no value for this, and only the host reaches the metadata service.\n  \
             kube patch deployment ebs-csi-controller -p '{\"spec\":{\"template\":{\"spec\":{\"hostNetwork\":true}}}}'",
        ),
        _ => None,
    }
}

/// What the installer, which is the same for every cluster, reads of this one.
fn steps_script(plan: &Plan, steps: &str, needs_helm: bool) -> String {
    let version = &plan.cluster.kubernetes.version.value;
    let mut script = format!("kubernetes={version}\n");
    if needs_helm {
        for (machine, architecture) in [("x86_64", "amd64"), ("aarch64", "arm64")] {
            let helm = versions::release(&format!("helm-{architecture}"), version.minor);
            let from =
                Download::of(helm, &format!("https://get.helm.sh/helm-{{}}-linux-{architecture}.tar.gz"));
            let _ = writeln!(script, "get_helm_{machine}() {{\n  download {}\n}}", from.arguments());
        }
    }
    script + &format!("steps() {{\n{}}}\n", if steps.is_empty() { "  true\n" } else { steps })
}

fn file(name: &str, mode: u32, content: String) -> File {
    File { path: format!("{FOLDER}/{name}"), mode, content: content.into() }
}
