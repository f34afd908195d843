//! What is built on GCE.

use serde_json::{Value, json};

use super::{built, errors, labels};

#[test]
fn gce_spreads_a_group_over_zones_and_the_first_take_the_remainder() {
    let file = built(
        "gce",
        &["nodes:spec={role: Node, minSize: 5, zones: [europe-west1-d, europe-west1-b, europe-west1-c]}"],
    );
    let sizes = file
        .all("google_compute_instance_group_manager")
        .into_values()
        .map(|group| json!([group["zone"], group["target_size"]]));
    assert_eq!(
        Value::from_iter(sizes),
        json!([["europe-west1-b", 2], ["europe-west1-c", 2], ["europe-west1-d", 1]])
    );
    assert_eq!(labels(&file, "google_compute_instance_template"), ["nodes"]);
}

#[test]
fn gce_has_nat_exactly_for_subnets_whose_machines_lack_public_addresses() {
    assert!(built("gce", &[]).all("google_compute_router_nat").is_empty());
    assert!(
        built("gce", &["spec.subnets[0].type=Private", "spec.subnets[0].egress=External"])
            .all("google_compute_router_nat")
            .is_empty()
    );
    for change in ["spec.subnets[0].type=Private", "nodes:spec.associatePublicIp=false"] {
        let file = built("gce", &[change]);
        assert_eq!(
            file.get("google_compute_router_nat.nat")["subnetwork"][0]["name"],
            "${google_compute_subnetwork.main.id}"
        );
        assert!(
            file.get("google_compute_instance_template.nodes")["network_interface"][0]
                .get("access_config")
                .is_none()
        );
    }
}

#[test]
fn gce_disks_suit_the_machine_family() {
    for (machine, root, etcd) in [
        ("e2-medium", "pd-balanced", "pd-ssd"),
        ("c3-standard-4", "pd-balanced", "pd-ssd"),
        ("n4-standard-2", "hyperdisk-balanced", "hyperdisk-balanced"),
    ] {
        let file = built("gce", &[&format!("cp:spec.machineType={machine}")]);
        assert_eq!(
            file.get("google_compute_instance.cp-1")["boot_disk"][0]["initialize_params"][0]["type"],
            root
        );
        assert_eq!(file.get("google_compute_disk.cp-1_etcd")["type"], etcd);
    }
    for (machine, disk) in [
        ("c4-standard-4", "pd-balanced"),
        ("c3-standard-4", "pd-standard"),
        ("e2-medium", "hyperdisk-balanced"),
        ("n4-standard-2", "hyperdisk-extreme"),
        ("e2-medium", "gp3"),
    ] {
        assert_eq!(
            errors(
                "gce",
                &[&format!("nodes:spec.machineType={machine}"), &format!("nodes:spec.rootVolumeType={disk}")]
            ),
            ["disk-type"]
        );
    }
    assert_eq!(errors("gce", &["nodes:spec.rootVolumeIops=4000"]), ["disk-type"]);
}

#[test]
fn gce_spot_and_gpu_machines_stop_for_maintenance() {
    let scheduling = |change| {
        built("gce", &[change]).get("google_compute_instance_template.nodes")["scheduling"][0].clone()
    };
    assert_eq!(scheduling("nodes:spec.gcpProvisioningModel=STANDARD"), Value::Null);
    assert_eq!(scheduling("nodes:spec.gcpProvisioningModel=SPOT")["provisioning_model"], "SPOT");
    for change in [
        "nodes:spec.guestAccelerators=[{acceleratorType: t4, acceleratorCount: 2}]",
        "nodes:spec.machineType=g2-standard-4",
    ] {
        assert_eq!(scheduling(change), json!({ "on_host_maintenance": "TERMINATE" }));
    }
}

#[test]
fn a_replaced_gce_instance_goes_back_into_its_group() {
    let file = built("gce", &["spec.api.loadBalancer.type=Public"]);
    assert_eq!(
        file.get("google_compute_instance_group_membership.cp-1")["lifecycle"][0]["replace_triggered_by"],
        json!(["${google_compute_instance.cp-1.instance_id}"])
    );
}

#[test]
fn a_shared_vpcs_objects_are_in_its_host_project() {
    let file = built("gce", &["spec.networkID=host/shared"]);
    assert_eq!(file.get("data.google_compute_network.main"), &json!({ "name": "shared", "project": "host" }));
    assert!(file.all("google_compute_firewall").values().all(|rule| rule["project"] == "host"));
}
