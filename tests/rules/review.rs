//! `explain` and `diff`. scripts/acceptance holds the predictions to Terraform's own plans.

use crate::common::*;
use keelc::{Diff, Source};
use serde_json::{Value, json};

const BALANCER: &str = "spec.api.loadBalancer.type=Public";

fn between(old: Outcome, new: Outcome) -> Diff {
    keelc::diff(Source::new("old", old.terraform()), Source::new("new", new.terraform())).unwrap()
}

/// What `changes` do to a cluster with a load balancer.
fn changing(manifest: &str, changes: &[&str]) -> Diff {
    between(compile_with(manifest, &[BALANCER]), compile_with(manifest, &[&[BALANCER], changes].concat()))
}

fn as_json(diff: &Diff) -> Value {
    serde_json::from_str(&diff.json()).unwrap()
}

fn messages(diff: &Diff, kind: &str) -> Vec<String> {
    items(&as_json(diff)["findings"])
        .iter()
        .filter(|finding| finding["kind"] == kind)
        .map(|finding| bare(&finding["message"]).to_owned())
        .collect()
}

fn change(diff: &Diff, address: &str) -> Value {
    items(&as_json(diff)["resources"])
        .iter()
        .find(|change| change["address"] == address)
        .cloned()
        .unwrap_or_default()
}

#[test]
fn explain_fits_a_usual_cluster_on_one_screen() {
    let explanation = compile(&cases()["gce-api-servers"]).0.explain().unwrap();
    assert!(explanation.text().lines().count() <= 50);
    insta::assert_snapshot!("explain", explanation.text());
    insta::assert_snapshot!("explain-mermaid", explanation.mermaid());
    insta::assert_snapshot!(
        "explain-json",
        compile_with(&small("openstack"), &["cp:spec.existingAddresses=[192.0.2.9]"])
            .0
            .explain()
            .unwrap()
            .json()
    );
}

#[test]
fn each_reason_points_at_the_line_that_caused_it() {
    let manifest = &cases()["aws-existing"];
    let explained = compile(manifest).explained();
    let line = |decision: &Value| {
        manifest.lines().nth(decision["line"].as_u64().unwrap() as usize - 1).unwrap().trim()
    };
    assert_eq!(line(&explained["endpoint"]), "type: Public");
    assert_eq!(
        (line(&explained["groups"][0]), &explained["groups"][0]["behind_load_balancer"]),
        ("role: APIServer", &json!(false))
    );
    assert_eq!(line(&explained["existing"][0]), "existingAddress: 198.51.100.10");
    assert!(line(&explained["ports"][0]).starts_with("kubernetesApiAccess"));
}

#[test]
fn explain_names_the_groups_with_public_addresses() {
    let text = compile(&cases()["aws-private"]).0.explain().unwrap().text();
    let section = text.split("\n\n").find(|section| section.starts_with("Machines with public addresses"));
    let names: Vec<_> = section.unwrap().lines().skip(1).map(|line| line.split_whitespace().nth(1)).collect();
    assert_eq!(names, [Some("bastion")]);
}

#[test]
fn explain_counts_every_elastic_ip_that_the_cluster_makes() {
    for (name, manifest) in cases().iter().filter(|(name, _)| name.starts_with("aws")) {
        let outcome = compile(manifest);
        let explained = outcome.explained();
        let addresses = items(&explained["owned"]).iter().filter(|object| object["kind"] == "address");
        assert_eq!(addresses.count(), outcome.terraform().matches("resource \"aws_eip\" ").count(), "{name}");
    }
}

#[test]
fn an_unchanged_cluster_has_no_difference() {
    for manifest in cases().values() {
        assert_eq!(
            between(compile(manifest), compile(manifest)).text(),
            "No changes: Terraform has nothing to do.\n"
        );
    }
}

#[test]
fn a_new_api_server_group_takes_the_control_plane_off_the_load_balancer_and_replaces_nothing() {
    for cloud in CLOUDS {
        let diff = between(
            compile_with(&small(cloud), &[BALANCER]),
            compile_with(&(small(cloud) + &group(cloud, "api", "APIServer", 2)), &[BALANCER]),
        );
        assert_eq!(messages(&diff, "leaves-load-balancer"), ["Leaving the load balancer: cp."]);
        assert_eq!(messages(&diff, "enters-load-balancer"), ["Entering the load balancer: api."]);
        assert!(
            items(&as_json(&diff)["resources"]).iter().all(|change| change["action"] != "replace"),
            "{}",
            diff.text()
        );
    }
}

