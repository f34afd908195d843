//! The pieces of Kubernetes objects that several add-ons share.

use serde_json::{Value, json};

use crate::ir::LOCAL_API_PORT;

pub const NAMESPACE: &str = "kube-system";
const RBAC: &str = "rbac.authorization.k8s.io";

/// An object in the add-ons' namespace, with `body` beside its metadata.
pub fn namespaced(api_version: &str, kind: &str, name: &str, body: Value) -> Value {
    let metadata = json!({"name": name, "namespace": NAMESPACE});
    merged(json!({"apiVersion": api_version, "kind": kind, "metadata": metadata}), body)
}

pub fn cluster_wide(api_version: &str, kind: &str, name: &str, body: Value) -> Value {
    merged(json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}}), body)
}

pub fn merged(mut object: Value, more: Value) -> Value {
    if let (Some(object), Value::Object(more)) = (object.as_object_mut(), more) {
        object.extend(more);
    }
    object
}

/// Moves `value` in, where `json!` would copy it whole.
fn with(mut object: Value, key: &str, value: impl Into<Value>) -> Value {
    object[key] = value.into();
    object
}

pub fn rule(group: &str, resources: &[&str], verbs: &[&str]) -> Value {
    json!({"apiGroups": [group], "resources": resources, "verbs": verbs})
}

/// A service account, with what it may do in the whole cluster and in its own namespace.
pub fn account(name: &str, everywhere: Vec<Value>, at_home: Vec<Value>) -> Vec<Value> {
    let version = format!("{RBAC}/v1");
    let mut objects = vec![namespaced("v1", "ServiceAccount", name, json!({}))];
    for (kind, rules) in [("ClusterRole", everywhere), ("Role", at_home)] {
        if rules.is_empty() {
            continue;
        }
        let object = if kind == "Role" { namespaced } else { cluster_wide };
        let binding = json!({
            "roleRef": {"apiGroup": RBAC, "kind": kind, "name": name},
            "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": NAMESPACE}],
        });
        objects.push(object(&version, kind, name, with(json!({}), "rules", rules)));
        objects.push(object(&version, &format!("{kind}Binding"), name, binding));
    }
    objects
}

pub fn leader_election() -> Value {
    rule("coordination.k8s.io", &["leases"], &["get", "list", "watch", "create", "update"])
}

/// Runs `pod` as the account of the same name, whatever a node's taints, and on the host's network,
/// from which alone the metadata service can be reached.
pub fn daemon_set(name: &str, pod: Value) -> Value {
    let common = json!({
        "serviceAccountName": name,
        "priorityClassName": "system-node-critical",
        "hostNetwork": true,
        "tolerations": [{"operator": "Exists"}],
    });
    let template = with(json!({"metadata": {"labels": {"app": name}}}), "spec", merged(common, pod));
    let spec = with(json!({"selector": {"matchLabels": {"app": name}}}), "template", template);
    with(namespaced("apps/v1", "DaemonSet", name, json!({})), "spec", spec)
}

pub fn control_plane_selector() -> Value {
    json!({"node-role.kubernetes.io/control-plane": ""})
}

/// Puts a chart's deployment on the control plane, even before its nodes are ready.
pub fn on_control_plane(values: Value) -> Value {
    let tolerations = json!([{"effect": "NoSchedule", "operator": "Exists"}]);
    merged(values, json!({"nodeSelector": control_plane_selector(), "tolerations": tolerations}))
}

/// Points a client at the machine's own proxy, which works before the `kubernetes` Service does.
pub fn local_api() -> [(&'static str, String); 2] {
    [
        ("KUBERNETES_SERVICE_HOST", "127.0.0.1".to_owned()),
        ("KUBERNETES_SERVICE_PORT", LOCAL_API_PORT.to_string()),
    ]
}

pub fn env(variables: impl IntoIterator<Item = (&'static str, String)>) -> Vec<Value> {
    variables.into_iter().map(|(name, value)| json!({"name": name, "value": value})).collect()
}

pub fn mount(volume: &str, path: &str) -> Value {
    json!({"name": volume, "mountPath": path})
}

pub fn host_folder(volume: &str, path: &str) -> Value {
    json!({"name": volume, "hostPath": {"path": path, "type": "DirectoryOrCreate"}})
}

/// A collection, unless it is empty and the key is better left out.
pub fn if_any<C>(collection: &C) -> Option<&C>
where
    for<'a> &'a C: IntoIterator,
{
    collection.into_iter().next().map(|_| collection)
}
