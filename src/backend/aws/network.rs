//! The VPC and its subnets.

use super::Aws;
use crate::backend::openings::cidr_label;
use crate::backend::shared::{self, HANDED_OVER_TOO, borrow, subnet_label};
use crate::ir::{Outbound, Subnet, SubnetId};
use crate::terraform::{Block, Document, Expr, Reference};

const VPC: &str = "aws_vpc";
const SUBNET: &str = "aws_subnet";
const GATEWAY: &str = "aws_internet_gateway";
const RANGE: &str = "aws_vpc_ipv4_cidr_block_association";

impl Aws<'_> {
    pub(super) fn vpc(&self) -> Reference {
        shared::network(self.plan, VPC)
    }

    pub(super) fn subnet(&self, id: SubnetId) -> Reference {
        shared::subnet(self.plan, SUBNET, id)
    }

    /// A VPC has one at most, so an existing VPC's is used.
    pub(super) fn internet_gateway(&self) -> Option<Reference> {
        let is_used = self.plan.outbound.contains(&Outbound::Direct);
        is_used.then(|| Reference::either(self.plan.cluster.network.existing.is_some(), GATEWAY, "main"))
    }

    /// For `depends_on`: public addresses work only once the VPC has its gateway.
    pub(super) fn new_internet_gateway(&self) -> Option<Reference> {
        self.internet_gateway().filter(|_| self.plan.cluster.network.existing.is_none())
    }

    pub(super) fn network(&self, file: &mut Document) {
        let (network, name) = (&self.plan.cluster.network, &self.plan.names.prefix);
        let ranges =
            network.additional_cidrs.iter().map(|&cidr| (format!("range_{}", cidr_label(cidr.into())), cidr));
        if let Some(id) = &network.existing {
            borrow(file, Block::data(VPC, "main").set("id", &id.value), VPC, "main");
            let parts =
                ranges.map(|(label, _)| Block::forget(RANGE, &label)).chain([Block::forget(GATEWAY, "main")]);
            file.extend(parts.map(|part| part.comment(HANDED_OVER_TOO)));
            let of_vpc = Block::new("filter")
                .set("name", "attachment.vpc-id")
                .set("values", Expr::list([self.vpc().id()]));
            file.extend(self.internet_gateway().map(|_| Block::data(GATEWAY, "main").block(of_vpc)));
        } else {
            let vpc = Block::resource(VPC, "main")
                .set_some("cidr_block", network.cidr.map(|cidr| cidr.to_string()));
            let vpc = file.add(vpc.set("enable_dns_hostnames", true).set("tags", self.named(name)));
            file.extend(ranges.map(|(label, cidr)| {
                Block::resource(RANGE, &label).set("vpc_id", vpc.id()).set("cidr_block", cidr.to_string())
            }));
            file.extend(self.internet_gateway().map(|_| {
                Block::resource(GATEWAY, "main").set("vpc_id", vpc.id()).set("tags", self.named(name))
            }));
        }
        for subnet in &self.plan.cluster.subnets {
            let label = subnet_label(subnet);
            match &subnet.existing {
                Some(id) => borrow(
                    file,
                    Block::data(SUBNET, &label).set("id", &id.value).set("vpc_id", self.vpc().id()),
                    SUBNET,
                    &label,
                ),
                None => file.extend([self.new_subnet(&label, subnet)]),
            }
        }
    }

    fn new_subnet(&self, label: &str, subnet: &Subnet) -> Block {
        let network = &self.plan.cluster.network;
        // Through the association, so that the range is there before the subnet.
        let range = network.additional_cidrs.iter().find(|range| {
            network.existing.is_none() && subnet.cidr.is_some_and(|cidr| range.contains(&cidr))
        });
        let vpc = range.map_or(self.vpc().id(), |&range| {
            Reference::resource(RANGE, &format!("range_{}", cidr_label(range.into()))).get("vpc_id")
        });
        let name = self.plan.names.of(&subnet.name);
        let balancers = if subnet.kind.is_public() {
            "kubernetes.io/role/elb"
        } else {
            "kubernetes.io/role/internal-elb"
        };
        let for_kubernetes = [(self.cluster_tag(), "owned"), (balancers.to_owned(), "1")]
            .into_iter()
            .filter(|_| self.cloud.tag_subnets);
        Block::resource(SUBNET, label)
            .set("vpc_id", vpc)
            .set_some("cidr_block", subnet.cidr.map(|cidr| cidr.to_string()))
            .set_some("availability_zone", subnet.zone.as_ref())
            .set("tags", self.tags([("Name".to_owned(), name.as_str())].into_iter().chain(for_kubernetes)))
    }
}
