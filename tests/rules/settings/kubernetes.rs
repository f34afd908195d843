//! Kubernetes's version, ranges and components.

use crate::common::*;

#[test]
fn the_version_is_one_of_the_supported_minors() {
    assert_table(
        &small("gce"),
        "spec.kubernetesVersion=1.30.9     => kubernetes-version
         spec.kubernetesVersion=1.38.0     => kubernetes-version
         spec.kubernetesVersion=2.36.0     => kubernetes-version
         spec.kubernetesVersion=1.36.0+k3s => kubernetes-version
         spec.kubernetesVersion=null       => missing-field",
    );
}

#[test]
fn the_clusters_ranges_and_domain_have_defaults_that_work() {
    assert_table(
        &small("gce"),
        r#"spec.nonMasqueradeCIDR=0.0.0.0/0     => writes podSubnet = "100.96.0.0/11"
           spec.nonMasqueradeCIDR=11.0.0.0/8
             => writes podSubnet = "11.128.0.0/9" serviceSubnet = "11.0.0.0/12"
           spec.clusterDNSDomain=Corp.Internal. => writes dnsDomain = "corp.internal"
           spec.clusterDNSDomain=a..b           => invalid-value
           spec.podCIDR=172.16.0.0/23 & spec.kubeControllerManager.nodeCIDRMaskSize=25 => fine
           spec.podCIDR=12.0.0.0/7              => invalid-value"#,
    );
}

#[test]
fn authorization_is_rbac_unless_the_manifest_turns_it_off() {
    assert_table(
        &small("gce"),
        "spec.authorization={alwaysAllow: {}}           => insecure; writes AlwaysAllow
         spec.authorization={alwaysAllow: {}, rbac: {}} => conflict",
    );
}

#[test]
fn a_components_field_takes_a_value_of_its_kind() {
    assert_table(
        &small("gce"),
        r#"spec.kubeAPIServer.anonymousAuth=maybe           => wrong-type
           spec.kubeAPIServer.logLevel=${LEVEL}             => placeholder
           spec.kubeAPIServer.eventTTL=3h                   => writes value = "3h"
           spec.kubeAPIServer.eventTTL=''                   => wrong-type
           spec.kubeAPIServer.cpuRequest=200m               => writes requests = { cpu = "200m" }
           spec.kubeAPIServer.memoryLimit=2Gi               => writes limits = { memory = "2Gi" }
           spec.kubeAPIServer.cpuRequest=much               => wrong-type
           spec.kubeAPIServer.oidcUsernameClaim="a\nb"      => wrong-type
           spec.kubeAPIServer.apiAudiences=[a, null, b]     => writes value = "a,b"
           spec.kubeAPIServer.oidcRequiredClaim=[a=1, b=2]
             => writes name = "oidc-required-claim" value = "b=2"
           spec.kubeAPIServer.featureGates={A: yes, B: off} => writes value = "A=true,B=false"
           spec.kubeAPIServer.featureGates={A: maybe}       => wrong-type
           spec.kubeAPIServer.runtimeConfig={a/v1: maybe}   => writes value = "a/v1=maybe"
           spec.kubeAPIServer.runtimeConfig={"a\nb": c}     => wrong-type
           spec.kubeAPIServer.serviceNodePortRange=high     => invalid-value
           spec.kubeScheduler.kubeAPIQPS=2.5                => writes value = "2.5"
           spec.kubeProxy.proxyMode=ipvs                    => writes mode = "ipvs""#,
    );
}

#[test]
fn a_components_field_is_held_to_the_field_policy() {
    assert_table(
        &small("gce"),
        "spec.kubelet.MaxPods=9                => letter-case; writes --max-pods=9
         spec.kubelet={MaxPods: 9, MAXPODS: 8} => letter-case letter-case duplicate-key
         spec.kubeAPIServer.image=own          => unsupported
         spec.kubeAPIServer.image=''           => not-needed
         spec.kubelet.maxPod=9                 => misspelt-field
         spec.kubelet={maxPod: 9, maxPods: 9}  => unknown-field",
    );
}

#[test]
fn an_admission_plugin_is_refused_only_where_it_is_named_as_one() {
    assert_table(
        &small("gce"),
        r#"spec.kubeAPIServer.disableAdmissionPlugins=[PodSecurityPolicy] => flag-unavailable
           spec.kubeAPIServer.apiAudiences=[PodSecurityPolicy] => fine
           spec.kubeAPIServer.enableAdmissionPlugins=['']      => fine; writes value = "NodeRestriction""#,
    );
}

#[test]
fn a_file_that_the_api_server_reads_must_be_on_its_machines() {
    assert_table_with(
        &small("gce"),
        &["spec.kubeAPIServer.auditPolicyFile=/srv/audit.yaml"],
        "spec.fileAssets=[{path: /srv/audit.yaml, content: a, roles: [Master]}] => fine
         spec.fileAssets=[{path: /srv/audit.yaml, content: a, roles: [Node]}]
           => missing-file; says auditPolicyFile=
         spec.kubeAPIServer.auditPolicyFile=/etc/ssl/audit.yaml                 => fine
         spec.kubeAPIServer.auditPolicyFile=''                                  => fine",
    );
}

#[test]
fn a_scheduler_configuration_keeps_its_own_connection_settings() {
    let document = "---\napiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n";
    assert_table(&(small("gce") + document + "clientConnection: {qps: 7}\n"), r#"=> fine; writes "qps": 7"#);
    let file = compile(&(small("gce") + document)).parsed();
    let has_it = |group: &str| file.locals[group].to_string().contains("kube-scheduler/config.json");
    assert!(has_it("group_cp_files") && !has_it("group_nodes_files"));
}
