//! Where clients reach the API, with a load balancer and with none.

use crate::common::*;

fn three(cloud: &str) -> String {
    cluster(cloud) + &group(cloud, "cp", "ControlPlane", 3)
}

fn addresses(outcome: &Outcome) -> Vec<String> {
    items(&outcome.parsed().get("output.api_addresses")["value"])
        .iter()
        .map(|address| bare(address).to_owned())
        .collect()
}

fn certified(outcome: &Outcome) -> Vec<String> {
    items(&outcome.explained()["certificate"])
        .iter()
        .map(|name| name["name"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn with_no_load_balancer_clients_use_each_machines_public_address() {
    let spelling = [
        "google_compute_address.cp-N_public.address",
        "openstack_networking_floatingip_v2.cp-N.address",
        "aws_eip.cp-N.public_ip",
    ];
    for (cloud, spelling) in CLOUDS.into_iter().zip(spelling) {
        let outcome = compile(&three(cloud));
        let expected = ["1", "2", "3"].map(|number| spelling.replace('N', number));
        assert_eq!(addresses(&outcome), expected);
        let file = outcome.parsed();
        assert_eq!(file.get("output.api_endpoint")["value"], format!("https://${{{}}}", expected[0]));
        for address in &expected {
            assert!(
                file.get("output.kubeconfig")["value"].to_string().contains(address),
                "no context for {address}"
            );
            assert!(
                file.locals["kubeadm_cluster"].to_string().contains(address),
                "the certificate lacks {address}"
            );
        }
    }
}

#[test]
fn several_machines_with_no_load_balancer_are_warned_of() {
    for cloud in CLOUDS {
        assert_eq!(compile(&three(cloud)).codes("warning"), ["no-health-check"]);
        assert!(compile(&small(cloud)).codes("warning").is_empty());
        assert!(
            compile_with(&three(cloud), &["spec.api.loadBalancer.type=Public"]).codes("warning").is_empty()
        );
    }
}

#[test]
fn associate_public_ip_false_keeps_the_api_inside_and_says_so() {
    let spelling = [
        "google_compute_address.cp-1.address",
        "openstack_networking_port_v2.cp-1.all_fixed_ips[0]",
        "aws_network_interface.cp-1.private_ip",
    ];
    for (cloud, spelling) in CLOUDS.into_iter().zip(spelling) {
        let changes = ["cp:spec.associatePublicIp=false"];
        let outcome = compile_with(&small(cloud), &changes);
        assert_eq!(addresses(&outcome), [spelling]);
        assert!(outcome.codes("note").contains(&"private-api".to_owned()));
        let with_bastion = compile_with(&(small(cloud) + &group(cloud, "bastion", "Bastion", 1)), &changes);
        assert!(!with_bastion.codes("note").contains(&"private-api".to_owned()));
    }
}

#[test]
fn a_private_subnet_implies_no_load_balancer_and_no_public_address() {
    let outcome = compile_with(&small("gce"), &["spec.subnets[0].type=Private"]);
    assert_eq!(addresses(&outcome), ["google_compute_address.cp-1.address"]);
    assert!(outcome.parsed().all("google_compute_forwarding_rule").is_empty());
}

#[test]
fn on_openstack_an_external_network_makes_addresses_public_whatever_the_subnet() {
    let private = compile_with(&small("openstack"), &["spec.subnets[0].type=Private"]);
    assert_eq!(
        Vec::from_iter(private.parsed().all("openstack_networking_floatingip_v2").into_keys()),
        ["cp-1"]
    );
    let unrouted = compile_with(&small("openstack"), &["spec.cloudConfig={}"]);
    assert_eq!(addresses(&unrouted), ["openstack_networking_port_v2.cp-1.all_fixed_ips[0]"]);
}

#[test]
fn only_on_openstack_do_api_servers_take_the_control_planes_place_with_no_load_balancer() {
    for cloud in CLOUDS {
        let addresses = addresses(&compile(&(small(cloud) + &group(cloud, "api", "APIServer", 2))));
        let expected: &[&str] = if cloud == "openstack" { &[".api-1", ".api-2"] } else { &[".cp-1"] };
        assert!(
            addresses.len() == expected.len()
                && addresses.iter().zip(expected).all(|(address, label)| address.contains(label)),
            "{addresses:?}"
        );
    }
}

#[test]
fn with_no_load_balancer_a_scaling_group_of_api_servers_is_not_opened_to_clients() {
    for cloud in ["gce", "aws"] {
        let explained = compile(&(small(cloud) + &group(cloud, "api", "APIServer", 2))).explained();
        assert_eq!(explained["groups"][1]["serves_clients"], false);
        assert_eq!(explained["ports"][0]["to"], serde_json::json!(["control-plane"]));
    }
}

#[test]
fn the_certificate_names_the_load_balancers_and_the_manifests_names() {
    let changes = [
        "spec.api.loadBalancer={type: Public, useForInternalApi: true}",
        "spec.masterPublicName=API.example.com.",
        "spec.additionalSans=[192.0.2.1, api.example.com]",
    ];
    let names = ["api.example.com", "192.0.2.1"];
    for cloud in ["gce", "openstack"] {
        let expected =
            [["the load balancer's public address", "the load balancer's private address"], names].concat();
        assert_eq!(certified(&compile_with(&small(cloud), &changes)), expected);
    }
    let expected =
        [["the public load balancer's DNS name", "the internal load balancer's DNS name"], names].concat();
    assert_eq!(certified(&compile_with(&small("aws"), &changes)), expected);
}

#[test]
fn an_api_servers_own_address_is_in_the_certificate_even_behind_a_load_balancer() {
    let changes = ["spec.api.loadBalancer.type=Public", "cp:spec.existingAddresses=[192.0.2.7]"];
    assert_eq!(
        certified(&compile_with(&small("gce"), &changes)),
        ["the load balancer's public address", "192.0.2.7"]
    );
}

#[test]
fn a_dns_record_is_made_exactly_when_there_is_a_zone() {
    let records = [
        ("google_dns_record_set", "rrdatas"),
        ("openstack_dns_recordset_v2", "records"),
        ("aws_route53_record", "records"),
    ];
    for (cloud, (kind, values)) in CLOUDS.into_iter().zip(records) {
        assert!(
            compile_with(&three(cloud), &["spec.masterPublicName=k8s.example.com"])
                .parsed()
                .all(kind)
                .is_empty()
        );
        let file = compile_with(&three(cloud), &["spec.dnsZone=example.com"]).parsed();
        let record = file.get(&format!("{kind}.api"));
        assert_eq!(bare(&record["name"]).trim_end_matches('.'), "api.test.example.com");
        assert_eq!(record[values], file.get("output.api_addresses")["value"]);
    }
}

#[test]
fn a_name_outside_the_zone_gets_no_record_and_a_warning() {
    let outcome = compile_with(&small("aws"), &["spec.dnsZone=ample.com"]);
    assert_eq!(outcome.codes("warning"), ["no-effect"]);
    assert!(outcome.parsed().all("aws_route53_record").is_empty());
}

#[test]
fn health_checks_ask_readyz_unless_anonymous_requests_are_refused() {
    for cloud in CLOUDS {
        let with = |changes: &[&str]| {
            compile_with(&small(cloud), &[&["spec.api.loadBalancer.type=Public"], changes].concat())
                .terraform()
        };
        assert!(with(&[]).contains("= \"/readyz\""));
        assert!(!with(&["spec.kubeAPIServer.anonymousAuth=false"]).contains("= \"/readyz\""));
    }
}