#[test]
fn the_pair_of_goldens_reads_as_the_control_plane_leaving() {
    let diff = between(compile(&cases()["gce-load-balancer"]), compile(&cases()["gce-api-servers"]));
    insta::assert_snapshot!("diff", diff.text());
    insta::assert_snapshot!("diff-markdown", diff.markdown());
}

#[test]
fn renaming_the_control_plane_loses_etcds_data() {
    for cloud in CLOUDS {
        let diff = changing(&small(cloud), &["cp:metadata.name=masters"]);
        assert!(
            diff.is_destructive()
                && diff.text().starts_with("! Data is lost: the etcd data on cp-1_etcd is deleted.\n")
        );
    }
}

#[test]
fn a_disk_may_grow_but_not_shrink() {
    let size = |size| {
        format!(
            "spec.etcdClusters=[{{name: main, etcdMembers: [{{name: a, instanceGroup: cp, volumeSize: {size}}}]}}]"
        )
    };
    assert_eq!(
        change(&changing(&small("gce"), &[&size(30)]), "google_compute_disk.cp-1_etcd")["action"],
        "update"
    );
    assert_eq!(
        change(&changing(&small("gce"), &[&size(10)]), "google_compute_disk.cp-1_etcd")["forced_by"],
        json!(["size"])
    );
}

#[test]
fn a_new_port_replaces_its_server() {
    let diff = changing(&small("openstack"), &["spec.subnets[0].cidr=10.0.64.0/19"]);
    assert_eq!(change(&diff, "openstack_networking_subnet_v2.main")["forced_by"], json!(["cidr"]));
    assert_eq!(change(&diff, "openstack_compute_instance_v2.nodes-1")["forced_by"], json!(["network.port"]));
    assert_eq!(messages(&diff, "machines-replaced"), ["Machines are replaced: cp-1, nodes-1 and nodes-2."]);
    assert!(diff.is_destructive());
}

#[test]
fn an_upgrade_replaces_no_machine_and_asks_for_a_manual_replacement() {
    for cloud in CLOUDS {
        let diff = changing(
            &small(cloud),
            &["spec.kubernetesVersion=1.37.0", "cp:spec.machineType=larger", "cp:spec.image=other"],
        );
        assert!(!diff.is_destructive(), "{}", diff.text());
        assert!(
            messages(&diff, "manual-replacement")
                .iter()
                .any(|message| message.starts_with("Control-plane machines") && message.ends_with(": cp-1."))
        );
        assert_eq!(messages(&diff, "new-template").len(), usize::from(cloud != "openstack"));
    }
}

#[test]
fn skipping_a_minor_or_going_back_is_called_out() {
    let going = |from: &str, to: &str| {
        let [old, new] = [from, to].map(|version| compile(&small("gce").replace("1.36.0", version)));
        messages(&between(old, new), "kubernetes-version").concat()
    };
    assert!(going("1.34.0", "1.36.0").contains("skips a minor"));
    assert!(going("1.36.1", "1.36.0").contains("goes back"));
    assert!(going("1.35.9", "1.36.0").contains("goes from 1.35.9 to 1.36.0"));
}

#[test]
fn only_a_wider_opening_is_a_finding() {
    for cloud in CLOUDS {
        assert_eq!(
            messages(
                &changing(&small(cloud), &["spec.kubernetesApiAccess=[203.0.113.128/25]"]),
                "port-opens"
            ),
            [""; 0]
        );
        let wider =
            messages(&changing(&small(cloud), &["spec.kubernetesApiAccess=[203.0.0.0/16]"]), "port-opens");
        assert!(
            wider.len() == 1 && wider[0].contains("tcp/443") && wider[0].ends_with("from 203.0.0.0/16."),
            "{wider:?}"
        );
    }
}

#[test]
fn dropping_the_load_balancer_changes_the_endpoint_and_releases_its_address() {
    for cloud in ["gce", "openstack"] {
        let diff = changing(&small(cloud), &["spec.api=null"]);
        assert_eq!(messages(&diff, "endpoint-changes").len(), 1);
        assert_eq!(
            messages(&diff, "address-released"),
            ["Public addresses are released, and cannot be had back: api."]
        );
    }
}

