//! Settings that only one cloud has.

use std::collections::BTreeMap;

use super::{Disk, Role};
use crate::source::Spanned;

#[derive(Debug, Clone)]
pub enum Cloud {
    Gce(Gce),
    OpenStack(Box<OpenStack>),
    Aws(Box<Aws>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum CloudKind {
    Gce,
    OpenStack,
    Aws,
}

impl CloudKind {
    pub const ALL: [Self; 3] = [Self::Gce, Self::OpenStack, Self::Aws];

    /// As `spec.cloudProvider` spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gce => "gce",
            Self::OpenStack => "openstack",
            Self::Aws => "aws",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Gce => "GCE",
            Self::OpenStack => "OpenStack",
            Self::Aws => "AWS",
        }
    }
}

impl Cloud {
    pub fn kind(&self) -> CloudKind {
        match self {
            Self::Gce(_) => CloudKind::Gce,
            Self::OpenStack(_) => CloudKind::OpenStack,
            Self::Aws(_) => CloudKind::Aws,
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Gce {
    pub project: String,
    /// The project that holds an existing network, when that is another one (Shared VPC).
    pub network_project: Option<String>,
    /// The user's service account for every machine: an email address, or `default`.
    pub service_account: Option<Spanned<String>>,
}

#[derive(Debug, Clone, Default)]
pub struct GceGroup {
    pub spot: bool,
    pub is_arm: bool,
    /// The account that the cluster's SSH keys open.
    pub ssh_user: &'static str,
    /// Types and counts.
    pub accelerators: Vec<(String, u32)>,
    /// Machines with GPUs cannot be migrated live.
    pub stops_for_maintenance: bool,
}

#[derive(Debug, Clone, Default)]
pub struct OpenStack {
    /// The name of the network that floating IPs come from.
    pub external_network: Option<String>,
    /// The name of the subnet of that network that they come from.
    pub external_subnet: Option<String>,
    pub dns_servers: Vec<String>,
    pub network_zone_hints: Vec<String>,
    pub router_zone_hints: Vec<String>,
    pub insecure: bool,
    pub config_drive: bool,
    /// Whether the user passes the application credential in, rather than Terraform making it.
    pub credential_is_variable: bool,
    /// None when nothing says that the cloud has Octavia.
    pub octavia: Option<Octavia>,
    pub monitor: Option<Monitor>,
    /// The zone of every volume, where Cinder's zones are not Nova's.
    pub volume_zone: Option<String>,
    pub ignore_volume_zone: bool,
    /// Further `cloud.conf` lines, which only the cloud controller and the CSI driver read: section, key and value.
    pub cloud_conf: Vec<(&'static str, &'static str, String)>,
}

#[derive(Debug, Clone, Default)]
pub struct Octavia {
    /// None is the cloud's default provider.
    pub provider: Option<String>,
    pub method: String,
    pub flavor_id: Option<String>,
    pub floating_network: Option<String>,
    pub floating_network_id: Option<String>,
    /// The name of the subnet that floating IPs come from.
    pub floating_subnet: Option<String>,
    pub subnet_id: Option<String>,
    pub manage_security_groups: bool,
}

impl Octavia {
    pub fn has_floating_network(&self) -> bool {
        self.floating_network.is_some() || self.floating_network_id.is_some()
    }

    pub fn is_ovn(&self) -> bool {
        self.provider.as_deref() == Some("ovn")
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Monitor {
    pub delay_seconds: u32,
    pub timeout_seconds: u32,
    pub max_retries: u32,
}

impl Monitor {
    pub const DEFAULT: Self = Self { delay_seconds: 10, timeout_seconds: 5, max_retries: 3 };
}

#[derive(Debug, Clone, Default)]
pub struct Aws {
    pub tag_subnets: bool,
    pub permissions_boundary: Option<String>,
    /// IAM statements.
    pub additional_policies: BTreeMap<Role, Vec<serde_json::Value>>,
    /// ARNs of managed policies.
    pub external_policies: BTreeMap<Role, Vec<String>>,
    pub cross_zone: bool,
    pub load_balancer_security_group: Option<Spanned<String>>,
    pub load_balancer_additional_security_groups: Vec<Spanned<String>>,
    /// A bucket, and a prefix in it.
    pub access_log: Option<(String, Option<String>)>,
}

#[derive(Debug, Clone, Default)]
pub struct AwsGroup {
    /// The user's security group, in place of the role's.
    pub security_group: Option<Spanned<String>>,
    /// The name of the user's instance profile, in place of the role's.
    pub instance_profile: Option<Spanned<String>>,
    pub volumes: Vec<Volume>,
    pub ebs_optimized: Option<bool>,
    pub detailed_monitoring: bool,
    pub cpu_credits: Option<String>,
    pub tenancy: Option<String>,
    pub metadata_hop_limit: u32,
    /// The most to pay for a spot machine.
    pub max_price: Option<String>,
    pub mixed_instances: Option<MixedInstances>,
    pub classic_load_balancers: Vec<String>,
    pub target_groups: Vec<String>,
    pub suspended_processes: Vec<String>,
    pub protect_from_scale_in: bool,
    pub capacity_rebalance: bool,
    pub max_lifetime_seconds: Option<u32>,
}

#[derive(Debug, Clone)]
pub struct Volume {
    pub device: String,
    pub disk: Disk,
    pub delete_on_termination: bool,
}

#[derive(Debug, Clone, Default)]
pub struct MixedInstances {
    pub machine_types: Vec<String>,
    pub on_demand_base: Option<u32>,
    pub on_demand_percent_above_base: Option<u32>,
    pub on_demand_strategy: Option<String>,
    pub spot_strategy: Option<String>,
    pub spot_pools: Option<u32>,
}
