//! NAT gateways and route tables. Routes are resources of their own, since the cloud controller may add others.

use std::collections::BTreeSet;

use super::Aws;
use crate::backend::openings::cidr_label;
use crate::backend::shared::subnet_label;
use crate::ir::naming;
use crate::ir::{Gateway, GatewayKind, Outbound, PublicAddress, Subnet, SubnetId};
use crate::terraform::{Block, Document, Expr, Reference};

const TABLE: &str = "aws_route_table";

/// A route's argument for its target, and that target.
type Hop = (&'static str, Expr);

impl Aws<'_> {
    pub(super) fn routes(&self, file: &mut Document) {
        let mut made = BTreeSet::new();
        for (id, (subnet, outbound)) in self.plan.cluster.subnets.iter().zip(&self.plan.outbound).enumerate()
        {
            let zone = subnet.zone.as_deref().unwrap_or_default();
            let hop = match outbound {
                Outbound::Unmanaged => continue,
                Outbound::Direct => self.internet_gateway().map(|gateway| ("gateway_id", gateway.id())),
                Outbound::Through(gateway) => Some(through(file, gateway, &mut made)),
                Outbound::Nat { host, address } => {
                    if let Some(host) = host.filter(|_| made.insert(format!("nat {zone}"))) {
                        self.nat_gateway(file, zone, host, address);
                    }
                    Some(("nat_gateway_id", Reference::resource("aws_nat_gateway", zone).id()))
                }
            };
            // Public subnets share one table, unless they have routes of their own.
            let is_shared = *outbound == Outbound::Direct && subnet.routes.is_empty();
            let label =
                if is_shared { "public".to_owned() } else { format!("subnet_{}", subnet_label(subnet)) };
            if made.insert(label.clone()) {
                self.route_table(file, &label, (!is_shared).then_some(subnet), hop, &mut made);
            }
            let association = Block::resource("aws_route_table_association", &subnet_label(subnet))
                .set("subnet_id", self.subnet(id).id());
            file.add(association.set("route_table_id", Reference::resource(TABLE, &label).id()));
        }
    }

    fn route_table(
        &self,
        file: &mut Document,
        label: &str,
        subnet: Option<&Subnet>,
        way_out: Option<Hop>,
        made: &mut BTreeSet<String>,
    ) {
        let name = self.plan.names.of(subnet.map_or("public", |subnet| &subnet.name));
        let for_pods = (subnet.is_none() && self.plan.routes_pods()).then(|| (self.cluster_tag(), "owned"));
        let table = file.add(
            Block::resource(TABLE, label)
                .set("vpc_id", self.vpc().id())
                .set("tags", self.tags([("Name".to_owned(), name.as_str())].into_iter().chain(for_pods))),
        );
        let route = |label: &str, destination: String, (argument, target): Hop| {
            Block::resource("aws_route", label)
                .set("route_table_id", table.id())
                .set("destination_cidr_block", destination)
                .set(argument, target)
        };
        file.extend(way_out.map(|hop| route(label, "0.0.0.0/0".to_owned(), hop)));
        for (cidr, gateway) in subnet.iter().flat_map(|subnet| &subnet.routes) {
            let hop = through(file, gateway, made);
            file.add(route(&format!("{label}_to_{}", cidr_label((*cidr).into())), cidr.to_string(), hop));
        }
    }

    fn nat_gateway(&self, file: &mut Document, zone: &str, host: SubnetId, address: &PublicAddress) {
        let name = self.plan.names.of(&format!("nat-{zone}"));
        let address = self.elastic_ip(file, &format!("nat_{zone}"), &name, address);
        let gateway = Block::resource("aws_nat_gateway", zone)
            .comment("The way out of this zone's private subnets.")
            .set("allocation_id", address.id())
            .set("subnet_id", self.subnet(host).id())
            .list("depends_on", self.new_internet_gateway())
            .set("tags", self.named(&name));
        file.add(gateway);
    }
}

fn through(file: &mut Document, gateway: &Gateway, made: &mut BTreeSet<String>) -> Hop {
    let argument = match gateway.kind {
        GatewayKind::Nat => "nat_gateway_id",
        GatewayKind::Transit => "transit_gateway_id",
        GatewayKind::Peering => "vpc_peering_connection_id",
        GatewayKind::Internet | GatewayKind::Router => "gateway_id",
        GatewayKind::Instance => {
            let lookup =
                Block::data("aws_instance", &naming::label(&gateway.id)).set("instance_id", &gateway.id);
            let interface = lookup.reference().get("network_interface_id");
            file.extend(made.insert(gateway.id.clone()).then_some(lookup));
            return ("network_interface_id", interface);
        }
    };
    (argument, (&gateway.id).into())
}
