//! Records in the user's Route 53 zone.

use super::Aws;
use crate::backend::shared::DNS_TTL;
use crate::ir::{AddressId, DnsZone};
use crate::terraform::{Block, Document};

impl Aws<'_> {
    pub(super) fn records(&self, file: &mut Document) {
        let Some(dns) = &self.plan.cluster.dns else { return };
        let lookup = Block::data("aws_route53_zone", "main");
        let zone = file.add(match &dns.zone.value {
            DnsZone::Id(id) => lookup.set("zone_id", id),
            DnsZone::Domain(domain) => lookup.set("name", domain).set_if(dns.private, "private_zone", true),
        });
        for record in &self.plan.dns_records {
            let block = Block::resource("aws_route53_record", record.label)
                .set("zone_id", zone.get("zone_id"))
                .set("name", &record.name)
                .set("type", "A");
            file.add(match record.addresses[..] {
                [AddressId::LoadBalancerName(scope)] => {
                    let balancer = self.balancer(scope);
                    block.block(
                        Block::new("alias")
                            .set("name", balancer.get("dns_name"))
                            .set("zone_id", balancer.get("zone_id"))
                            .set("evaluate_target_health", false),
                    )
                }
                _ => block
                    .set("ttl", DNS_TTL)
                    .list("records", record.addresses.iter().map(|&id| self.spell_address(id))),
            });
        }
    }
}
