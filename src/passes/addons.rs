//! Which add-ons the cluster runs, at the versions that fit its Kubernetes minor.

use crate::ir::{Addon, AddonKind, CloudKind, Cluster, Cni, Decided};
use crate::source::Span;
use crate::versions;

/// In the order of installation: nodes take no pods until the first two run.
pub fn decide(cluster: &Cluster) -> Vec<Decided<Addon>> {
    let (kubernetes, asked) = (&cluster.kubernetes, &cluster.addons);
    let (controller, driver) = match cluster.cloud.kind() {
        CloudKind::Gce => ("gcp-cloud-controller-manager", "gcp-pd-csi-driver"),
        CloudKind::OpenStack => ("openstack-cloud-controller-manager", "cinder-csi-plugin"),
        CloudKind::Aws => ("aws-cloud-controller-manager", "aws-ebs-csi-driver"),
    };
    let cni = (!matches!(*kubernetes.cni, Cni::None | Cni::Kubenet)).then(|| kubernetes.cni.name());
    let external = &kubernetes.external_cloud_provider;
    let cloud = cluster.cloud.kind().title();
    let add = |kind, name, cause: &str, at| addon(kind, name, cause, at, kubernetes.version.minor);
    let enabled = |kind, name, at| add(kind, name, "the manifest enables it", at);
    [
        external.then(|| {
            let cause = format!("Kubernetes leaves {cloud} to an external cloud controller");
            add(AddonKind::CloudController, controller, &cause, external.span)
        }),
        cni.map(|name| add(AddonKind::Cni, name, "it is the cluster's pod network", kubernetes.cni.span)),
        asked.csi.as_ref().map(|csi| {
            add(AddonKind::Csi, driver, &format!("volumes on {cloud} need its CSI driver"), csi.span)
        }),
        asked.metrics_server.map(|at| enabled(AddonKind::MetricsServer, "metrics-server", at)),
        asked.cert_manager.as_ref().map(|it| enabled(AddonKind::CertManager, "cert-manager", it.span)),
        asked.autoscaler.as_ref().map(|it| enabled(AddonKind::Autoscaler, "cluster-autoscaler", it.span)),
        asked
            .termination_handler
            .map(|at| enabled(AddonKind::TerminationHandler, "aws-node-termination-handler", at)),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn addon(kind: AddonKind, name: &'static str, cause: &str, at: Span, minor: u64) -> Decided<Addon> {
    let release = versions::release(name, minor);
    let version = release.version;
    let why = if release.fits_minor {
        format!("{cause}, and {version} is the release for Kubernetes 1.{minor}")
    } else {
        format!(
            "{cause}; keelc knows of no release for Kubernetes 1.{minor}, and {version} is the last before it"
        )
    };
    Decided::new(Addon { kind, name, release }, why, at)
}