#[test]
fn naming_an_address_hands_it_over_and_destroys_nothing() {
    for (cloud, address) in
        [("gce", "google_compute_address.api"), ("openstack", "openstack_networking_floatingip_v2.api")]
    {
        let diff = changing(&small(cloud), &["spec.api.loadBalancer.existingAddress=192.0.2.9"]);
        assert_eq!(change(&diff, address)["action"], "forget");
        assert!(!diff.is_destructive() && messages(&diff, "handed-over")[0].contains(address));
        assert!(messages(&diff, "endpoint-changes")[0].contains("unless"));
    }
}

#[test]
fn a_smaller_group_loses_machines_and_a_larger_one_does_not() {
    for cloud in CLOUDS {
        let smaller = changing(&small(cloud), &["nodes:spec.minSize=1", "nodes:spec.maxSize=1"]);
        assert_eq!(messages(&smaller, "machines-destroyed").len(), 1, "on {cloud}");
        assert!(smaller.is_destructive(), "on {cloud}");
        assert!(!changing(&small(cloud), &["nodes:spec.minSize=3", "nodes:spec.maxSize=3"]).is_destructive());
    }
}

#[test]
fn another_project_replaces_everything_in_the_cloud() {
    assert_eq!(
        change(&changing(&small("gce"), &["spec.project=other"]), "google_compute_disk.cp-1_etcd")["forced_by"],
        json!(["project"])
    );
}

#[test]
fn users_text_stays_text_in_markdown_and_mermaid() {
    let markdown =
        changing(&small("openstack"), &["nodes:spec.cloudLabels={'www.example.com': x, '_a_': y}"])
            .markdown();
    assert!(markdown.contains("metadata.\\_a\\_") && !markdown.contains("www.example"), "{markdown}");
    let file = |label: &str| {
        Source::new(
            "kubernetes.tf",
            format!("output \"cluster_name\" {{\n}}\nresource \"a\" \"{label}\" {{\n}}\n"),
        )
    };
    let markdown = keelc::diff(file("x"), file("<b>|@all [a](b) `c`")).unwrap().markdown();
    assert!(markdown.contains("a.\\<b\\>\\|@\u{200b}all \\[a\\](b) \\`c\\`"), "{markdown}");
    let mermaid =
        compile_with(&small("openstack"), &["nodes:spec.machineType=a\"]<b>"]).0.explain().unwrap().mermaid();
    assert!(mermaid.contains("2 x a#34;#93;#60;b#62;\"]"), "{mermaid}");
}

#[test]
fn what_a_running_cluster_cannot_take_is_called_out() {
    for (change, start) in [
        ("podCIDR=172.16.0.0/16", "The pods' range"),
        ("serviceClusterIPRange=172.16.0.0/16", "The services' range"),
        ("clusterDNSDomain=k8s.test", "The cluster's DNS"),
        ("networking.calico={}", "The CNI changes from cilium to calico"),
    ] {
        assert!(
            messages(&changing(&small("gce"), &[&format!("spec.{change}")]), "cluster-network")
                .concat()
                .starts_with(start),
            "{change}"
        );
    }
}

#[test]
fn a_new_ssh_key_does_not_revoke_the_old_one() {
    let manifest = &cases()["aws-public"];
    let diff = between(compile(manifest), compile(&manifest.replace("AAAAIAEC", "AAAAIAED")));
    assert_eq!(
        messages(&diff, "manual-replacement"),
        ["Running machines keep the old SSH key until they are replaced."]
    );
}

#[test]
fn an_aws_load_balancer_gains_a_zone_in_place_but_does_not_lose_or_change_one() {
    let zone = |letter, third| {
        format!("spec.subnets[1]={{name: more, zone: eu-west-1{letter}, cidr: 10.0.{third}.0/24}}")
    };
    let in_zone =
        |zone: &str| compile_with(&small("aws"), &[BALANCER, "spec.subnets[0].zone=eu-west-1b", zone]);
    let alone = || in_zone("spec.subnets[0].type=Public");
    let action = |old, new| change(&between(old, new), "aws_lb.api")["action"].clone();
    for letter in ['a', 'c'] {
        assert!(!between(alone(), in_zone(&zone(letter, 1))).is_destructive());
        assert_eq!(action(alone(), in_zone(&zone(letter, 1))), "update");
        assert_eq!(action(in_zone(&zone(letter, 1)), alone()), "replace");
        assert_eq!(action(in_zone(&zone(letter, 1)), in_zone(&zone(letter, 2))), "replace");
    }
}
