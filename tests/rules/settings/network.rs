//! The network, its subnets and their ways out.

use crate::common::*;

const INNER: &str = "spec.subnets[1]={name: inner, type: Private, zone: eu-west-1a, cidr: 10.0.1.0/24}";

#[test]
fn a_subnet_has_a_name_and_says_where_it_is() {
    assert_table_with(
        &small("aws"),
        &[INNER],
        "spec.subnets[1].name=null       => missing-field
         spec.subnets[1].name=a b        => invalid-name
         spec.subnets[1].name=main       => duplicate-name
         spec.subnets[1].type=DualStack  => unsupported
         spec.subnets[1].type=null       => fine; explains type: Public (subnet inner)
         spec.subnets[1].zone=null       => missing-field
         spec.subnets[1].zone=ireland    => invalid-value
         spec.subnets[1].zone=${ZONE}    => placeholder
         spec.subnets[1].zone=us-east-1a => zone-outside-region
         spec.subnets[1].id=subnet-1     => missing-field; says existing network",
    );
    assert_table(
        &small("aws"),
        r#"spec.subnets=[]           => says the cluster has no subnet; says Add that subnet.
           spec.subnets[0].zone=null => missing-field
           spec.networkID=vpc-1 & spec.subnets[0]={name: main, id: subnet-1}
             => missing-field; says which region"#,
    );
    assert_table(
        &small("gce"),
        "spec.subnets[0].zone=null & cp:spec.zones=[europe-west1-b] & nodes:spec.zones=[europe-west1-b]
           => missing-field
         spec.subnets[0].zone=europe-west1-b-2 => says is not a zone
         spec.networkID=a/b/c                  => invalid-value",
    );
    assert_table(&small("openstack"), "spec.networkID=net & spec.subnets[0]={name: main, id: sub} => fine");
}

#[test]
fn an_aws_subnets_way_out_suits_its_type() {
    assert_table_with(
        &small("aws"),
        &[INNER],
        r#"spec.subnets[1].egress=eipalloc-1
             => writes "nat_eu-west-1a" { id = "eipalloc-1" }; explains address eipalloc-1
           spec.subnets[1].egress=i-1
             => writes data.aws_instance.i-1.network_interface_id; explains gateway i-1
           spec.subnets[1].egress=router                                     => invalid-value
           spec.subnets[1].egress=nat-1 & spec.subnets[1].publicIP=192.0.2.9 => conflict
           spec.subnets[1].zone=eu-west-1b                                   => no-public-address
           spec.subnets[0].egress=nat-1                                      => conflict
           spec.subnets[0].egress=External                                   => fine
           spec.subnets[1].egress=nat-1 & spec.networkID=vpc-1 & spec.subnets[1].id=subnet-1
             => no-effect; omits nat-1"#,
    );
    assert_table(&small("gce"), "spec.subnets[0].egress=nat-1 => invalid-value");
    assert_table(
        &small("openstack"),
        "spec.subnets[0].egress=r1 & spec.networkID=net & spec.subnets[0].id=sub => fine; writes router_id = \"r1\"
         spec.cloudConfig.openstack.router=null                                  => private-api no-egress",
    );
}

#[test]
fn a_zones_private_subnets_share_one_nat_address() {
    assert_table_with(
        &small("aws"),
        &[
            INNER,
            "spec.subnets[1].publicIP=192.0.2.9",
            "spec.subnets[2]={name: second, type: Private, zone: eu-west-1a, cidr: 10.0.2.0/24}",
        ],
        r#"                                   => fine; omits resource "aws_eip" "nat
           spec.subnets[2].publicIP=192.0.2.8 => conflict"#,
    );
}

#[test]
fn an_additional_route_has_its_own_destination_and_a_target() {
    assert_table_with(
        &small("aws"),
        &["spec.subnets[0].additionalRoutes=[{cidr: 10.9.0.0/16, target: igw-1}]"],
        r#"=> fine; writes gateway_id = "igw-1"
           spec.subnets[0].additionalRoutes[1]={cidr: 10.8.0.0/16, target: tgw-1} => fine
           spec.subnets[0].additionalRoutes[1]={cidr: 10.9.0.0/16, target: tgw-1} => conflict
           spec.subnets[0].additionalRoutes[0].cidr=0.0.0.0/0                     => conflict
           spec.subnets[0].additionalRoutes[0].target=null                        => missing-field
           spec.subnets[0].egress=External                                        => no-effect"#,
    );
}

#[test]
fn a_subnet_with_no_range_gets_the_first_free_one_of_a_network_that_is_the_clusters() {
    assert_table_with(
        &small("gce"),
        &["spec.subnets[0].cidr=null"],
        r#"                                                => fine; writes "10.0.16.0/20"
           spec.networkCIDR=10.0.0.0/16                    => writes "10.0.32.0/19"
           spec.networkCIDR=10.0.0.0/30                    => cidr-too-small
           spec.networkID=corp                             => missing-field
           spec.networkID=corp & spec.subnets[0].cidr=wide => invalid-value
           spec.networkID=corp & spec.subnets[0].cidr=[a]  => wrong-type"#,
    );
    assert_table_with(
        &small("aws"),
        &["spec.subnets[0].cidr=null"],
        r#"spec.subnets[0].zone=eu-west-1g => writes "10.0.224.0/19"
           spec.subnets[0].zone=eu-west-1h => writes "10.0.32.0/19"
           spec.subnets[0].zone=eu-west-1z => writes "10.0.32.0/19""#,
    );
    assert_table(&small("openstack"), r#"spec.subnets[0].cidr=null => writes "10.0.32.0/19""#);
}

#[test]
fn subnets_lie_inside_the_networks_ranges() {
    assert_table(
        &small("aws"),
        "spec.networkCIDR=10.0.0.0/15                                                    => invalid-value
         spec.subnets[0].cidr=10.1.0.0/24 => cidr-overlap; says cidr=10.1.0.0/24
         spec.subnets[0].cidr=10.1.0.0/24 & spec.additionalNetworkCIDRs=[10.1.0.0/16]    => fine
         spec.subnets[0].cidr=10.1.0.0/24 & spec.networkCIDR=null & spec.networkID=vpc-1 => fine
         spec.additionalNetworkCIDRs=[10.0.1.0/24]                                       => cidr-overlap
         spec.subnets[0].cidr=10.0.0.0/29                                                => cidr-too-small",
    );
}

#[test]
fn each_subnet_has_room_for_its_share_of_a_group() {
    assert_table_with(
        &small("aws"),
        &[
            "spec.subnets[1]={name: tiny, zone: eu-west-1b, cidr: 10.0.1.0/28}",
            "nodes:spec={role: Node, subnets: [main, tiny]}",
        ],
        "nodes:spec.minSize=23 => fine
         nodes:spec.minSize=24 => cidr-too-small",
    );
}
