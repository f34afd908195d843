//! What is built on AWS.

use serde_json::{Value, json};

use super::{built, errors, labels};
use crate::common::*;

#[test]
fn aws_reads_kopss_spellings_of_an_image() {
    let lookup = |image: &str| {
        let file = built("aws", &[&format!("nodes:spec.image={image}")]);
        let lookup = file.follow(&file.get("aws_launch_template.nodes")["image_id"]);
        json!([
            lookup["owners"][0],
            lookup["filter"][0]["name"],
            bare(&lookup["filter"][0]["values"][0]).rsplit('.').next()
        ])
    };
    assert_eq!(lookup("ami-123"), json!([null, "image-id", "ami-123"]));
    assert_eq!(lookup("ssm:/a/b"), json!([null, "image-id", "insecure_value"]));
    assert_eq!(lookup("123456789012/team/noble-*"), json!(["123456789012", "name", "team/noble-*"]));
    assert_eq!(lookup("debian/debian-12-amd64-*"), json!(["136693071363", "name", "debian-12-amd64-*"]));
    assert_eq!(
        lookup("ubuntu/images/hvm-ssd/noble"),
        json!(["099720109477", "name", "ubuntu/images/hvm-ssd/noble"])
    );
    assert_eq!(lookup("mine"), json!(["self", "name", "mine"]));
}

#[test]
fn images_known_not_to_boot_are_refused_and_dates_are_not_mistaken_for_releases() {
    for image in [
        "099720109477/ubuntu/images/hvm-ssd/ubuntu-focal-20.04-amd64",
        "amazon/al2023-ami-minimal",
        "kope.io/k8s-1.9-debian-jessie",
    ] {
        assert_eq!(errors("aws", &[&format!("nodes:spec.image={image}")]), ["bad-image"]);
    }
    assert_eq!(errors("aws", &["nodes:spec.image=self/ubuntu-noble-2020.04.1"]), [""; 0]);
}

#[test]
fn aws_assigns_ranges_as_kops_does_and_keeps_them_when_a_zone_is_added() {
    let ranges = |zones: &str| {
        let subnets = zones.chars().map(|zone| format!("{{name: p{zone}, type: Private, zone: eu-west-1{zone}}}, {{name: u{zone}, type: Utility, zone: eu-west-1{zone}}}"));
        let subnets = format!("spec.subnets=[{}]", Vec::from_iter(subnets).join(", "));
        let file = built(
            "aws",
            &["spec.networkCIDR=null", &subnets, "cp:spec.subnets=[pb]", "nodes:spec.subnets=[pb]"],
        );
        Value::from_iter(file.all("aws_subnet").into_values().map(|subnet| subnet["cidr_block"].clone()))
    };
    assert_eq!(ranges("b"), json!(["172.20.64.0/19", "172.20.4.0/22"]));
    assert_eq!(ranges("ba"), json!(["172.20.32.0/19", "172.20.64.0/19", "172.20.0.0/22", "172.20.4.0/22"]));
}

#[test]
fn aws_has_one_nat_gateway_for_each_zone_unless_egress_says_otherwise() {
    let private = |name: &str, third: u8, more: &str| {
        format!("{{name: {name}, type: Private, zone: eu-west-1a, cidr: 10.0.{third}.0/24{more}}}")
    };
    let with = |more: &str| {
        built(
            "aws",
            &[
                &format!("spec.subnets[1]={}", private("one", 1, more)),
                &format!("spec.subnets[2]={}", private("two", 2, ", egress: External")),
            ],
        )
    };
    assert_eq!(labels(&with(""), "aws_nat_gateway"), ["eu-west-1a"]);
    assert_eq!(labels(&with(""), "aws_route_table_association"), ["main", "one"]);
    assert_eq!(with(", egress: tgw-1").get("aws_route.subnet_one")["transit_gateway_id"], "tgw-1");
    assert!(with(", egress: nat-1").all("aws_nat_gateway").is_empty());
    let held = with(", publicIP: 192.0.2.9");
    assert_eq!(
        held.follow(&held.get("aws_nat_gateway.eu-west-1a")["allocation_id"]),
        &json!({ "public_ip": "192.0.2.9" })
    );
}

#[test]
fn an_aws_bastion_moves_from_a_private_subnet_to_its_zones_public_one() {
    let manifest = small("aws") + &group("aws", "jump", "Bastion", 1);
    let changes = [
        "spec.subnets[1]={name: inner, type: Private, zone: eu-west-1a, cidr: 10.0.1.0/24}",
        "jump:spec.subnets=[inner]",
    ];
    assert_eq!(
        compile_with(&manifest, &changes).parsed().get("aws_network_interface.jump-1")["subnet_id"],
        "${aws_subnet.main.id}"
    );
}

#[test]
fn aws_machines_require_imdsv2_and_encrypt_their_disks() {
    let file = built("aws", &[]);
    for machine in ["aws_instance.cp-1", "aws_launch_template.nodes"] {
        assert_eq!(
            file.get(machine)["metadata_options"][0],
            json!({ "http_tokens": "required", "http_put_response_hop_limit": 1 })
        );
    }
    assert_eq!(file.get("aws_ebs_volume.cp-1_etcd")["encrypted"], true);
    assert_eq!(
        file.get("aws_launch_template.nodes")["block_device_mappings"][0]["ebs"][0],
        json!({ "volume_size": 128, "volume_type": "gp3", "encrypted": true, "delete_on_termination": true})
    );
}

#[test]
fn ipv6_and_karpenter_get_a_clear_error() {
    assert!(
        compile_with(&small("aws"), &["spec.nonMasqueradeCIDR=::/0"]).human().contains("IPv4 clusters only")
    );
    assert!(
        compile_with(&small("aws"), &["nodes:spec.manager=Karpenter"])
            .human()
            .contains("does not run Karpenter")
    );
}

#[test]
fn an_aws_clusters_name_must_fit_in_its_tags() {
    let named = |length| errors("aws", &[&format!("metadata.name={}", "x".repeat(length))]);
    assert_eq!((named(102), named(103)), (vec![], vec!["invalid-name".to_owned()]));
}
