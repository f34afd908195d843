//! What is built on OpenStack.

use serde_json::{Value, json};

use super::{built, errors, labels};
use crate::common::*;

#[test]
fn openstack_keeps_the_control_plane_apart_and_server_groups_within_quota() {
    let manifest = small("openstack") + &group("openstack", "cp2", "ControlPlane", 2);
    let file = compile_with(&manifest, &["nodes:spec.minSize=11", "nodes:spec.maxSize=11"]).parsed();
    assert_eq!(labels(&file, "openstack_compute_servergroup_v2"), ["control-plane", "nodes_1", "nodes_2"]);
    let set = |server: &str| {
        bare(&file.get(&format!("openstack_compute_instance_v2.{server}"))["scheduler_hints"][0]["group"])
            .split('.')
            .nth(1)
            .unwrap()
    };
    assert_eq!(
        ["cp-1", "cp2-2", "nodes-10", "nodes-11"].map(set),
        ["control-plane", "control-plane", "nodes_1", "nodes_2"]
    );
}

#[test]
fn ovn_gets_its_only_method_a_tcp_monitor_and_no_allowed_cidrs() {
    let file = built(
        "openstack",
        &[
            "spec.api.loadBalancer.type=Public",
            "spec.cloudConfig.openstack.loadbalancer={provider: ovn, method: ROUND_ROBIN}",
        ],
    );
    assert_eq!(file.get("openstack_lb_pool_v2.api")["lb_method"], "SOURCE_IP_PORT");
    assert_eq!(file.get("openstack_lb_monitor_v2.api")["type"], "TCP");
    assert!(file.get("openstack_lb_listener_v2.api").get("allowed_cidrs").is_none());
}

#[test]
fn allowed_cidrs_are_in_the_order_that_octavia_returns_them() {
    let allowed = |more: &[&str]| {
        let balancer =
            ["spec.api.loadBalancer.type=Public", "spec.kubernetesApiAccess=[9.9.9.0/24, 203.0.113.0/24]"];
        built("openstack", &[&balancer, more].concat()).get("openstack_lb_listener_v2.api")["allowed_cidrs"]
            .clone()
    };
    assert_eq!(allowed(&[]), json!(["10.0.32.0/19", "203.0.113.0/24", "9.9.9.0/24"]));
    let looked_up = allowed(&[
        "spec.networkID=6b1f0c52-8a0e-4c0b-9a55-0d6f3b7e2a11",
        "spec.subnets=[{name: main, type: Private, zone: nova, id: 0e9d7c44-52b3-4f6e-8d21-7a3c5b9f1e02}]",
    ]);
    assert!(bare(&looked_up).starts_with("sort(["), "{looked_up}");
}

#[test]
fn a_floating_network_must_be_that_of_the_clusters_own_router() {
    let named = |name| format!("spec.cloudConfig.openstack.loadbalancer.floatingNetwork={name}");
    assert_eq!(errors("openstack", &[&named("annex")]), ["conflict"]);
    assert_eq!(errors("openstack", &[&named("public")]), [""; 0]);
    let users_router = "spec.subnets[0].egress=0e9d7c44-52b3-4f6e-8d21-7a3c5b9f1e02";
    let file = built("openstack", &[&named("annex"), users_router]);
    assert_eq!(file.get("data.openstack_networking_network_v2.floating")["name"], "annex");
}

#[test]
fn an_external_subnet_is_for_floating_ips_since_a_tenant_cannot_choose_the_routers() {
    let file = built(
        "openstack",
        &["spec.api.loadBalancer.type=Public", "spec.cloudConfig.openstack.router.externalSubnet=front"],
    );
    assert_eq!(
        file.follow(&file.get("openstack_networking_floatingip_v2.api")["subnet_id"])["name"],
        "front"
    );
    assert!(file.get("openstack_networking_router_v2.main").get("external_fixed_ip").is_none());
}

#[test]
fn openstack_boots_from_a_volume_only_when_asked() {
    let size = |changes: &[&str]| {
        built("openstack", changes).get("openstack_compute_instance_v2.nodes-1")["block_device"][0]["volume_size"].clone()
    };
    assert_eq!(size(&[]), Value::Null);
    assert_eq!(size(&["nodes:spec.rootVolumeSize=50"]), 50);
    assert_eq!(
        size(&[
            "nodes:metadata.annotations={openstack.kops.io/osVolumeBoot: 'true', openstack.kops.io/osVolumeSize: '30'}"
        ]),
        30
    );
}
