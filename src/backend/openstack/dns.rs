//! Records in the user's Designate zone.

use super::OpenStack;
use crate::backend::shared::DNS_TTL;
use crate::ir::DnsZone;
use crate::terraform::{Block, Document};

impl OpenStack<'_> {
    pub(super) fn records(&self, file: &mut Document) {
        let Some(dns) = &self.plan.cluster.dns else { return };
        let zone = match &dns.zone.value {
            DnsZone::Id(id) => id.into(),
            DnsZone::Domain(domain) => {
                file.add(Block::data("openstack_dns_zone_v2", "main").set("name", format!("{domain}."))).id()
            }
        };
        for record in &self.plan.dns_records {
            let block = Block::resource("openstack_dns_recordset_v2", record.label)
                .set("zone_id", &zone)
                .set("name", format!("{}.", record.name))
                .set("type", "A")
                .set("ttl", DNS_TTL)
                .list("records", record.addresses.iter().map(|&id| self.spell_address(id)));
            file.add(block);
        }
    }
}
