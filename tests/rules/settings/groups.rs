//! A group's size, machines, image and places.

use crate::common::*;

#[test]
fn a_group_has_a_role_and_kopss_default_size() {
    assert_table(
        &small("aws"),
        "nodes:spec={role: Node}             => writes min_size = 2 max_size = 2
         nodes:spec={role: Node, maxSize: 1} => writes min_size = 1 max_size = 1
         nodes:spec={minSize: 1}             => missing-field
         nodes:spec=[a]                      => wrong-type
         cp:spec={}                          => missing-field",
    );
}

#[test]
fn a_cluster_has_at_most_twenty_thousand_machines() {
    assert_table_with(
        &small("gce"),
        &["spec.subnets[0].cidr=10.0.0.0/16", "spec.podCIDR=11.0.0.0/8", "nodes:spec.maxSize=null"],
        "nodes:spec.minSize=19999 => fine
         nodes:spec.minSize=20000 => limit",
    );
}

#[test]
fn a_machine_type_is_one_of_this_clouds() {
    let with_bastion = |cloud| small(cloud) + &group(cloud, "jump", "Bastion", 1);
    assert_table(
        &with_bastion("aws"),
        r#"                                          => explains machineType: t3.micro (jump)
           nodes:spec.machineType=null               => writes instance_type = "t3.medium"
           nodes:spec.machineType=m7i-flex.large     => fine
           nodes:spec.machineType=t3.large,t3.xlarge => invalid-value
           nodes:spec.mixedInstancesPolicy.instances=[m6i.large]
             => writes instance_type = "m6i.large" user_data"#,
    );
    assert_table(&with_bastion("gce"), "=> explains machineType: e2-micro (jump)");
    assert_table(
        &small("openstack"),
        "nodes:spec.machineType=null     => missing-field
         nodes:spec.machineType=c2-small => fine
         nodes:spec.image=null           => missing-field",
    );
}

#[test]
fn existing_addresses_are_for_single_machines_that_may_have_them() {
    assert_table(
        &small("gce"),
        "nodes:spec.existingAddresses=[192.0.2.8, 192.0.2.9]                     => conflict
         cp:spec.existingAddresses=[null]                                        => address-count
         cp:spec.existingAddresses=[192.0.2.9] & cp:spec.associatePublicIp=false => conflict
         cp:spec.existingAddresses=[my-address]                                  => invalid-value",
    );
}

#[test]
fn a_spot_control_plane_is_warned_of_and_an_accelerator_is_complete() {
    assert_table(
        &small("gce"),
        "cp:spec.gcpProvisioningModel=SPOT                    => insecure
         nodes:spec.gcpProvisioningModel=SPOT                 => fine
         nodes:spec.guestAccelerators=[{acceleratorType: t4}] => missing-field
         nodes:spec.guestAccelerators=[{acceleratorCount: 1}] => missing-field",
    );
}

#[test]
fn an_image_suits_its_cloud_and_its_machines() {
    assert_table(
        &small("aws"),
        r#"nodes:spec.image=ubuntu/noble-server
             => writes owners = ["099720109477"] most_recent = true filter { name = "name" values = ["noble-server"]
           nodes:spec.image=amazon/own      => fine
           nodes:spec.image=self/cos-cloud  => fine
           nodes:spec.image=self/noble-amd64 & nodes:spec.machineType=a1.large => conflict
           nodes:spec.image=self/palma      => fine
           spec.subnets[0].zone=cn-north-1a => writes owners = ["837727238323"]"#,
    );
    assert_table(
        &small("gce"),
        r#"nodes:spec.image=acme/noble-arm64                     => conflict
           nodes:spec.image=0e9d7c44-52b3-4f6e-8d21-7a3c5b9f1e02 => writes source_image = "0e9d7c44"#,
    );
    assert_table(
        &small("openstack"),
        r#"nodes:spec.image=0e9d7c44-52b3-4f6e-8d21-7a3c5b9f1e02 => writes image_id = "0e9d7c44
           nodes:spec.image=ami-own                              => fine; writes image_name = "ami-own""#,
    );
}

#[test]
fn a_group_on_gce_has_a_zone_and_one_subnet_in_it() {
    assert_table_with(
        &small("gce"),
        &["spec.subnets[1]={name: spare, region: europe-west1, cidr: 10.0.1.0/24}"],
        "nodes:spec.subnets=[spare]                                             => missing-field
         nodes:spec.subnets=[spare] & nodes:spec.zones=[europe-west1-c]         => fine
         nodes:spec.subnets=[main, spare] & nodes:spec.zones=[europe-west1-b]
           => fine; writes subnetwork = google_compute_subnetwork.main.id access_config {}
         nodes:spec.subnets=[main, spare] & nodes:spec.zones=[europe-west1-c]   => conflict
         nodes:spec.subnets=[main, spare] & spec.subnets[1].zone=europe-west1-b => conflict
         nodes:spec.subnets=[ghost] & nodes:spec.zones=[europe-west1-b]         => unknown-reference
         nodes:spec.zones=[europe-west1-b] & spec.subnets=[{name: main, zone: europe-west1}]
           => says is not a zone",
    );
}

#[test]
fn a_group_on_aws_goes_in_subnets_of_its_zones_that_suit_its_role() {
    assert_table_with(
        &(small("aws") + &group("aws", "jump", "Bastion", 1)),
        &[
            "spec.subnets[1]={name: edge, type: Utility, zone: eu-west-1a, cidr: 10.0.1.0/24}",
            "spec.subnets[2]={name: behind, type: Private, zone: eu-west-1a, cidr: 10.0.2.0/24}",
        ],
        r#"nodes:spec.zones=[eu-west-1b] => zone-outside-region
           nodes:spec.subnets=null  => writes vpc_zone_identifier = [aws_subnet.behind.id, aws_subnet.main.id]
                                    => writes "jump-1" { subnet_id = aws_subnet.main.id
           jump:spec.subnets=[behind]
             => writes "jump-1" { subnet_id = aws_subnet.edge.id; explains subnet: edge (jump)
           jump:spec.subnets=null & jump:spec.associatePublicIp=false
             => writes "jump-1" { subnet_id = aws_subnet.edge.id
           jump:spec.subnets=[behind] & jump:spec.associatePublicIp=false
             => writes "jump-1" { subnet_id = aws_subnet.behind.id
           cp:spec.subnets=[behind] => writes "cp-1" { subnet_id = aws_subnet.behind.id"#,
    );
    assert_table(&small("aws"), "spec.subnets[0].type=Utility & nodes:spec.subnets=null => fine");
}

#[test]
fn single_machines_take_their_groups_zones_in_turn() {
    let changes = ["nodes:spec.zones=[b, a]", "nodes:spec.minSize=3", "nodes:spec.maxSize=3"];
    let file = compile_with(&small("openstack"), &changes).parsed();
    let zone =
        |number| &file.get(&format!("openstack_compute_instance_v2.nodes-{number}"))["availability_zone"];
    assert_eq!([1, 2, 3].map(zone), ["a", "b", "a"]);
}
