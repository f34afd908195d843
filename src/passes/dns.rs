//! The records to make in the user's DNS zone.

use crate::ir::{AddressId, Cluster, DnsRecord, Endpoint};

pub fn decide(cluster: &Cluster, endpoint: &Endpoint, bastions: &[AddressId]) -> Vec<DnsRecord> {
    let Some(dns) = &cluster.dns else { return Vec::new() };
    let record = |label, name: &Option<String>, addresses: &[AddressId]| {
        // One record must not mix addresses that a client can reach with some that it cannot.
        let scope = addresses.iter().map(|address| address.scope()).min()?;
        let addresses = addresses.iter().copied().filter(|address| address.scope() == scope).collect();
        Some(DnsRecord { label, name: name.clone()?, addresses })
    };
    let records =
        [record("api", &dns.api_name, &endpoint.addresses), record("bastion", &dns.bastion_name, bastions)];
    records.into_iter().flatten().collect()
}
