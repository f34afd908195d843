//! `keelc init`: a commented starter manifest from flags.

use std::fmt::Write;
use std::path::PathBuf;

use clap::{Args, ValueEnum};

const LOAD_BALANCER: &str = "  api:
    loadBalancer:
      # Public or Internal. With no type there is no load balancer.
      type:";
const NO_LOAD_BALANCER: &str =
    "  # No load balancer: clients use the control plane's own addresses. To have one:
  # api: {loadBalancer: {type: Public}}";

#[derive(Args)]
pub struct Starter {
    /// The cloud to build on
    #[arg(long)]
    cloud: Cloud,
    /// The cluster's name, such as prod.example.com
    #[arg(long, default_value = "demo.k8s.local")]
    name: String,
    /// Zones for the machines, with commas between them [default: us-central1-a, nova or us-east-1a]
    #[arg(long, value_delimiter = ',', visible_alias = "zone")]
    zones: Vec<String>,
    /// The project, on GCE [default: my-project]
    #[arg(long)]
    project: Option<String>,
    /// The network that floating IPs come from, on OpenStack [default: public]
    #[arg(long, value_name = "NAME")]
    external_network: Option<String>,
    /// The Kubernetes version [default: the newest that every add-on is known to fit]
    #[arg(long, value_name = "VERSION")]
    kubernetes_version: Option<String>,
    /// How many control-plane machines: 1, 3, 5 or 7
    #[arg(long, value_name = "COUNT", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=7))]
    control_plane: u8,
    /// How many workers
    #[arg(long, value_name = "COUNT", default_value_t = 2)]
    nodes: u32,
    /// The machine type, instance type or flavor [default: e2-standard-2, m1.medium or t3.large]
    #[arg(long, value_name = "TYPE")]
    machine_type: Option<String>,
    /// The image [default: Ubuntu 24.04, which on OpenStack is taken to be named ubuntu-24.04]
    #[arg(long)]
    image: Option<String>,
    /// The API's load balancer [default: public, but none for one control-plane machine on OpenStack]
    #[arg(long, value_name = "TYPE")]
    load_balancer: Option<LoadBalancer>,
    /// CIDRs that may reach the API and SSH, with commas between them
    #[arg(long, value_name = "CIDRS", value_delimiter = ',', default_value = "0.0.0.0/0")]
    admin_access: Vec<String>,
    /// A file with the public key that may log in to the machines
    #[arg(long, value_name = "FILE")]
    pub ssh_public_key: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Cloud {
    Gce,
    Openstack,
    Aws,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum LoadBalancer {
    Public,
    Internal,
    None,
}

/// A YAML scalar that reads back as exactly `text`.
fn scalar(text: &str) -> String {
    let is_plain = text.starts_with(char::is_alphanumeric)
        && text.chars().all(|next| next.is_ascii_alphanumeric() || "-./".contains(next));
    let is_keyword = ["null", "true", "false", "yes", "no", "on", "off", "y", "n"]
        .contains(&text.to_ascii_lowercase().as_str());
    let is_surely_text = !is_keyword && (text.starts_with(char::is_alphabetic) || text.contains('/'));
    if is_plain && is_surely_text { text.to_owned() } else { serde_json::Value::from(text).to_string() }
}

fn list(items: &[String]) -> String {
    format!("[{}]", Vec::from_iter(items.iter().map(|item| scalar(item))).join(", "))
}

fn document(kind: &str, name: &str) -> String {
    format!("apiVersion: kops.k8s.io/v1alpha2\nkind: {kind}\nmetadata:\n  name: {}\nspec:\n", scalar(name))
}

impl Starter {
    pub fn manifest(&self, ssh_key: Option<&str>) -> Result<String, String> {
        for (flag, given, cloud) in [
            ("project", &self.project, Cloud::Gce),
            ("external-network", &self.external_network, Cloud::Openstack),
        ] {
            if given.is_some() && self.cloud != cloud {
                return Err(format!("--{flag} means nothing on this cloud"));
            }
        }
        if self.control_plane.is_multiple_of(2) {
            return Err("--control-plane takes 1, 3, 5 or 7, since etcd needs a majority".to_owned());
        }
        let default_zone = self.by_cloud(["us-central1-a", "nova", "us-east-1a"]);
        let zones = if self.zones.is_empty() { vec![default_zone.to_owned()] } else { self.zones.clone() };
        let is_region = |zone: &&String| zone.ends_with(|last: char| last.is_ascii_digit());
        if let Some(region) = zones.iter().find(is_region).filter(|_| self.cloud != Cloud::Openstack) {
            let letter = self.by_cloud(["-b", "", "a"]);
            return Err(format!(
                "--zones takes zones, such as {region}{letter}, and {region} looks like a region"
            ));
        }
        let mut out = "# Compile this with: keelc compile cluster.yaml --out terraform/\n".to_owned();
        if ssh_key.is_none() {
            out += "# It installs no SSH key. To log in to the machines, add an SSHCredential: `init --ssh-public-key`.\n";
        }
        out += &self.cluster(&zones);
        for (number, zone) in (1..=self.control_plane).zip(zones.iter().cycle()) {
            let comment = if number == 1 {
                "# Each control-plane machine runs etcd. One group for each keeps it in its zone.\n"
            } else {
                ""
            };
            out += &self.group(
                comment,
                &format!("control-plane-{}", char::from(b'a' + number - 1)),
                "ControlPlane",
                1,
                std::slice::from_ref(zone),
            );
        }
        out += &self.group("", "nodes", "Node", self.nodes, &zones);
        if let Some(key) = ssh_key {
            let _ = writeln!(
                out,
                "---\n{}  publicKey: {}",
                document("SSHCredential", "admin"),
                scalar(key.trim())
            );
        }
        Ok(out)
    }

    fn by_cloud(&self, [gce, openstack, aws]: [&'static str; 3]) -> &'static str {
        match self.cloud {
            Cloud::Gce => gce,
            Cloud::Openstack => openstack,
            Cloud::Aws => aws,
        }
    }

    fn cluster(&self, zones: &[String]) -> String {
        let cloud = match self.cloud {
            Cloud::Gce => {
                format!("gce\n  project: {}", scalar(self.project.as_deref().unwrap_or("my-project")))
            }
            Cloud::Aws => "aws".to_owned(),
            Cloud::Openstack => format!(
                "openstack\n  cloudConfig:\n    openstack:\n      router:\n        # From `openstack network list --external`.\n        externalNetwork: {}",
                scalar(self.external_network.as_deref().unwrap_or("public"))
            ),
        };
        let lone_on_openstack = self.cloud == Cloud::Openstack && self.control_plane == 1;
        let usual = if lone_on_openstack { LoadBalancer::None } else { LoadBalancer::Public };
        let api = match self.load_balancer.unwrap_or(usual) {
            LoadBalancer::None => NO_LOAD_BALANCER.to_owned(),
            kind => format!("{LOAD_BALANCER} {kind:?}"),
        };
        let version = self.kubernetes_version.clone().unwrap_or_else(keelc::recommended_kubernetes_version);
        let (version, access) = (serde_json::Value::from(version), list(&self.admin_access));
        let subnets = self.subnets(zones);
        document("Cluster", &self.name)
            + &format!(
                "  cloudProvider: {cloud}
  kubernetesVersion: {version}
{api}
  # Who may connect. Narrow these to your own ranges; an empty list opens nothing.
  kubernetesApiAccess: {access}
  sshAccess: {access}
  networking:
    # Or calico, flannel or kubenet.
    cilium: {{}}
{subnets}"
            )
    }

    fn subnets(&self, zones: &[String]) -> String {
        let subnet = |name: &str, place: String, third: usize, prefix: u8| {
            format!(
                "    - name: {}\n      type: Public\n      {place}\n      cidr: 10.0.{third}.0/{prefix}\n",
                scalar(name)
            )
        };
        let subnets = match self.cloud {
            Cloud::Gce => subnet(
                "main",
                format!("region: {}", scalar(zones[0].rsplit_once('-').map_or("", |(region, _)| region))),
                16,
                20,
            ),
            Cloud::Openstack => subnet("main", format!("zone: {}", scalar(&zones[0])), 16, 20),
            Cloud::Aws => (1..)
                .zip(zones)
                .map(|(index, zone)| subnet(zone, format!("zone: {}", scalar(zone)), 32 * index, 19))
                .collect(),
        };
        format!("  networkCIDR: 10.0.0.0/16\n  subnets:\n{subnets}")
    }

    fn group(&self, comment: &str, name: &str, role: &str, size: u32, zones: &[String]) -> String {
        let machine = scalar(self.machine_type.as_deref().unwrap_or(self.by_cloud([
            "e2-standard-2",
            "m1.medium",
            "t3.large",
        ])));
        let image = self.image.as_deref().or((self.cloud == Cloud::Openstack).then_some("ubuntu-24.04"));
        let image = image
            .map(|image| {
                format!("  # Ubuntu 22.04+ or Debian 12+, with cloud-init.\n  image: {}\n", scalar(image))
            })
            .unwrap_or_default();
        let place = if self.cloud == Cloud::Aws {
            format!("subnets: {}", list(zones))
        } else {
            format!("subnets: [main]\n  zones: {}", list(zones))
        };
        format!(
            "---\n{comment}{}  role: {role}\n  machineType: {machine}\n{image}  minSize: {size}\n  maxSize: {size}\n  {place}\n",
            document("InstanceGroup", name)
        )
    }
}
