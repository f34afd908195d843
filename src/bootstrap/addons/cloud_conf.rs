//! `cloud.conf`, for the cloud controller and the CSI controller.
//!
//! It is a file on control-plane machines and never an object in the API, so no worker can be handed its credential.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::objects::{host_folder, merged, mount};
use crate::bootstrap::{CloudWiring, File, OpenStackWiring, Wiring};
use crate::ir::{Cloud, Gce, OpenStack, Plan};
use crate::terraform::{Expr, Part, Text};

pub const FOLDER: &str = "/etc/keelc/cloud";

pub fn flag() -> String {
    format!("--cloud-config={FOLDER}/cloud.conf")
}

pub fn volume() -> Value {
    host_folder("cloud", FOLDER)
}

pub fn volume_mount() -> Value {
    merged(mount("cloud", FOLDER), json!({"readOnly": true}))
}

pub fn files(plan: &Plan, wiring: &Wiring) -> Vec<File> {
    let file = |name, content| File { path: format!("{FOLDER}/{name}"), mode: 0o600, content };
    if !*plan.cluster.kubernetes.external_cloud_provider {
        return Vec::new();
    }
    match (&plan.cluster.cloud, &wiring.cloud) {
        (Cloud::Gce(cloud), CloudWiring::Gce { network, subnet, node_tags }) => {
            vec![file("cloud.conf", gce(plan, cloud, network, subnet, node_tags).text())]
        }
        (Cloud::OpenStack(cloud), CloudWiring::OpenStack(wiring)) => vec![
            file("cloud.conf", openstack(cloud, wiring, plan.routes_pods()).text()),
            file("ca.pem", Text::default().then(&wiring.ca_certificate).then("\n")),
        ],
        _ => Vec::new(),
    }
}

fn gce(plan: &Plan, cloud: &Gce, network: &Expr, subnet: &Expr, node_tags: &[String]) -> Ini {
    let mut ini = Ini::default();
    let global = ini.section("global");
    global.set("project-id", &cloud.project);
    global.set_each("network-project-id", &cloud.network_project);
    global.set("network-name", network);
    global.set("subnetwork-name", subnet);
    global.set_each("node-tags", node_tags);
    global.set("node-instance-prefix", &plan.names.prefix);
    global.set("multizone", "true");
    ini
}

