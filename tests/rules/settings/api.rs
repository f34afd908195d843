//! The API's load balancer, names and records.

use crate::common::*;

const PUBLIC: &str = "spec.api.loadBalancer.type=Public";
const PRIVATE_SUBNET: &str =
    "spec.subnets[1]={name: inner, type: Private, zone: eu-west-1a, cidr: 10.0.1.0/24}";
const SECOND_ZONE: &str = "spec.subnets[2]={name: far, type: Public, zone: eu-west-1b, cidr: 10.0.2.0/24}";

#[test]
fn a_load_balancers_settings_need_its_type() {
    assert_table(
        &small("aws"),
        "spec.api.loadBalancer={}                            => fine
         spec.api.loadBalancer={existingAddress: 192.0.2.9}  => conflict
         spec.api.loadBalancer={useForInternalApi: true}     => no-effect
         spec.api.loadBalancer={type: Open, class: Network}  => invalid-value
         spec.api.loadBalancer={securityGroupOverride: sg-1} => no-effect; omits sg-1",
    );
}

#[test]
fn a_load_balancers_addresses_suit_its_type() {
    assert_table_with(
        &small("aws"),
        &["spec.api.loadBalancer={type: Internal, subnets: [{name: main}]}"],
        r#"spec.api.loadBalancer.existingAddress=192.0.2.9              => conflict
           spec.api.loadBalancer.subnets[0].allocationId=eipalloc-1     => conflict
           spec.api.loadBalancer.subnets[0].privateIPv4Address=10.0.1.9 => cidr-overlap
           spec.api.loadBalancer.subnets[0].privateIPv4Address=10.0.32.9
             => private-api; writes aws_lb.api_internal.dns_name, "10.0.32.9"]
           => private-api; writes ["127.0.0.1", aws_lb.api_internal.dns_name]"#,
    );
    assert_table_with(
        &small("aws"),
        &["spec.api.loadBalancer={type: Public, subnets: [{name: main}]}"],
        r#"                                                              => fine; omits cross_zone
           spec.api.loadBalancer.subnets[0].privateIPv4Address=10.0.32.9 => conflict
           spec.api.loadBalancer.subnets[0].allocationId=eipalloc-1
             => fine; writes id = "eipalloc-1"; writes cross_zone
           spec.api.loadBalancer.subnets[0].allocationId=eipalloc-1
             & spec.api.loadBalancer.existingAddress=192.0.2.9
             => conflict
           spec.api.loadBalancer.subnets[0]={}                           => missing-field
           spec.api.loadBalancer.subnets[0].name=other                   => unknown-reference
           spec.api.loadBalancer.accessLog={bucketPrefix: a}             => missing-field
           spec.api.loadBalancer.securityGroupOverride=sg-1              => explains security group sg-1"#,
    );
}

#[test]
fn an_aws_load_balancer_stands_in_one_fitting_subnet_of_each_zone() {
    assert_table_with(
        &small("aws"),
        &[PUBLIC, PRIVATE_SUBNET, SECOND_ZONE],
        "=> fine;
              writes subnet_mapping { subnet_id = aws_subnet.main.id } subnet_mapping { subnet_id = aws_subnet.far.id } }
         spec.api.loadBalancer.type=Internal => writes subnet_mapping { subnet_id = aws_subnet.inner.id }
         spec.api.loadBalancer.subnets=[{name: main}, {name: far}]   => fine
         spec.api.loadBalancer.subnets=[{name: inner}]               => no-public-address
         spec.api.loadBalancer.subnets=[{name: main}, {name: inner}] => conflict
         spec.api.loadBalancer={type: Public, useForInternalApi: true, subnets: [{name: main}]}
           => writes subnet_mapping { subnet_id = aws_subnet.inner.id }",
    );
    assert_table_with(
        &small("aws"),
        &[PUBLIC],
        "spec.subnets[0].type=Private & spec.subnets[0].egress=External => no-public-address",
    );
}

#[test]
fn a_gce_load_balancer_stands_in_one_subnet_and_a_private_one_for_choice() {
    assert_table_with(
        &small("gce"),
        &[
            "spec.api.loadBalancer={type: Public, useForInternalApi: true}",
            "spec.subnets[1]={name: other, type: Private, zone: europe-west1-c, cidr: 10.0.1.0/24}",
        ],
        "=> fine; writes api_internal.id subnetwork = google_compute_subnetwork.other.id
         spec.api.loadBalancer.subnets=[{name: main}]
           => fine; writes api_internal.id subnetwork = google_compute_subnetwork.main.id
         spec.api.loadBalancer.subnets=[{name: main}, {name: other}] => conflict",
    );
}

#[test]
fn an_aws_load_balancer_must_share_a_zone_with_what_is_behind_it() {
    let manifest = small("aws") + &group("aws", "cp2", "ControlPlane", 2);
    assert_table_with(
        &manifest,
        &["spec.api.loadBalancer={type: Public, subnets: [{name: far}]}", PRIVATE_SUBNET, SECOND_ZONE],
        "                                                                 => empty-load-balancer
         cp2:spec.subnets=[far]                                           => no-effect; says `cp`
         cp2:spec.subnets=[far] & cp:spec.subnets=[far]                   => fine
         spec.networkID=vpc-1 & spec.subnets[2]={name: far, id: subnet-1} => fine
         spec.networkID=vpc-1 & spec.subnets[0]={name: main, id: subnet-1} & spec.subnets[1]=null => fine",
    );
}

