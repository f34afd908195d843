//! The topology as a Mermaid flowchart: who reaches the API, through what, and where machines stand.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::{Explanation, Group};
use crate::diagnostic::listed;

impl Explanation {
    /// For anything that renders Mermaid, such as a GitHub comment.
    pub fn mermaid(&self) -> String {
        let mut out = String::from("flowchart TB\n");
        let groups: Vec<_> = self.groups.iter().map(|group| &group.value).enumerate().collect();
        let mut by_subnets = BTreeMap::<_, Vec<_>>::new();
        groups.iter().for_each(|group| by_subnets.entry(&group.1.subnets).or_default().push(group));
        for (index, (subnets, members)) in by_subnets.into_iter().enumerate() {
            let _ = writeln!(
                out,
                "  subgraph s{index}[{}]",
                label(&[&format!("subnet {}", listed(subnets, "and"))])
            );
            for (id, group) in members {
                let title = if group.name.starts_with(group.role) {
                    group.name.clone()
                } else {
                    format!("{} ({})", group.name, group.role)
                };
                let _ = writeln!(out, "    g{id}[{}]", label(&[&title, &group.machines()]));
            }
            out.push_str("  end\n");
        }
        let ids = |pick: &dyn Fn(&Group) -> bool| {
            Vec::from_iter(groups.iter().filter(|(_, group)| pick(group)).map(|(id, _)| format!("g{id}")))
                .join(" & ")
        };
        let of_role = |role: &'static str| ids(&|group| group.role == role);
        let sources = |rule: &str| {
            self.ports.iter().find(|port| port.value.rule == rule).map(|port| listed(&port.value.from, "and"))
        };
        let servers = ids(&|group| group.serves_clients);

        let _ = writeln!(
            out,
            "  clients([{}])",
            label(&["clients", &sources("api").unwrap_or_else(|| "none from outside".to_owned())])
        );
        for (index, balancer) in self.load_balancers.iter().enumerate() {
            let _ = writeln!(
                out,
                "  lb{index}{{{{{}}}}}\n  lb{index} ==> {servers}",
                label(&[&format!("{} load balancer", balancer.value.scope)])
            );
        }
        let _ = writeln!(
            out,
            "  clients ==>|443| {}",
            if self.load_balancers.is_empty() { &servers } else { "lb0" }
        );
        let (control_plane, api_servers, bastions) =
            (of_role("control-plane"), of_role("api-server"), of_role("bastion"));
        if !api_servers.is_empty() {
            let _ = writeln!(out, "  {api_servers} -->|etcd| {control_plane}");
        }
        let workers = of_role("node");
        let entrance = if self.workers_use_load_balancer {
            format!("lb{}", self.load_balancers.len() - 1)
        } else {
            control_plane
        };
        if !workers.is_empty() {
            let _ = writeln!(out, "  {workers} -.-> {entrance}");
        }
        if !self.existing.is_empty() {
            let things =
                self.existing.iter().map(|thing| format!("{} {}", thing.value.kind, thing.value.name));
            let lines: Vec<_> = ["Yours, never deleted:".to_owned()].into_iter().chain(things).collect();
            let _ = writeln!(out, "  yours[/{}/]", label(&Vec::from_iter(lines.iter().map(String::as_str))));
        }
        if let Some(admins) = sources("ssh").filter(|_| !bastions.is_empty()) {
            let _ = writeln!(out, "  admins([{}]) -->|22| {bastions}", label(&["SSH", &admins]));
        }
        let _ = writeln!(
            out,
            "  classDef serves stroke-width:3px\n  class {} serves",
            servers.replace(" & ", ",")
        );
        out
    }
}

/// Lines of text in which nothing is Mermaid's or HTML's syntax.
fn label(lines: &[&str]) -> String {
    let escape = |character: char| {
        if character.is_alphanumeric() || " .,-/:".contains(character) {
            character.to_string()
        } else {
            format!("#{};", u32::from(character))
        }
    };
    format!(
        "\"{}\"",
        Vec::from_iter(lines.iter().map(|line| line.chars().map(escape).collect::<String>())).join("<br>")
    )
}
