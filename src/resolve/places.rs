//! The subnets and zones that a group's machines go in.

use super::Resolver;
use super::groups::Shared;
use crate::diagnostic::Code;
use crate::ir::{CloudKind, Place, Role, Subnet, SubnetId, SubnetKind};
use crate::manifest::GroupSpec;
use crate::source::Span;
use crate::yaml::Field;

impl Resolver<'_> {
    pub(super) fn find_subnet(
        &mut self,
        name: &Field<String>,
        subnets: &[Subnet],
        code: Code,
    ) -> Option<SubnetId> {
        let found = subnets.binary_search_by(|subnet| subnet.name.as_str().cmp(name.trim())).ok();
        if found.is_none() {
            self.unknown_reference(code, name, "subnet", subnets.iter().map(|subnet| subnet.name.as_str()));
        }
        found
    }

    pub(super) fn places(
        &mut self,
        spec: &Field<GroupSpec>,
        group: &str,
        role: Role,
        shared: &Shared,
    ) -> Vec<Place> {
        let subnets = shared.subnets;
        let mut chosen: Vec<_> = spec
            .subnets
            .items()
            .filter_map(|name| self.find_subnet(name, subnets, Code::UnknownReference))
            .collect();
        if spec.subnets.items().next().is_none() {
            chosen = suitable(subnets, role);
        }
        if role == Role::Bastion && self.on(CloudKind::Aws) && spec.associate_public_ip.or(true) {
            let at = spec.subnets.span_or(spec.span);
            chosen = chosen.into_iter().map(|subnet| self.public_twin(subnet, subnets, group, at)).collect();
        }
        chosen.sort_unstable();
        chosen.dedup();

        let mut places: Vec<_> =
            spec.zones.items().filter_map(|zone| self.place_in_zone(zone, &chosen, shared)).collect();
        if spec.zones.items().all(|zone| zone.trim().is_empty()) {
            places =
                chosen.iter().map(|&subnet| Place { zone: subnets[subnet].zone.clone(), subnet }).collect();
        }
        places.sort();
        places.dedup();
        if self.on(CloudKind::Gce) {
            if places.iter().any(|place| place.zone.is_none()) {
                self.missing(
                    &spec.zones,
                    spec.span,
                    "a group on GCE needs a zone",
                    format!("Set `zones`, such as `[{}-b]`.", shared.region),
                );
            } else if places.windows(2).any(|pair| pair[0].zone == pair[1].zone) {
                self.report(
                    Code::Conflict,
                    spec.subnets.span_or(spec.span),
                    "a group on GCE has one subnet in each zone",
                    "Name one subnet, or make two groups.",
                );
            }
        }
        places
    }

    fn place_in_zone(&mut self, zone: &Field<String>, chosen: &[SubnetId], shared: &Shared) -> Option<Place> {
        let name = self.word(zone)?;
        if self.on(CloudKind::Gce)
            && !shared.region.is_empty()
            && self.region_of(&name) != Some(shared.region)
        {
            let message = format!("`{name}` is not a zone of the cluster's region, `{}`", shared.region);
            self.report(
                Code::ZoneOutsideRegion,
                zone.span,
                message,
                format!("Name a zone such as `{}-b`, or change the subnets' `region`.", shared.region),
            );
        }
        let in_zone: Vec<_> = chosen
            .iter()
            .copied()
            .filter(|&subnet| shared.subnets[subnet].zone.as_ref() == Some(&name))
            .collect();
        let candidates = if in_zone.is_empty() && !self.on(CloudKind::Aws) { chosen } else { &in_zone };
        match candidates {
            [] if chosen.is_empty() => {}
            [] => self.report(
                Code::ZoneOutsideRegion,
                zone.span,
                format!("none of this group's subnets is in `{name}`"),
                "Add a subnet of that zone to `subnets`, or remove the zone.",
            ),
            [_] => {}
            _ => self.report(
                Code::Conflict,
                zone.span,
                format!("several subnets could serve the zone `{name}`"),
                "Name just one of them in this group's `subnets`.",
            ),
        }
        Some(Place { zone: Some(name), subnet: *candidates.first()? })
    }

    /// kOps reaches a bastion in a private subnet through a load balancer. Ours stands in the public one itself.
    fn public_twin(&mut self, id: SubnetId, subnets: &[Subnet], group: &str, at: Span) -> SubnetId {
        let own = &subnets[id];
        let Some(twin) = own.public_neighbour(subnets).filter(|_| !own.kind.is_public()) else { return id };
        let why = "a bastion needs a public address, which its own subnet cannot give";
        self.defaulted_in(group, "subnet", &subnets[twin].name, why, at);
        twin
    }
}

fn suitable(subnets: &[Subnet], role: Role) -> Vec<SubnetId> {
    let suits = |subnet: &Subnet| {
        if role == Role::Bastion { subnet.kind.is_public() } else { subnet.kind != SubnetKind::Utility }
    };
    let any_suits = subnets.iter().any(suits);
    (0..subnets.len()).filter(|&id| !any_suits || suits(&subnets[id])).collect()
}