#[test]
fn on_openstack_a_public_load_balancer_needs_somewhere_to_get_its_address() {
    assert_table_with(
        &small("openstack"),
        &[PUBLIC, "spec.cloudConfig.openstack.router=null", "spec.subnets[0].egress=External"],
        "                                                               => no-public-address
         spec.api.loadBalancer.existingAddress=192.0.2.9                => fine
         spec.cloudConfig.openstack.loadbalancer.floatingNetwork=public => fine
         spec.api.loadBalancer.type=Internal                            => private-api",
    );
}

#[test]
fn a_bastion_is_a_way_to_an_api_that_is_otherwise_closed() {
    let manifest = small("gce") + &group("gce", "jump", "Bastion", 1);
    assert_table(&manifest, "spec.kubernetesApiAccess=[] & spec.subnets[0].type=Private => fine");
}

#[test]
fn a_public_address_is_given_where_it_is_needed_and_works() {
    assert_table(
        &small("openstack"),
        r#"                                  => omits floatingip_v2" "nodes-1"
           nodes:spec.associatePublicIp=true => fine; writes floatingip_v2" "nodes-1"
           spec.api.loadBalancer.type=Public => omits floatingip_v2" "cp-1""#,
    );
    assert_table_with(
        &small("aws"),
        &[PRIVATE_SUBNET],
        "nodes:spec.associatePublicIp=true                               => fine
         nodes:spec.associatePublicIp=true & nodes:spec.subnets=[inner]
           => no-effect; says its subnet inner is private
         cp:spec.existingAddresses=[192.0.2.9] & cp:spec.subnets=[inner] => no-public-address",
    );
    assert_table(
        &small("gce"),
        "cp:spec.existingAddresses=[192.0.2.9] & spec.subnets[0].type=Private => fine",
    );
}

#[test]
fn the_certificate_names_only_machines_that_clients_can_be_sent_to() {
    let manifest = small("openstack") + &group("openstack", "api", "APIServer", 1);
    assert_table(
        &manifest,
        "=> explains cp-1's private address, api-1's public address and api-1's private address clients reach",
    );
    assert_table_with(
        &small("gce"),
        &[],
        r#"spec.additionalSans=['*.example.com', Api.Example.com.] & spec.masterPublicName=api.example.com
             => writes "api.example.com", "*.example.com", ]
           spec.additionalSans=['https://example.com'] => invalid-value
           spec.additionalSans=['2001:db8::1']         => fine"#,
    );
    assert_table(&small("gce"), &format!("spec.additionalSans=[{}ab] => invalid-value", "a.".repeat(126)));
}

#[test]
fn a_record_is_made_only_for_a_name_that_the_zone_can_hold() {
    assert_table_with(
        &small("aws"),
        &["spec.dnsZone=Example.com."],
        r#"=> fine; writes name = "api.test.example.com" type; omits private_zone
           spec.masterPublicName=example.com                   => fine; writes name = "example.com" type
           spec.masterPublicName=myexample.com                 => no-effect; omits route53
           spec.topology.dns.type=Private                      => fine; writes private_zone = true
           spec.dnsZone=Z123                                   => fine; writes zone_id = "Z123"
           spec.dnsZone=Z123 & spec.masterPublicName=192.0.2.9 => no-effect; omits route53
           spec.dnsZone=null & spec.topology.dns.type=Public   => not-needed"#,
    );
    assert_table_with(
        &small("openstack"),
        &["spec.dnsZone=example.com"],
        "spec.topology.dns.type=Private => no-effect
         spec.topology.dns.type=Public  => fine",
    );
}

#[test]
fn the_bastions_record_needs_a_bastion_and_a_zone() {
    let name = "spec.topology.bastion.bastionPublicName=ssh.example.com";
    assert_table_with(
        &small("aws"),
        &[name, "spec.dnsZone=example.com"],
        "=> no-effect; omits ssh.example.com",
    );
    assert_table_with(
        &(small("aws") + &group("aws", "jump", "Bastion", 1)),
        &[name],
        "                         => no-effect
         spec.dnsZone=example.com => fine; writes records = [aws_eip.jump-1.public_ip]
         spec.dnsZone=example.com & spec.masterPublicName=api.example.org => no-effect; writes ssh.example.com
         spec.dnsZone=example.com & jump:spec.minSize=0 & jump:spec.maxSize=0
           => no-effect; omits ssh.example.com",
    );
}

#[test]
fn a_record_does_not_mix_public_and_private_addresses() {
    let manifest = small("aws") + &group("aws", "cp2", "ControlPlane", 2);
    assert_table_with(
        &manifest,
        &["spec.dnsZone=example.com", PRIVATE_SUBNET],
        "cp2:spec.subnets=[inner] => writes records = [aws_eip.cp-1.public_ip]",
    );
}
