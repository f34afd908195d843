//! Passthrough load balancers on regional backend services, which unlike target pools can check `/readyz`.

use super::Gce;
use super::machines::{INSTANCE, MANAGED_GROUP};
use crate::backend::shared::attachment_comment;
use crate::ir::{API_PORT, AddressId, LoadBalancer, Machine, Scope};
use crate::terraform::{Block, Document, Expr, Reference};

impl Gce<'_> {
    pub(super) fn balancer_name(&self, balancer: &LoadBalancer) -> String {
        self.plan.names.of(&balancer.label.replace('_', "-"))
    }

    pub(super) fn load_balancers(&self, file: &mut Document) {
        let plan = self.plan;
        if plan.load_balancers.is_empty() {
            return;
        }
        let mut groups = Vec::new();
        for (_, attached) in plan.attached() {
            groups.extend(attached.machines.iter().map(|machine| self.group_of_one(file, machine)));
            groups.extend(
                attached
                    .scaling_groups
                    .iter()
                    .map(|group| Reference::resource(MANAGED_GROUP, &group.label).get("instance_group")),
            );
        }
        let probe = if plan.asks_readyz {
            Block::new("https_health_check").set("request_path", "/readyz")
        } else {
            Block::new("tcp_health_check").set("port", API_PORT)
        };
        let check = file.add(
            Block::resource("google_compute_region_health_check", "api")
                .set("name", plan.names.of("api"))
                .block(probe),
        );
        for balancer in &plan.load_balancers {
            self.load_balancer(file, &balancer.value, &check, &groups);
        }
    }

    /// A backend service takes groups, not instances.
    fn group_of_one(&self, file: &mut Document, machine: &Machine) -> Expr {
        let (instance, zone) = (Reference::resource(INSTANCE, &machine.label), machine.place.zone.as_ref());
        let group = Block::resource("google_compute_instance_group", &machine.label)
            .set("name", format!("{}-api", machine.name))
            .set_some("zone", zone)
            .set("network", self.network_reference().get("self_link"))
            .remark("So that it leaves the backend service before it is destroyed.")
            .block(Block::new("lifecycle").set("create_before_destroy", true));
        let group = file.add(group);
        let membership = Block::resource("google_compute_instance_group_membership", &machine.label)
            .set_some("zone", zone)
            .set("instance_group", group.get("name"))
            .set("instance", instance.get("self_link"))
            .remark("A replaced instance drops out of its group, though its link stays the same.")
            .block(
                Block::new("lifecycle")
                    .set("replace_triggered_by", Expr::list([instance.get("instance_id")])),
            );
        file.add(membership);
        group.get("self_link")
    }

    fn load_balancer(
        &self,
        file: &mut Document,
        balancer: &LoadBalancer,
        check: &Reference,
        groups: &[Expr],
    ) {
        let name = self.balancer_name(balancer);
        let is_internal = balancer.scope == Scope::Internal;
        let backends = groups
            .iter()
            .map(|group| Block::new("backend").set("group", group).set("balancing_mode", "CONNECTION"));
        let service = Block::resource("google_compute_region_backend_service", balancer.label)
            .comment(attachment_comment(self.plan))
            .set("name", &name)
            .set("load_balancing_scheme", if is_internal { "INTERNAL" } else { "EXTERNAL" })
            .set("protocol", "TCP")
            .set("health_checks", Expr::list([check.id()]))
            .blocks(backends);
        let service = file.add(service);
        let rule = Block::resource("google_compute_forwarding_rule", balancer.label)
            .set("name", name)
            .set_if(is_internal, "load_balancing_scheme", "INTERNAL")
            .set("ip_address", self.spell_address(AddressId::LoadBalancer(balancer.scope, 0)))
            .set("ports", Expr::list([API_PORT.to_string()]))
            .set("backend_service", service.id())
            .set_some("subnetwork", is_internal.then(|| self.subnet(balancer.legs[0].subnet).id()));
        file.add(rule);
    }
}
