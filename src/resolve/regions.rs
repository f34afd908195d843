//! The cluster's one region, from its subnets' regions and zones.

use super::{Resolver, values};
use crate::diagnostic::Code;
use crate::ir::CloudKind;
use crate::source::{Span, Spanned};
use crate::yaml;

impl Resolver<'_> {
    /// The one region of all subnets.
    pub(super) fn region(&mut self) -> String {
        let mut found: Option<Spanned<String>> = None;
        for subnet in self.spec.subnets.items() {
            let of_zone =
                self.region_of(&subnet.zone).map(|region| Spanned::new(region.to_owned(), subnet.zone.span));
            for region in self.identifier(&subnet.region).into_iter().chain(of_zone) {
                let first = found.get_or_insert_with(|| region.clone());
                if first.value != region.value {
                    let message = format!(
                        "this is in the region `{}`, but the cluster is in `{}`",
                        region.value, first.value
                    );
                    let fault = Code::ZoneOutsideRegion.at(
                        region.span,
                        message,
                        "Keep all of a cluster's subnets and zones in one region.",
                    );
                    self.diagnostics.push(fault.also(first.span, "sets the region"));
                }
            }
            if self.on(CloudKind::Aws) || self.on(CloudKind::Gce) {
                self.check_zone_form(subnet.zone.trim(), subnet.zone.span);
            }
        }
        let first = self.spec.subnets.items().next().filter(|_| found.is_none());
        if let Some(subnet) =
            first.filter(|subnet| self.on(CloudKind::Gce) || self.on(CloudKind::Aws) && subnet.id.is_set())
        {
            self.missing(
                &subnet.region,
                subnet.span,
                "no subnet says which region the cluster is in",
                "Set `region` or `zone` here.",
            );
        }
        found.map(|region| region.value).unwrap_or_default()
    }

    fn check_zone_form(&mut self, zone: &str, span: Span) {
        if !zone.is_empty() && self.region_of(zone).is_none() && !yaml::has_placeholder(zone) {
            self.report(
                Code::InvalidValue,
                span,
                format!("`{}` is not a zone", zone.escape_debug()),
                "A zone is its region's name and a letter: `eu-west-1a` on AWS, `europe-west1-b` on GCE.",
            );
        }
    }

    /// On the clouds where a zone's name says so.
    pub(super) fn region_of<'z>(&self, zone: &'z str) -> Option<&'z str> {
        let zone = Some(zone.trim()).filter(|zone| values::is_slug(zone, 40))?;
        let digits = zone.find(|next: char| next.is_ascii_digit())?;
        let end = digits + zone[digits..].find(|next: char| !next.is_ascii_digit())?;
        match self.cloud? {
            CloudKind::Gce => {
                zone[end..].strip_prefix('-').filter(|rest| !rest.contains('-')).map(|_| &zone[..end])
            }
            CloudKind::Aws => Some(&zone[..end]),
            CloudKind::OpenStack => None,
        }
    }
}
