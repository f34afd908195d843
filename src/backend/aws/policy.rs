//! IAM policies: anything may be read or made, but only what carries the cluster's tag may be changed.

use crate::backend::shared::permissions;
use crate::ir::Duty;
use crate::terraform::Expr;

// What these make may be tagged as it is made.
const EC2_CREATIONS: [&str; 2] = ["CreateSecurityGroup", "CreateVolume"];
const BALANCER_CREATIONS: [&str; 3] = ["CreateListener", "CreateLoadBalancer", "CreateTargetGroup"];

pub fn document(statements: Vec<Expr>) -> Expr {
    let document = Expr::object([("Version", "2012-10-17".into()), ("Statement", Expr::List(statements))]);
    Expr::call("jsonencode", [document])
}

pub fn statements(duties: &[Duty], cluster_tag: &str) -> Vec<Expr> {
    let mut actions = permissions(duties, |duty| match duty {
        Duty::CloudController => include_str!("../../../data/permissions/aws-cloud-controller.txt"),
        Duty::Csi => include_str!("../../../data/permissions/aws-csi.txt"),
        Duty::Autoscaler => include_str!("../../../data/permissions/aws-autoscaler.txt"),
        Duty::PullImages => include_str!("../../../data/permissions/aws-pull-images.txt"),
    });
    let linked_role = actions.take("iam:CreateServiceLinkedRole");
    let tagging = ["ec2:CreateTags", "elasticloadbalancing:AddTags"].map(|action| actions.take(action));
    let (harmless, changes): (Vec<_>, Vec<_>) =
        actions.into_iter().partition(|action| changes_nothing(action));
    let when = |key: &str, value: Expr| Some(Expr::object([("StringEquals", Expr::object([(key, value)]))]));
    let is_the_clusters = when(&format!("aws:ResourceTag/{cluster_tag}"), Expr::list(["owned", "shared"]));
    let statements = [
        allow(harmless, None),
        allow(tagging.into_iter().flatten().chain(changes), is_the_clusters),
        allow(tagging[0], when("ec2:CreateAction", Expr::list(EC2_CREATIONS))),
        allow(tagging[1], when("elasticloadbalancing:CreateAction", Expr::list(BALANCER_CREATIONS))),
        allow(linked_role, when("iam:AWSServiceName", "elasticloadbalancing.amazonaws.com".into())),
    ];
    statements.into_iter().flatten().collect()
}

/// Whether it only reads, or makes something new.
fn changes_nothing(action: &str) -> bool {
    let (service, name) = action.split_once(':').unwrap_or_default();
    service == "ecr"
        || name.starts_with("Describe")
        || name.starts_with("Get")
        || EC2_CREATIONS.contains(&name)
        || BALANCER_CREATIONS.contains(&name)
}

fn allow(actions: impl IntoIterator<Item = &'static str>, condition: Option<Expr>) -> Option<Expr> {
    let actions: Vec<_> = actions.into_iter().map(Expr::from).collect();
    (!actions.is_empty()).then(|| {
        let fields = [("Effect", "Allow".into()), ("Resource", "*".into()), ("Action", Expr::List(actions))];
        Expr::object(fields.into_iter().chain(condition.map(|condition| ("Condition", condition))))
    })
}
