//! The network and its subnets.

use super::cidrs::AWS_NETWORK;
use super::{KOPS_DEFAULT, Resolver, values};
use crate::diagnostic::Code;
use crate::ir::{CloudKind, Egress, Gateway, GatewayKind, HeldAddress, Network, Subnet, SubnetKind};
use crate::manifest::{self, SubnetType};
use crate::source::Spanned;
use crate::yaml::Field;

impl Resolver<'_> {
    pub(super) fn network(&mut self) -> (Network, Vec<Subnet>, String) {
        let spec = self.spec;
        let existing = self.identifier(&spec.network_id);
        let mut cidr = self.range(&spec.network_cidr).map(|cidr| cidr.value);
        if cidr.is_none() && existing.is_none() && self.on(CloudKind::Aws) {
            cidr = Some(self.defaulted("networkCIDR", AWS_NETWORK, KOPS_DEFAULT, self.span));
        }
        let additional = self.only_on(CloudKind::Aws, &spec.additional_network_cidrs).into_iter().flatten();
        let mut additional_cidrs: Vec<_> =
            additional.filter_map(|cidr| self.range(cidr)).map(|cidr| cidr.value).collect();
        additional_cidrs.sort();
        additional_cidrs.dedup();

        if spec.subnets.items().next().is_none() {
            self.missing(
                &spec.subnets,
                self.span,
                "the cluster has no subnet",
                "Add one to `spec.subnets`, with a name and a zone or region.",
            );
        }
        let mut subnets: Vec<_> = spec.subnets.items().map(|subnet| self.subnet(subnet)).collect();
        self.check_unique("subnets", subnets.iter().map(|subnet| (subnet.name.as_str(), subnet.span)));
        subnets.sort_by(|a, b| a.name.cmp(&b.name));
        for id in subnets.iter().filter_map(|subnet| subnet.existing.as_ref()).filter(|_| existing.is_none())
        {
            self.missing(
                &spec.network_id,
                id.span,
                "an existing subnet needs its existing network",
                "Set `spec.networkID` to the network that holds it.",
            );
        }
        (Network { existing, cidr, additional_cidrs }, subnets, self.region())
    }

    fn subnet(&mut self, subnet: &Field<manifest::Subnet>) -> Subnet {
        if !subnet.name.is_set() {
            self.missing(
                &subnet.name,
                subnet.span,
                "this subnet has no name",
                "Set `name`: groups refer to subnets by it.",
            );
        } else if !values::is_object_name(&subnet.name) {
            let message = format!("`{}` cannot be the name of a subnet", subnet.name.escape_debug());
            self.refuse(Code::InvalidName, &subnet.name, message, "Use letters, digits, `-`, `_` and `.`.");
        }
        let kind = match *subnet.kind {
            SubnetType::Public => SubnetKind::Public,
            SubnetType::Utility => SubnetKind::Utility,
            SubnetType::Private => SubnetKind::Private,
            SubnetType::DualStack => {
                self.unsupported(
                    subnet.kind.span,
                    "keelc builds IPv4 clusters only, so this subnet has no IPv6",
                    "Use `Private`.",
                );
                SubnetKind::Private
            }
        };
        if !subnet.kind.is_set() {
            self.defaulted_in(
                &format!("subnet {}", *subnet.name),
                "type",
                "Public",
                KOPS_DEFAULT,
                subnet.span,
            );
        }
        if self.on(CloudKind::Aws) && !subnet.id.is_set() {
            self.require(
                &subnet.zone,
                subnet.span,
                "a new subnet on AWS needs a zone",
                "Set `zone`, such as `eu-west-1a`.",
            );
        }
        let existing = self.identifier(&subnet.id);
        let mut egress = self.egress(subnet, kind);
        let routes = self.only_on(CloudKind::Aws, &subnet.additional_routes).into_iter().flatten();
        let mut routes: Vec<_> = routes.filter_map(|route| self.route(route)).collect();
        routes.sort_by_key(|(cidr, _)| *cidr);
        if routes.windows(2).any(|pair| pair[0].0 == pair[1].0) {
            self.report(
                Code::Conflict,
                subnet.additional_routes.span,
                "two of these routes have the same destination",
                "Keep one of them.",
            );
        }
        if existing.is_some() && !self.on(CloudKind::OpenStack) {
            let because = "an existing subnet's routes are left as they are";
            egress = None;
            self.no_effect(&subnet.egress, "egress", because);
            self.no_effect(&subnet.public_ip, "publicIP", because);
            self.no_effect(&subnet.additional_routes, "additionalRoutes", because);
        } else if egress.as_deref() == Some(&Egress::External) {
            self.no_effect(
                &subnet.additional_routes,
                "additionalRoutes",
                "`egress: External` leaves this subnet's routes to you",
            );
        }
        Subnet {
            name: subnet.name.to_string(),
            span: subnet.name.span_or(subnet.span),
            kind,
            existing,
            cidr: self.range(&subnet.cidr).map(|cidr| cidr.value),
            zone: self.word(&subnet.zone),
            egress,
            routes,
        }
    }

    fn egress(&mut self, subnet: &manifest::Subnet, kind: SubnetKind) -> Option<Spanned<Egress>> {
        let cloud = self.cloud?;
        let help = match cloud {
            CloudKind::Gce => "Write `External`, or remove it to get Cloud NAT.",
            CloudKind::OpenStack => "Write `External`, or the id of an existing router.",
            CloudKind::Aws => {
                "Write `External`, or an id that starts with `nat-`, `tgw-`, `i-` or `eipalloc-`."
            }
        };
        let egress = self.parsed(&subnet.egress, "a way out of a subnet", help, |text| match cloud {
            _ if text.eq_ignore_ascii_case("External") => Some(Egress::External),
            CloudKind::Gce => None,
            CloudKind::OpenStack => values::is_object_name(text)
                .then(|| Egress::Through(Gateway { kind: GatewayKind::Router, id: text.to_owned() })),
            CloudKind::Aws if text.starts_with("eipalloc-") => {
                Some(Egress::NatAddress(HeldAddress::Allocation(text.to_owned())))
            }
            CloudKind::Aws => aws_gateway(text).map(Egress::Through),
        });
        if cloud != CloudKind::Aws {
            return egress;
        }
        let address = self
            .address(&subnet.public_ip)
            .map(|ip| Spanned::new(Egress::NatAddress(HeldAddress::Ip(ip.value)), ip.span));
        if let (Some(_), Some(address)) = (&egress, &address) {
            self.report(
                Code::Conflict,
                address.span,
                "`publicIP` is for a NAT gateway that `egress` says not to make",
                "Keep one of the two.",
            );
        }
        let egress = egress.or(address)?;
        if kind.is_public() && *egress != Egress::External {
            self.report(
                Code::Conflict,
                egress.span,
                "a public subnet goes out through the internet gateway",
                "Remove this, or make the subnet `Private`.",
            );
        }
        Some(egress)
    }

    fn route(&mut self, route: &Field<manifest::Route>) -> Option<(ipnet::Ipv4Net, Gateway)> {
        for (field, name) in [(&route.cidr, "cidr"), (&route.target, "target")] {
            self.require(
                field,
                route.span,
                format!("this route has no `{name}`"),
                "A route needs `cidr` and `target`.",
            );
        }
        let help = "Write an id that starts with `pcx-`, `tgw-`, `nat-`, `igw-` or `i-`.";
        let (cidr, target) =
            (self.range(&route.cidr), self.parsed(&route.target, "a route's target", help, aws_gateway));
        let cidr = cidr?;
        if cidr.prefix_len() == 0 {
            self.report(
                Code::Conflict,
                cidr.span,
                "the subnet already has a default route",
                "Set the subnet's `egress` instead.",
            );
        }
        Some((cidr.value, target?.value))
    }
}

fn aws_gateway(id: &str) -> Option<Gateway> {
    let kind = match id.split_once('-').filter(|_| values::is_object_name(id))?.0 {
        "nat" => GatewayKind::Nat,
        "i" => GatewayKind::Instance,
        "tgw" => GatewayKind::Transit,
        "pcx" => GatewayKind::Peering,
        "igw" => GatewayKind::Internet,
        _ => return None,
    };
    Some(Gateway { kind, id: id.to_owned() })
}
