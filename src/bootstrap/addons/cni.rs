//! The pod network.

use serde_json::{Value, json};

use super::objects::{env, if_any, namespaced, on_control_plane};
use super::{Download, Install, yaml};
use crate::ir::{Calico, Cilium, Cni, LOCAL_API_PORT, Plan};
use crate::versions::Release;

/// Helm makes Hubble's certificates once, and nothing renews them.
const HUBBLE_CERTIFICATE_DAYS: u32 = 3650;

/// None for a network that needs nothing in the cluster.
pub fn install(plan: &Plan, release: Release) -> Option<Install> {
    match &plan.cluster.kubernetes.cni.value {
        Cni::None | Cni::Kubenet => None,
        Cni::Flannel => Some(flannel(plan, release)),
        Cni::Calico(settings) => Some(calico(plan, settings, release)),
        Cni::Cilium(settings) => Some(cilium(plan, settings, release)),
    }
}

fn cilium(plan: &Plan, settings: &Cilium, release: Release) -> Install {
    let hubble = settings.hubble;
    let values = json!({
        "k8sServiceHost": "127.0.0.1",
        "k8sServicePort": LOCAL_API_PORT,
        // Cilium's own pool, 10.0.0.0/8, overlaps most networks.
        "ipam": {"mode": "kubernetes"},
        "kubeProxyReplacement": settings.replaces_kube_proxy,
        "nodePort": settings.replaces_kube_proxy.then(|| node_ports(plan)),
        "rollOutCiliumPods": true,
        "podAnnotations": if_any(&settings.agent_pod_annotations),
        "prometheus": settings.prometheus_metrics.then(|| json!({"enabled": true})),
        "encryption": settings.wireguard.then(|| json!({"enabled": true, "type": "wireguard"})),
        "operator": on_control_plane(json!({
            "replicas": plan.control_plane().take(2).count(),
            "rollOutPods": true,
            "podAnnotations": if_any(&settings.operator_pod_annotations),
        })),
        "hubble": {
            "enabled": hubble,
            "relay": hubble.then(|| json!({"enabled": true})),
            "peerService": hubble.then(|| json!({"clusterDomain": plan.cluster.kubernetes.dns_domain})),
            "metrics": if_any(&settings.hubble_metrics).map(|metrics| json!({"enabled": metrics})),
            "tls": hubble.then(|| json!({"auto": {"certValidityDuration": HUBBLE_CERTIFICATE_DAYS}})),
        },
        "tls": hubble.then(|| json!({"ca": {"certValidityDuration": HUBBLE_CERTIFICATE_DAYS}})),
    });
    Install::Chart { from: Download::of(release, "https://helm.cilium.io/cilium-{}.tgz"), values }
}

fn node_ports(plan: &Plan) -> Value {
    let ports = plan.cluster.kubernetes.node_ports;
    json!({"range": format!("{},{}", ports.0, ports.1)})
}

fn calico(plan: &Plan, settings: &Calico, release: Release) -> Install {
    let mode = |on: bool| if on { "Always" } else { "Never" }.to_owned();
    let mut variables = vec![
        ("CALICO_IPV4POOL_CIDR", plan.cluster.kubernetes.pod_cidr.to_string()),
        ("CALICO_IPV4POOL_IPIP", mode(!settings.vxlan)),
        ("CALICO_IPV4POOL_VXLAN", mode(settings.vxlan)),
    ];
    variables.extend(settings.wireguard.then(|| ("FELIX_WIREGUARDENABLED", "true".to_owned())));
    // Upstream's probes also ask BIRD, which does not run without BGP.
    let probe = |state| settings.vxlan.then(|| json!({"exec": {"command": felix_probe(release, state)}}));
    let container = json!({
        "name": "calico-node",
        "env": env(variables),
        "livenessProbe": probe("live"),
        "readinessProbe": probe("ready"),
    });
    let pods = json!({"spec": {"template": {"spec": {"containers": [container]}}}});
    let config = json!({"data": {
        "calico_backend": if settings.vxlan { "vxlan" } else { "bird" },
        "veth_mtu": settings.mtu.to_string(),
    }});
    Install::Manifest {
        from: Download::of(
            release,
            "https://raw.githubusercontent.com/projectcalico/calico/{}/manifests/calico.yaml",
        ),
        patches: vec![
            patch(namespaced("v1", "ConfigMap", "calico-config", config)),
            patch(namespaced("apps/v1", "DaemonSet", "calico-node", pods)),
        ],
    }
}

/// Calico 3.33 folded its programs into one.
fn felix_probe(release: Release, state: &str) -> Value {
    let version = semver::Version::parse(release.version.trim_start_matches('v'));
    if version.is_ok_and(|version| version < semver::Version::new(3, 33, 0)) {
        json!(["/bin/calico-node", format!("-felix-{state}")])
    } else {
        json!(["calico", "component", "node", "health", format!("--felix-{state}")])
    }
}

fn flannel(plan: &Plan, release: Release) -> Install {
    let network =
        json!({"Network": plan.cluster.kubernetes.pod_cidr.to_string(), "Backend": {"Type": "vxlan"}});
    Install::Manifest {
        from: Download::of(
            release,
            "https://github.com/flannel-io/flannel/releases/download/{}/kube-flannel.yml",
        ),
        patches: vec![patch(json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": "kube-flannel-cfg", "namespace": "kube-flannel"},
            "data": {"net-conf.json": format!("{network}\n")},
        }))],
    }
}

/// A strategic merge patch. kustomize fails if upstream has no such object.
fn patch(object: Value) -> Value {
    json!({"patch": yaml::documents(&[object])})
}
