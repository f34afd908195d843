//! The network, its subnets and its router.

use std::collections::BTreeSet;

use super::OpenStack;
use crate::backend::shared::{self, HANDED_OVER_TOO, YOURS, borrow, subnet_label};
use crate::ir::naming;
use crate::ir::{Outbound, SubnetId};
use crate::terraform::{Block, Document, Reference};

pub const NETWORK: &str = "openstack_networking_network_v2";
pub const SUBNET: &str = "openstack_networking_subnet_v2";
const ROUTER: &str = "openstack_networking_router_v2";
const INTERFACE: &str = "openstack_networking_router_interface_v2";

impl OpenStack<'_> {
    pub(super) fn network_reference(&self) -> Reference {
        shared::network(self.plan, NETWORK)
    }

    pub(super) fn subnet(&self, id: SubnetId) -> Reference {
        shared::subnet(self.plan, SUBNET, id)
    }

    pub(super) fn external_network(&self) -> Option<Reference> {
        self.cloud.external_network.as_ref().map(|_| Reference::data(NETWORK, "external"))
    }

    pub(super) fn external_subnet(&self) -> Option<Reference> {
        self.cloud.external_subnet.as_ref().map(|_| Reference::data(SUBNET, "external_subnet"))
    }

    pub(super) fn router(&self, subnet: SubnetId) -> Option<Reference> {
        match &self.plan.outbound[subnet] {
            Outbound::Nat { .. } => Some(Reference::resource(ROUTER, "main")),
            Outbound::Through(router) => {
                Some(Reference::data(ROUTER, &naming::label(&format!("id-{}", router.id))))
            }
            Outbound::Unmanaged | Outbound::Direct => None,
        }
    }

    /// Until it exists, the subnet has no way out and takes no floating IP.
    pub(super) fn router_interface(&self, id: SubnetId) -> Option<Reference> {
        let subnet = &self.plan.cluster.subnets[id];
        self.router(id)
            .filter(|_| subnet.existing.is_none())
            .map(|_| Reference::resource(INTERFACE, &subnet_label(subnet)))
    }

    pub(super) fn network(&self, file: &mut Document) {
        let (cluster, cloud) = (&self.plan.cluster, self.cloud);
        if let Some(name) = &cloud.external_network {
            let network = file.add(Block::data(NETWORK, "external").set("name", name).set("external", true));
            file.extend(cloud.external_subnet.iter().map(|name| {
                Block::data(SUBNET, "external_subnet").set("name", name).set("network_id", network.id())
            }));
        }
        match &cluster.network.existing {
            Some(id) => {
                borrow(file, Block::data(NETWORK, "main").set("network_id", &id.value), NETWORK, "main")
            }
            None => file.extend([Block::resource(NETWORK, "main")
                .set("name", &self.plan.names.prefix)
                .list("availability_zone_hints", &cloud.network_zone_hints)]),
        }
        self.routers(file);
        for (id, subnet) in cluster.subnets.iter().enumerate() {
            let label = subnet_label(subnet);
            if let Some(existing) = &subnet.existing {
                borrow(
                    file,
                    Block::data(SUBNET, &label)
                        .set("subnet_id", &existing.value)
                        .set("network_id", self.network_reference().id()),
                    SUBNET,
                    &label,
                );
                file.add(Block::forget(INTERFACE, &label).comment(HANDED_OVER_TOO));
                continue;
            }
            let block = Block::resource(SUBNET, &label)
                .set("name", self.plan.names.of(&subnet.name))
                .set("network_id", self.network_reference().id())
                .set_some("cidr", subnet.cidr.map(|cidr| cidr.to_string()))
                .list("dns_nameservers", &cloud.dns_servers);
            let subnet = file.add(block);
            file.extend(self.router(id).map(|router| {
                Block::resource(INTERFACE, &label).set("router_id", router.id()).set("subnet_id", subnet.id())
            }));
        }
    }

    fn routers(&self, file: &mut Document) {
        let plan = self.plan;
        let named: BTreeSet<_> = plan
            .outbound
            .iter()
            .filter_map(
                |outbound| if let Outbound::Through(router) = outbound { Some(&router.id) } else { None },
            )
            .collect();
        for id in &named {
            file.add(
                Block::data(ROUTER, &naming::label(&format!("id-{id}"))).comment(YOURS).set("router_id", *id),
            );
        }
        if plan.outbound.iter().any(|outbound| matches!(outbound, Outbound::Nat { .. })) {
            // Only an admin may choose the subnet of a router's own address.
            let router = Block::resource(ROUTER, "main")
                .set("name", &plan.names.prefix)
                .set_some("external_network_id", self.external_network().map(|network| network.id()))
                .list("availability_zone_hints", &self.cloud.router_zone_hints);
            file.add(router);
        } else if !named.is_empty() || plan.cluster.subnets.iter().any(|subnet| subnet.existing.is_some()) {
            file.add(Block::forget(ROUTER, "main").comment(HANDED_OVER_TOO));
        }
    }
}
