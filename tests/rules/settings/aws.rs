//! What only AWS has.

use crate::common::*;

#[test]
fn policies_go_to_the_roles_that_they_name() {
    assert_table(
        &small("aws"),
        r#"spec.additionalPolicies={Master: '[{"Effect": "Deny"}]'} => fine; writes "control-plane_additional"
           spec.additionalPolicies={node: ''}                       => fine; omits _additional
           spec.additionalPolicies={node: '[{"Action": "a"}]'}      => invalid-value
           spec.additionalPolicies={node: '[{'}                     => invalid-value; says not JSON
           spec.externalPolicies={worker: [arn]}                    => invalid-value
           spec.externalPolicies={bastion: [arn]}                   => no-effect
           spec.externalPolicies={node: [arn]} & nodes:spec.iam.profile=own => no-effect"#,
    );
}

#[test]
fn workers_that_share_the_control_planes_security_group_are_warned_of() {
    assert_table_with(
        &small("aws"),
        &["cp:spec.securityGroupOverride=sg-1"],
        "nodes:spec.securityGroupOverride=sg-2 => fine
         nodes:spec.securityGroupOverride=sg-1 => insecure",
    );
}

#[test]
fn a_bastion_takes_the_security_groups_of_kopss_load_balancer() {
    assert_table(
        &(small("aws") + &group("aws", "jump", "Bastion", 1)),
        "spec.topology.bastion.loadBalancer.additionalSecurityGroups=[sg-1]
           => writes [aws_security_group.bastion.id, data.aws_security_group.sg-1.id]; omits node.id, data",
    );
}

#[test]
fn kubenet_needs_every_node_under_one_route_table() {
    assert_table_with(
        &small("aws"),
        &[
            "spec.networking.kubenet={}",
            "spec.subnets[1]={name: inner, type: Private, zone: eu-west-1a, cidr: 10.0.1.0/24}",
        ],
        "                                                                      => fine
         nodes:spec.subnets=[inner]                                            => conflict
         spec.subnets[0].egress=External                                       => conflict
         spec.networkID=vpc-1 & spec.subnets[0].id=subnet-1                    => conflict
         spec.subnets[0].additionalRoutes=[{cidr: 10.9.0.0/16, target: tgw-1}] => conflict",
    );
}

#[test]
fn a_groups_settings_reach_its_machines() {
    assert_table(
        &small("aws"),
        r#"                                           => omits tenancy =; writes kubernetes.io/role/elb
           spec.DisableSubnetTags=true                => omits kubernetes.io/role/elb
           nodes:spec.tenancy=dedicated               => writes tenancy = "dedicated"
           nodes:spec.cpuCredits=unlimited            => writes cpu_credits = "unlimited"
           nodes:spec.rootVolumeOptimization=true     => writes ebs_optimized = true
           nodes:spec.detailedInstanceMonitoring=true => writes monitoring { enabled = true }
           nodes:spec.instanceMetadata.httpPutResponseHopLimit=64 => writes hop_limit = 64
           nodes:spec.instanceMetadata.httpPutResponseHopLimit=65 => invalid-value
           nodes:spec.suspendProcesses=[AZRebalance]  => writes suspended_processes = ["AZRebalance"]"#,
    );
}

#[test]
fn a_machines_lifetime_is_from_a_day_to_a_year_or_none() {
    assert_table(
        &small("aws"),
        "nodes:spec.maxInstanceLifetime=24h     => writes max_instance_lifetime = 86400
         nodes:spec.maxInstanceLifetime=23h60m  => writes max_instance_lifetime = 86400
         nodes:spec.maxInstanceLifetime=8760h   => fine
         nodes:spec.maxInstanceLifetime=0       => fine; omits max_instance_lifetime
         nodes:spec.maxInstanceLifetime=23h59m  => invalid-value
         nodes:spec.maxInstanceLifetime=8760h1s => invalid-value",
    );
}

#[test]
fn spot_settings_must_agree() {
    assert_table(
        &small("aws"),
        r#"nodes:spec.maxPrice=0.10                                     => fine; writes max_price = "0.1"
           nodes:spec.maxPrice=0                                        => invalid-value
           nodes:spec.maxPrice=inf                                      => invalid-value
           nodes:spec.maxPrice=0.1 & nodes:spec.mixedInstancesPolicy={} => no-effect
           nodes:spec.maxPrice=0.1 & nodes:spec.mixedInstancesPolicy={onDemandAboveBase: 99} => fine
           nodes:spec.mixedInstancesPolicy={onDemandAboveBase: 100}     => fine
           nodes:spec.mixedInstancesPolicy={onDemandAboveBase: 101}     => invalid-value
           nodes:spec.mixedInstancesPolicy={spotAllocationStrategy: lowest-price, spotInstancePools: 3}
             => fine; writes spot_instance_pools = 3
           nodes:spec.mixedInstancesPolicy={spotAllocationStrategy: capacity-optimized, spotInstancePools: 3}
             => no-effect; omits spot_instance_pools"#,
    );
}

#[test]
fn single_machines_take_no_setting_of_a_scaling_group() {
    assert_table(
        &small("aws"),
        "cp:spec.capacityRebalance=true => no-effect
         cp:spec.maxPrice=0.1           => unsupported",
    );
}

#[test]
fn a_volume_has_a_size_and_a_device_of_its_own() {
    assert_table(
        &small("aws"),
        "nodes:spec.volumes=[{device: /dev/xvdd, size: 1, type: st1}]                    => fine
         nodes:spec.volumes=[{device: /dev/xvdd}]                                        => missing-field
         nodes:spec.volumes=[{device: /dev/xvdz, size: 1}]                               => conflict
         nodes:spec.volumes=[{device: /dev/xvdd, size: 1}, {device: /dev/xvdd, size: 2}] => duplicate-name",
    );
}
