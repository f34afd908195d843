//! How each subnet reaches the internet, which machines need at boot. An existing subnet is left as it is.

use crate::diagnostic::{Code, Diagnostic};
use crate::ir::{Cluster, Egress, Group, GroupPlan, Nat, Outbound, PublicAddress, Subnet};

pub fn decide(cluster: &Cluster, groups: &[GroupPlan], diagnostics: &mut Vec<Diagnostic>) -> Vec<Outbound> {
    // For each subnet, a group in it whose machines have no public address.
    let mut hidden: Vec<Option<&Group>> = vec![None; cluster.subnets.len()];
    for (group, _) in cluster.groups.iter().zip(groups).filter(|(_, plan)| plan.is_node && !plan.public.value)
    {
        group.places.iter().for_each(|place| hidden[place.subnet] = Some(group));
    }
    cluster
        .subnets
        .iter()
        .zip(hidden)
        .map(|(subnet, hidden)| way_out(cluster, subnet, hidden, diagnostics))
        .collect()
}

fn way_out(
    cluster: &Cluster,
    subnet: &Subnet,
    hidden: Option<&Group>,
    diagnostics: &mut Vec<Diagnostic>,
) -> Outbound {
    match (subnet.egress.as_deref(), cluster.cloud.capabilities().nat) {
        (Some(Egress::Through(gateway)), _) => Outbound::Through(gateway.clone()),
        (Some(Egress::External), _) => Outbound::Unmanaged,
        _ if subnet.existing.is_some() => Outbound::Unmanaged,
        (_, Nat::Unavailable) => {
            diagnostics.push(routerless(subnet));
            Outbound::Unmanaged
        }
        (_, Nat::Regional) if subnet.kind.is_public() && hidden.is_none() => Outbound::Direct,
        (_, Nat::Regional | Nat::Router) => Outbound::Nat { host: None, address: PublicAddress::Owned },
        (_, Nat::Zonal) if subnet.kind.is_public() => {
            diagnostics.extend(hidden.map(|group| stranded(group, subnet)));
            Outbound::Direct
        }
        (_, Nat::Zonal) => zonal_nat(cluster, subnet, diagnostics),
    }
}

/// The private subnets of a zone share one gateway, so they must agree on its address.
fn zonal_nat(cluster: &Cluster, subnet: &Subnet, diagnostics: &mut Vec<Diagnostic>) -> Outbound {
    let subnets = &cluster.subnets;
    let host = subnet.public_neighbour(subnets);
    if host.is_none() {
        let help = "Add a `Utility` subnet in this zone, or set this subnet's `egress`.";
        diagnostics.push(Code::NoPublicAddress.at(
            subnet.span,
            "this private subnet's NAT gateway needs a public subnet in the same zone",
            help,
        ));
    }
    let held = |subnet: &Subnet| match subnet.egress.as_ref().map(|egress| (&egress.value, egress.span)) {
        Some((Egress::NatAddress(address), at)) => Some((address.clone(), at)),
        _ => None,
    };
    let first = subnets.iter().filter(|other| other.zone == subnet.zone).find_map(held);
    if let (Some((own, at)), Some((first, first_at))) = (held(subnet), &first)
        && own != *first
    {
        let fault = Code::Conflict.at(
            at,
            "a zone has one NAT gateway, and this gives it a second address",
            "Name the address on one of the zone's subnets.",
        );
        diagnostics.push(fault.also(*first_at, "the first"));
    }
    Outbound::Nat {
        host,
        address: first.map_or(PublicAddress::Owned, |(address, _)| PublicAddress::Held(address)),
    }
}

fn routerless(subnet: &Subnet) -> Diagnostic {
    let message = "this subnet has no router, so its machines cannot download Kubernetes";
    let help = "Set `cloudConfig.openstack.router.externalNetwork`, or set the subnet's `egress` to a router's id or to `External`.";
    Code::NoEgress.at(subnet.span, message, help)
}

fn stranded(group: &Group, subnet: &Subnet) -> Diagnostic {
    let message = format!(
        "`{}` has no public addresses, and the public subnet `{}` has no NAT, so its machines cannot download Kubernetes",
        group.name, subnet.name
    );
    let at = group.public_address.map_or(group.span, |refused| refused.span);
    Code::NoEgress.at(at, message, "Keep the group in private subnets only, or let it have public addresses.")
}
