//! The network, its subnets, and Cloud NAT.

use super::Gce;
use crate::backend::shared::{self, borrow, subnet_label};
use crate::ir::{Outbound, SubnetId};
use crate::terraform::{Block, Document, Expr, Reference};

const NETWORK: &str = "google_compute_network";
const SUBNET: &str = "google_compute_subnetwork";

impl Gce<'_> {
    pub(super) fn network_reference(&self) -> Reference {
        shared::network(self.plan, NETWORK)
    }

    pub(super) fn subnet(&self, id: SubnetId) -> Reference {
        shared::subnet(self.plan, SUBNET, id)
    }

    /// A Shared VPC's objects belong to its host project.
    pub(super) fn in_network_project(&self, block: Block) -> Block {
        block.set_some("project", self.cloud.network_project.as_ref())
    }

    pub(super) fn network(&self, file: &mut Document) {
        let (cluster, names) = (&self.plan.cluster, &self.plan.names);
        match &cluster.network.existing {
            Some(name) => borrow(
                file,
                self.in_network_project(Block::data(NETWORK, "main").set("name", &name.value)),
                NETWORK,
                "main",
            ),
            None => file.extend([Block::resource(NETWORK, "main")
                .set("name", &names.prefix)
                .set("auto_create_subnetworks", false)]),
        }
        for subnet in &cluster.subnets {
            let label = subnet_label(subnet);
            if let Some(name) = &subnet.existing {
                borrow(
                    file,
                    self.in_network_project(Block::data(SUBNET, &label).set("name", &name.value)),
                    SUBNET,
                    &label,
                );
                continue;
            }
            let block = Block::resource(SUBNET, &label)
                .set("name", names.of(&subnet.name))
                .set("network", self.network_reference().id())
                .set_some("ip_cidr_range", subnet.cidr.map(|cidr| cidr.to_string()))
                .set("private_ip_google_access", true);
            file.add(self.in_network_project(block));
        }
        self.nat(file);
    }

    fn nat(&self, file: &mut Document) {
        let needing =
            (0..).zip(&self.plan.outbound).filter(|(_, outbound)| matches!(outbound, Outbound::Nat { .. }));
        let subnets: Vec<_> = needing
            .map(|(id, _)| {
                Block::new("subnetwork")
                    .set("name", self.subnet(id).id())
                    .set("source_ip_ranges_to_nat", Expr::list(["ALL_IP_RANGES"]))
            })
            .collect();
        if subnets.is_empty() {
            return;
        }
        let name = self.plan.names.of("nat");
        let router = Block::resource("google_compute_router", "nat")
            .set("name", &name)
            .set("network", self.network_reference().id());
        let router = file
            .add(self.in_network_project(router).comment("The way out for machines with no public address."));
        let nat = Block::resource("google_compute_router_nat", "nat")
            .set("name", name)
            .set("router", router.get("name"))
            .set("nat_ip_allocate_option", "AUTO_ONLY")
            .set("source_subnetwork_ip_ranges_to_nat", "LIST_OF_SUBNETWORKS");
        file.add(self.in_network_project(nat).blocks(subnets));
    }
}
