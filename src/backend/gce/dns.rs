//! Records in the user's Cloud DNS zone.

use super::Gce;
use crate::backend::shared::DNS_TTL;
use crate::ir::DnsZone;
use crate::terraform::{Block, Document, Expr};

impl Gce<'_> {
    pub(super) fn records(&self, file: &mut Document) {
        let Some(dns) = &self.plan.cluster.dns else { return };
        let zone = match &dns.zone.value {
            DnsZone::Id(name) => {
                file.add(Block::data("google_dns_managed_zone", "main").set("name", name)).get("name")
            }
            DnsZone::Domain(domain) => {
                let visibility = if dns.private { "private" } else { "public" };
                let matching = |zones: Expr| {
                    let operands = vec![zones, format!("{domain}.").into(), visibility.into()];
                    Expr::Syntax(
                        "[for zone in {} : zone.name if zone.dns_name == {} && zone.visibility == {}]",
                        operands,
                    )
                };
                let count =
                    Expr::Syntax("length({}) == 1", vec![matching(Expr::keyword("self.managed_zones"))]);
                let message = format!(
                    "The project must have exactly one {visibility} zone for {domain}, or dnsZone must give the zone's name."
                );
                let found = Block::new("postcondition").set("condition", count).set("error_message", message);
                let zones = file.add(
                    Block::data("google_dns_managed_zones", "all")
                        .block(Block::new("lifecycle").block(found)),
                );
                Expr::call("one", [matching(zones.get("managed_zones"))])
            }
        };
        for record in &self.plan.dns_records {
            let block = Block::resource("google_dns_record_set", record.label)
                .set("managed_zone", &zone)
                .set("name", format!("{}.", record.name))
                .set("type", "A")
                .set("ttl", DNS_TTL)
                .list("rrdatas", record.addresses.iter().map(|&id| self.spell_address(id)));
            file.add(block);
        }
    }
}
