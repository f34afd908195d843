//! What only OpenStack has.

use crate::common::*;

#[test]
fn a_routers_settings_need_an_external_network() {
    assert_table_with(
        &small("openstack"),
        &["spec.subnets[0].egress=External", "spec.api.loadBalancer.type=Internal"],
        "spec.cloudConfig.openstack.router={externalSubnet: front} => private-api no-effect; omits front\"",
    );
    assert_table(
        &small("openstack"),
        r#"spec.cloudConfig.openstack.router.dnsServers=192.0.2.1, 192.0.2.2
             => writes ["192.0.2.1", "192.0.2.2"]
           spec.cloudConfig.openstack.router.dnsServers=dns.example => invalid-value
           spec.cloudConfig.openstack.insecureSkipVerify=true       => insecure; writes insecure = true"#,
    );
}

#[test]
fn a_method_is_one_that_the_provider_has() {
    assert_table_with(
        &small("openstack"),
        &["spec.api.loadBalancer.type=Public"],
        r#"spec.cloudConfig.openstack.loadbalancer={provider: ovn, method: SOURCE_IP_PORT}     => fine
           spec.cloudConfig.openstack.loadbalancer={provider: ovn, method: SOURCE_IP}          => no-effect
           spec.cloudConfig.openstack.loadbalancer={provider: amphora, method: SOURCE_IP_PORT} => conflict
           spec.cloudConfig.openstack.loadbalancer={provider: amphora, method: SOURCE_IP}
             => fine; writes lb_method = "SOURCE_IP"
           spec.cloudConfig.openstack.loadbalancer={method: SOURCE_IP_PORT}                    => fine"#,
    );
}

#[test]
fn a_monitor_is_one_that_octavia_takes() {
    assert_table(&small("openstack"), "spec.cloudConfig.openstack.monitor={delay: 5s} => no-effect");
    assert_table_with(
        &small("openstack"),
        &["spec.api.loadBalancer.type=Public"],
        "spec.cloudConfig.openstack.monitor={delay: 2s}              => fine; writes delay = 2 timeout = 2
         spec.cloudConfig.openstack.monitor={delay: 2s, timeout: 3s} => invalid-value
         spec.cloudConfig.openstack.monitor={timeout: 500ms}         => invalid-value
         spec.cloudConfig.openstack.monitor={maxRetries: 10}         => writes max_retries = 10
         spec.cloudConfig.openstack.monitor={maxRetries: 11}         => invalid-value",
    );
}

#[test]
fn the_cloud_controllers_own_settings_reach_its_file() {
    assert_table(
        &small("openstack"),
        r#"spec.cloudConfig.openstack.network.publicNetworkNames=[b, a]
             => writes [Networking] public-network-name = "a" public-network-name = "b""#,
    );
}
