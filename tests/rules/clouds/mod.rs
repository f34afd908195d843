//! What is built for networks, machines, disks and identities: here on every cloud, and in a file for each.

mod aws;
mod gce;
mod openstack;

use crate::common::*;

fn built(cloud: &str, changes: &[&str]) -> Terraform {
    compile_with(&small(cloud), changes).parsed()
}

fn errors(cloud: &str, changes: &[&str]) -> Vec<String> {
    compile_with(&small(cloud), changes).codes("error")
}

fn labels(file: &Terraform, kind: &str) -> Vec<String> {
    file.all(kind).into_keys().map(str::to_owned).collect()
}

#[test]
fn only_the_control_plane_has_rights_in_the_cloud() {
    let gce = built("gce", &[]);
    assert_eq!(labels(&gce, "google_project_iam_member"), ["control-plane"]);
    assert_eq!(
        gce.get("google_compute_instance_template.nodes")["service_account"][0]["email"],
        "${google_service_account.node.email}"
    );
    assert_eq!(labels(&built("aws", &[]), "aws_iam_role_policy"), ["control-plane_kubernetes"]);
    assert!(built("aws", &["spec.cloudProviderMode=none"]).all("aws_iam_role_policy").is_empty());
    assert!(built("gce", &["spec.cloudProviderMode=none"]).all("google_project_iam_member").is_empty());
}

#[test]
fn terraform_leaves_the_size_of_autoscaled_groups_alone() {
    for (autoscale, left_alone) in [("true", true), ("false", false)] {
        let changes = [
            "spec.clusterAutoscaler.enabled=true",
            "nodes:spec.maxSize=9",
            &format!("nodes:spec.autoscale={autoscale}"),
        ];
        assert_eq!(
            built("gce", &changes)
                .get("google_compute_instance_group_manager.nodes-b")
                .get("lifecycle")
                .is_some(),
            left_alone
        );
        let on_aws = built("aws", &changes).get("aws_autoscaling_group.nodes").clone();
        assert!(on_aws.get("desired_capacity").is_none());
        assert_eq!(on_aws["tag"].to_string().contains("cluster-autoscaler/enabled"), left_alone);
    }
}

#[test]
fn arm_machines_get_an_arm_image() {
    for (cloud, arm, other) in
        [("gce", "t2a-standard-2", "t2d-standard-2"), ("aws", "c7gn.large", "g4dn.xlarge")]
    {
        let has_arm_image = |machine| {
            compile_with(&small(cloud), &[&format!("nodes:spec.machineType={machine}")])
                .terraform()
                .split("Boot scripts")
                .next()
                .unwrap()
                .contains("-arm64")
        };
        assert!(has_arm_image(arm) && !has_arm_image(other));
    }
}

#[test]
fn pod_and_service_ranges_are_cut_from_the_non_masquerade_range() {
    let defaults =
        compile_with(&small("gce"), &["spec.nonMasqueradeCIDR=172.16.0.0/12"]).explained()["defaults"]
            .clone();
    let value =
        |field| items(&defaults).iter().find(|default| default["field"] == field).unwrap()["value"].clone();
    assert_eq!(["podCIDR", "serviceClusterIPRange"].map(value), ["172.24.0.0/13", "172.16.0.0/15"]);
}

#[test]
fn each_limit_on_a_range_is_exact() {
    let sized = |cidr: &str, workers: u32| {
        errors(
            "gce",
            &[
                &format!("spec.subnets[0].cidr={cidr}"),
                &format!("nodes:spec={{role: Node, minSize: {workers}}}"),
            ],
        )
    };
    assert_eq!(
        (sized("10.0.0.0/28", 10), sized("10.0.0.0/28", 11)),
        (vec![], vec!["cidr-too-small".to_owned()])
    );
    assert_eq!(
        (sized("10.0.0.0/29", 0), sized("10.0.0.0/30", 0)),
        (vec![], vec!["cidr-too-small".to_owned()])
    );
    for (fine, refused) in [
        ("podCIDR=172.16.0.0/22", "podCIDR=172.16.0.0/23"),
        ("podCIDR=11.0.0.0/8", "podCIDR=12.0.0.0/7"),
        ("serviceClusterIPRange=172.16.0.0/12", "serviceClusterIPRange=172.0.0.0/11"),
        ("serviceClusterIPRange=172.16.0.0/28", "serviceClusterIPRange=172.16.0.0/29"),
        ("networkCIDR=10.0.0.0/18", "networkCIDR=10.0.0.0/19"),
    ] {
        assert_eq!(
            [fine, refused].map(|change| errors("aws", &[&format!("spec.{change}")]).len()),
            [0, 1],
            "{fine}"
        );
    }
}

#[test]
fn etcds_members_must_match_the_control_planes_machines() {
    let manifest = small("gce") + &group("gce", "more", "ControlPlane", 2);
    let with = |groups: &[&str]| {
        let members =
            groups.iter().zip('a'..).map(|(group, name)| format!("{{name: {name}, instanceGroup: {group}}}"));
        compile_with(
            &manifest,
            &[&format!(
                "spec.etcdClusters=[{{name: main, etcdMembers: [{}]}}]",
                Vec::from_iter(members).join(", ")
            )],
        )
        .codes("error")
    };
    assert!(with(&["cp", "more"]).is_empty() && with(&["cp", "more", "more"]).is_empty());
    for wrong in [&["cp"][..], &["cp", "cp", "more"], &["cp", "more", "nodes"]] {
        assert_eq!(with(wrong), ["etcd-members"], "{wrong:?}");
    }
    assert_eq!(with(&["cp", "more", "ghost"]), ["unknown-reference"]);
}

#[test]
fn admission_plugins_are_added_to_kubeadms_own() {
    let text = compile_with(
        &small("gce"),
        &["spec.kubeAPIServer={enableAdmissionPlugins: [A], appendAdmissionPlugins: [B]}"],
    )
    .terraform();
    assert!(text.contains("NodeRestriction,B,A"));
}

#[test]
fn a_blank_zone_is_no_zone() {
    assert_eq!(
        compile_with(&small("gce"), &["nodes:spec.zones=['']"]).terraform(),
        compile(&small("gce")).terraform()
    );
}

#[test]
fn a_scheduler_configuration_becomes_the_schedulers_file() {
    let document = "---\napiVersion: kubescheduler.config.k8s.io/v1beta2\nkind: KubeSchedulerConfiguration\nparallelism: 8\n";
    let outcome = compile_with(&(small("gce") + document), &["spec.kubeScheduler.kubeAPIBurst=70"]);
    assert_eq!(outcome.codes("warning"), ["no-effect"]);
    let text = outcome.terraform();
    let expected = [
        "\"apiVersion\": \"kubescheduler.config.k8s.io/v1\"",
        "\"parallelism\": 8",
        "\"burst\": 70",
        "\"kubeconfig\": \"/etc/kubernetes/scheduler.conf\"",
        "mountPath = \"/srv/kubernetes/kube-scheduler\"",
    ];
    assert_eq!(expected.iter().find(|line| !text.contains(**line)), None);
}
