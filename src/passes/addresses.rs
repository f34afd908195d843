//! Whether a group's machines have public addresses.

use crate::diagnostic::{Code, Diagnostic, no_effect};
use crate::ir::{AddressId, Cluster, Decided, Group, GroupPlan, Machine, PublicAddresses, Role};

pub fn decide(
    cluster: &Cluster,
    group: &Group,
    attached: bool,
    diagnostics: &mut Vec<Diagnostic>,
) -> Decided<bool> {
    let cloud = cluster.cloud.capabilities().public_addresses;
    let private_subnet = group
        .places
        .iter()
        .map(|place| &cluster.subnets[place.subnet])
        .find(|subnet| !subnet.kind.is_public());
    let asked = group.public_address.filter(|asked| asked.value).map(|asked| asked.span);

    if let Some(address) = group.existing_addresses.first() {
        if let Some(subnet) = private_subnet.filter(|_| cloud == PublicAddresses::PublicSubnets) {
            let fault = Code::NoPublicAddress.at(
                address.span,
                "a public address does not work in a private subnet",
                "Move the group to a public subnet, or remove the address.",
            );
            diagnostics.push(fault.also(subnet.span, "the subnet"));
        }
        return Decided::new(true, "the manifest names its addresses", address.span);
    }
    if let Some(refused) = group.public_address.filter(|asked| !asked.value) {
        return Decided::new(false, "associatePublicIp is false", refused.span);
    }
    let is_bastion = group.role == Role::Bastion;
    let is_endpoint = attached && cluster.api.load_balancer.is_none();
    let decision = match (cloud, private_subnet, asked) {
        (PublicAddresses::Unavailable, ..) => {
            Decided::new(false, "the cluster has no external network", cluster.span)
        }
        (PublicAddresses::Floating | PublicAddresses::AnySubnet, ..) if is_bastion => {
            Decided::new(true, "it is the bastion", group.role_span)
        }
        (PublicAddresses::Floating, ..) if is_endpoint => {
            Decided::new(true, "clients reach the API at these machines", cluster.api.span)
        }
        (PublicAddresses::Floating, _, Some(at)) => Decided::new(true, "associatePublicIp is true", at),
        (PublicAddresses::Floating, ..) => {
            Decided::new(false, "nothing outside needs to reach it", group.role_span)
        }
        (_, Some(subnet), _) => {
            Decided::new(false, format!("its subnet {} is private", subnet.name), subnet.span)
        }
        (_, None, _) => {
            Decided::new(true, "its subnet is public", cluster.subnets[group.places[0].subnet].span)
        }
    };
    if let Some(at) = asked.filter(|_| !decision.value) {
        diagnostics.push(no_effect(at, "associatePublicIp", &decision.why.text));
    }
    decision
}

/// Where administrators connect with SSH.
pub fn of_bastions(cluster: &Cluster, groups: &[GroupPlan]) -> Vec<AddressId> {
    let bastions = cluster.groups.iter().zip(groups).filter(|(group, _)| group.role == Role::Bastion);
    bastions.flat_map(|(_, plan)| &plan.machines).map(Machine::best_address).collect()
}