fn openstack(cloud: &OpenStack, wiring: &OpenStackWiring, routes_pods: bool) -> Ini {
    let mut ini = Ini::default();
    let global = ini.section("Global");
    global.set("auth-url", &wiring.auth_url);
    global.set("region", &wiring.region);
    global.set("application-credential-id", &wiring.credential_id);
    global.set("application-credential-secret", escaped_by_terraform(&wiring.credential_secret));
    // A CA file takes the place of the public CAs, so there must be none unless the cloud has its own.
    let ca_file = vec![wiring.ca_certificate.clone(), format!("{FOLDER}/ca.pem").into()];
    global.set("ca-file", Expr::Syntax(r#"{} == "" ? "" : {}"#, ca_file));
    global.set_each("tls-insecure", cloud.insecure.then_some("true"));

    load_balancer(ini.section("LoadBalancer"), cloud, wiring);
    if let Some(router) = wiring.router_id.as_ref().filter(|_| routes_pods) {
        ini.section("Route").set("router-id", router);
    }
    // Pods are placed by Nova's zones, so a volume must not claim to be in one that only Cinder has.
    if cloud.ignore_volume_zone || cloud.volume_zone.is_some() {
        ini.section("BlockStorage").set("ignore-volume-az", "true");
    }
    for (section, key, value) in &cloud.cloud_conf {
        ini.section(section).set(key, value);
    }
    ini
}

fn load_balancer(section: &mut Section, cloud: &OpenStack, wiring: &OpenStackWiring) {
    let Some(octavia) = &cloud.octavia else { return section.set("enabled", "false") };
    section.set_each("lb-provider", &octavia.provider);
    section.set("lb-method", &octavia.method);
    section.set_each("flavor-id", &octavia.flavor_id);
    section.set("subnet-id", octavia.subnet_id.as_ref().map_or_else(|| wiring.subnet_id.clone(), Expr::from));
    section.set_each("member-subnet-id", octavia.subnet_id.is_some().then_some(&wiring.subnet_id));
    section.set_each("floating-network-id", &wiring.floating_network_id);
    section.set_each("floating-subnet", &octavia.floating_subnet);
    section.set_each("manage-security-groups", octavia.manage_security_groups.then_some("true"));
    if let Some(monitor) = cloud.monitor {
        section.set("create-monitor", "true");
        section.set("monitor-delay", format!("{}s", monitor.delay_seconds));
        section.set("monitor-timeout", format!("{}s", monitor.timeout_seconds));
        section.set("monitor-max-retries", monitor.max_retries.to_string());
    }
}

/// A secret may be any text that the user chose.
fn escaped_by_terraform(value: &Expr) -> Expr {
    let replace = |text, from: &str, to: &str| Expr::call("replace", [text, from.into(), to.into()]);
    replace(replace(value.clone(), "\\", "\\\\"), "\"", "\\\"")
}

/// The dialect of INI that Go's gcfg reads.
#[derive(Default)]
struct Ini(BTreeMap<&'static str, Section>);

#[derive(Default)]
struct Section(Text);

impl Ini {
    fn section(&mut self, name: &'static str) -> &mut Section {
        self.0.entry(name).or_default()
    }

    fn text(self) -> Text {
        self.0
            .into_iter()
            .fold(Text::default(), |text, (name, lines)| text.then(format!("[{name}]\n")).then(lines.0))
    }
}

impl Section {
    fn set(&mut self, key: &str, value: impl Into<Expr>) {
        self.0.push(format!("{key} = \""));
        for part in Text::default().then(value).parts() {
            match part {
                Part::Literal(text) => {
                    self.0.push(text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"));
                }
                Part::Expr(expr) => self.0.push(expr),
            }
        }
        self.0.push("\"\n");
    }

    /// A line for each value, and so none for `None`.
    fn set_each<T: Into<Expr>>(&mut self, key: &str, values: impl IntoIterator<Item = T>) {
        values.into_iter().for_each(|value| self.set(key, value));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Monitor, Octavia};
    use crate::terraform::Reference;

    /// The text, with `<terraform>` for what only Terraform knows.
    fn conf(cloud: &OpenStack, routes_pods: bool) -> String {
        let wiring = OpenStackWiring {
            auth_url: "https://keystone.example.com".into(),
            region: "one".into(),
            credential_id: "id".into(),
            credential_secret: Reference::variable("secret").into(),
            ca_certificate: Reference::variable("ca").into(),
            subnet_id: "our-subnet".into(),
            floating_network_id: Some("external".into()),
            router_id: Some("router".into()),
        };
        let text = openstack(cloud, &wiring, routes_pods).text();
        let parts = text.parts().iter().map(|part| match part {
            Part::Literal(text) => text.as_str(),
            Part::Expr(_) => "<terraform>",
        });
        parts.collect()
    }

    #[test]
    fn without_octavia_load_balancers_are_off() {
        assert!(conf(&OpenStack::default(), false).ends_with("[LoadBalancer]\nenabled = \"false\"\n"));
    }

    #[test]
    fn with_octavia_the_manifests_settings_come_first_and_the_clusters_fill_in() {
        let octavia = Octavia {
            provider: Some("ovn".into()),
            method: "SOURCE_IP_PORT".into(),
            subnet_id: Some("their-subnet".into()),
            ..Octavia::default()
        };
        let monitor = Monitor { delay_seconds: 20, timeout_seconds: 10, max_retries: 3 };
        let cloud = OpenStack { octavia: Some(octavia), monitor: Some(monitor), ..OpenStack::default() };
        let expected = r#"[LoadBalancer]
lb-provider = "ovn"
lb-method = "SOURCE_IP_PORT"
subnet-id = "their-subnet"
member-subnet-id = "our-subnet"
floating-network-id = "external"
create-monitor = "true"
monitor-delay = "20s"
monitor-timeout = "10s"
monitor-max-retries = "3"
"#;
        assert!(conf(&cloud, false).ends_with(expected));
    }

    #[test]
    fn the_router_is_named_only_when_pods_need_routes() {
        assert!(conf(&OpenStack::default(), true).contains("[Route]\nrouter-id = \"router\"\n"));
        assert!(!conf(&OpenStack::default(), false).contains("router"));
    }

    #[test]
    fn a_users_value_cannot_end_its_line() {
        let cloud_conf = vec![("Networking", "public-network-name", "a\"\n[Global]\\".to_owned())];
        let conf = conf(&OpenStack { cloud_conf, ..OpenStack::default() }, false);
        assert_eq!(conf.lines().last(), Some(r#"public-network-name = "a\"\n[Global]\\""#));
    }
}
