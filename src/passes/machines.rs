//! Lays a group out as single machines or as scaling groups, each named from the group alone.

use crate::ir::naming::{self, Names};
use crate::ir::{
    Cluster, Cni, Decided, Group, GroupId, GroupPlan, HeldAddress, Machine, MachineId, PublicAddress, Role,
    Scaling, ScalingGroup,
};

pub fn decide(
    cluster: &Cluster,
    names: &Names,
    id: GroupId,
    attached: Decided<bool>,
    public: Decided<bool>,
) -> GroupPlan {
    let group = &cluster.groups[id];
    let is_node = group.role.runs_kubernetes();
    let mut plan = GroupPlan {
        id,
        label: naming::label(&group.name),
        attached,
        public,
        is_node,
        routes_pods: is_node && matches!(*cluster.kubernetes.cni, Cni::Kubenet),
        replaced_by_hand: is_node,
        machines: Vec::new(),
        scaling_groups: Vec::new(),
    };
    if group.single_machines {
        plan.machines =
            (0..*group.min_size as usize).map(|index| machine(cluster, names, &plan, index)).collect();
    } else if cluster.cloud.capabilities().scaling == Scaling::Zonal {
        plan.scaling_groups =
            (0..group.places.len()).map(|turn| zonal_share(group, names, &plan.label, turn)).collect();
    } else {
        let (label, name, places) = (plan.label.clone(), names.of(&group.name), group.places.clone());
        plan.scaling_groups =
            vec![ScalingGroup { label, name, places, min_size: *group.min_size, max_size: *group.max_size }];
    }
    plan
}

/// Even a group of one numbers its machine, so that growing the group renames nothing.
fn machine(cluster: &Cluster, names: &Names, plan: &GroupPlan, index: usize) -> Machine {
    let group = &cluster.groups[plan.id];
    let number = (index + 1).to_string();
    let held = group
        .existing_addresses
        .get(index)
        .map(|address| PublicAddress::Held(HeldAddress::Ip(address.value)));
    let spread_set = cluster.cloud.capabilities().spread_members.and_then(|members| match group.role {
        // etcd's members must not share a host even when each is a group of its own.
        Role::ControlPlane => Some("control-plane".to_owned()),
        Role::Bastion => None,
        Role::ApiServer | Role::Node => Some(format!("{}_{}", plan.label, index / members + 1)),
    });
    Machine {
        id: MachineId { group: plan.id, index },
        label: format!("{}-{number}", plan.label),
        name: names.in_group(&group.name, &number),
        place: group.places[index % group.places.len()].clone(),
        reserves_private_address: group.role.runs_api_server(),
        public_address: held.or(plan.public.value.then_some(PublicAddress::Owned)),
        etcd_disk: group.etcd_disks.get(index).cloned(),
        spread_set,
    }
}

fn zonal_share(group: &Group, names: &Names, label: &str, turn: usize) -> ScalingGroup {
    let place = group.places[turn].clone();
    let letter = place.zone.as_deref().and_then(|zone| zone.rsplit('-').next()).unwrap_or_default();
    ScalingGroup {
        label: format!("{label}-{letter}"),
        name: names.in_group(&group.name, &naming::fit(letter, 10)),
        min_size: group.share(*group.min_size, turn),
        max_size: group.share(*group.max_size, turn),
        places: vec![place],
    }
}
