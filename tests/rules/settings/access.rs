//! Access lists, extra firewall rules, SSH keys and the provider's arguments.

use crate::common::*;

const KEYS: [&str; 2] = ["ssh-rsa AAAAB3NzaC1yc2EAAAADAQAB one", "ssh-rsa AAAAB3NzaC1yc2EAAAADAQAB two"];

fn with_keys(cloud: &str, keys: &[&str]) -> String {
    let credential = |key| {
        format!(
            "---\napiVersion: kops.k8s.io/v1alpha2\nkind: SSHCredential\nspec: {{publicKey: \"{key}\"}}\n"
        )
    };
    small(cloud) + &String::from_iter(keys.iter().map(credential))
}

#[test]
fn an_access_list_takes_ranges_and_addresses_and_on_aws_prefix_lists() {
    assert_table(
        &small("aws"),
        r#"spec.sshAccess=[192.0.2.9] => writes cidr_ipv4 = "192.0.2.9/32"
           spec.sshAccess=[pl-0a1b]   => writes prefix_list_id = "pl-0a1b"
           spec.sshAccess=[pl-0a_1b]  => invalid-value
           spec.sshAccess=[office]    => invalid-value
           spec.sshAccess=[Node]      => invalid-value"#,
    );
    assert_table(&small("gce"), "spec.sshAccess=[pl-0a1b] => invalid-value");
}

#[test]
fn a_firewall_prefix_is_a_short_name_that_aws_does_not_keep_for_itself() {
    assert_table(
        &small("aws"),
        r#"spec.firewall.namePrefix=sgx-  => writes name = "sgx-node"
           spec.firewall.namePrefix=sg    => invalid-value
           spec.firewall.namePrefix=prOd  => invalid-value
           spec.firewall.namePrefix=1prod => invalid-value"#,
    );
}

#[test]
fn a_rule_needs_a_name_both_ends_and_ports_only_where_its_protocol_has_them() {
    assert_table_with(
        &small("aws"),
        &["spec.firewall.rules=[{name: web, ports: [80], from: [Node], to: [Node]}]"],
        r#"                                            => fine; writes "node_tcp_80_from_node"
           spec.firewall.rules[0].name=null            => missing-field
           spec.firewall.rules[0].name=Web             => invalid-name
           spec.firewall.rules[0].from=[]              => missing-field
           spec.firewall.rules[0].to=[]                => missing-field
           spec.firewall.rules[0].ports=[]             => missing-field
           spec.firewall.rules[0].ports=[0]            => invalid-value
           spec.firewall.rules[0].from=[control-plane] => writes "node_tcp_80_from_control-plane"
           spec.firewall.rules[0].protocol=udp         => writes "node_udp_80_from_node"
           spec.firewall.rules[0].protocol=icmp        => conflict
           spec.firewall.rules[1]={name: web, ports: [81], from: [Node], to: [Node]} => duplicate-name
           spec.firewall.rules[1]={name: a, protocol: icmp, from: [192.0.2.9], to: [Node]}
             => writes node_icmp_from_192
           spec.firewall.rules[1]={name: a, protocol: ipip, from: [192.0.2.9], to: [Node]}
             => writes node_ipip_from_192
           spec.firewall.rules[1]={name: a, protocol: all, from: [192.0.2.9], to: [Node]}
             => writes node_all_from_192"#,
    );
}

#[test]
fn a_rule_that_reaches_nobody_or_opens_etcd_is_warned_of() {
    assert_table_with(
        &small("gce"),
        &["spec.firewall.rules=[{name: x, ports: [2379], from: [Node], to: [Node]}]"],
        "                                                                          => fine
         spec.firewall.rules[0].to=[Bastion]                                       => no-effect; omits extra-x
         spec.firewall.rules[0].from=[Bastion]                                     => no-effect; omits extra-x
         spec.firewall.rules[0].from=[APIServer]                                   => no-effect
         spec.firewall.rules[0].to=[Master]                                        => insecure
         spec.firewall.rules[0].to=[Master] & spec.firewall.rules[0].ports=[80]    => fine
         spec.firewall.rules[0].to=[Master] & spec.firewall.rules[0].from=[Master] => fine",
    );
}

#[test]
fn gce_takes_every_ssh_key_and_the_other_clouds_one() {
    assert_table(
        &with_keys("gce", &[KEYS[1], KEYS[0], KEYS[1]]),
        r#"=> writes AQAB one\nubuntu:ssh-rsa AAAAB3NzaC1yc2EAAAADAQAB two"
           nodes:spec.image=acme/debian-12-own => writes "admin:ssh-rsa"#,
    );
    for cloud in ["openstack", "aws"] {
        assert_table(&with_keys(cloud, &KEYS), "=> unsupported");
        assert_table(
            &with_keys(cloud, &[KEYS[0], KEYS[0]]),
            "                    => fine; writes AQAB one
             spec.sshKeyName=ops => unsupported",
        );
    }
}

#[test]
fn only_one_line_of_a_public_key_file_is_a_key() {
    assert_table(&with_keys("gce", &[""]), "=> missing-field");
    for wrong in ["ssh-ed25519 AAAAB3NzaC1yc2EAAAADAQAB", "ssh-rsa", &KEYS.join("\\n")] {
        assert_table(&with_keys("gce", &[wrong]), "=> invalid-value");
    }
}

#[test]
fn the_providers_extra_arguments_are_plain_names_and_no_secrets() {
    assert_table(
        &small("aws"),
        r#"spec.target.terraform.providerExtraConfig={max_retries: 9} => fine; writes max_retries = "9"
           spec.target.terraform.providerExtraConfig={alias: a}       => invalid-name
           spec.target.terraform.providerExtraConfig={9lives: a}      => invalid-name
           spec.target.terraform.providerExtraConfig={'a b': a}       => invalid-name
           spec.target.terraform.providerExtraConfig={token: a}       => insecure
           spec.target.terraform.providerExtraConfig={token_file: a}  => fine
           spec.target.terraform.providerExtraConfig={shared_credentials_files: a} => fine"#,
    );
}

#[test]
fn a_documents_metadata_names_it_and_its_cluster() {
    assert_table(
        &small("gce"),
        "metadata.name=null                                                  => missing-field
         metadata=[a]                                                        => wrong-type
         nodes:metadata.labels={kops.k8s.io/cluster: test.example.com}       => fine
         nodes:metadata.labels={kops.k8s.io/cluster: a} & metadata.name=null => missing-field
         nodes:metadata.labels={team: a}                                     => not-needed
         nodes:metadata.annotations={team: a}                                => not-needed",
    );
    assert_table(&small("openstack"), "nodes:metadata.annotations={team: a} => not-needed");
}

#[test]
fn a_name_starts_with_a_letter_and_not_with_a_word_that_aws_keeps() {
    assert_table(
        &small("aws"),
        r#"metadata.name=9.example.com         => writes name = "k9-
           metadata.name=internal.example.com  => writes name = "kinternal-
           metadata.name=internals.example.com => writes name = "internals-"#,
    );
}

#[test]
fn only_nodes_may_pull_images_and_only_when_asked() {
    let with_bastion = |cloud| small(cloud) + &group(cloud, "jump", "Bastion", 1);
    assert_table(
        &with_bastion("gce"),
        r#"                                     => omits artifactregistry
           spec.iam.allowContainerRegistry=true => writes "node_images"; omits "bastion_images""#,
    );
    assert_table(
        &small("gce"),
        "spec.cloudConfig.gcpPDCSIDriver.enabled=false => omits compute.disks.create",
    );
}

#[test]
fn a_gce_service_account_of_the_users_is_an_email_address_or_the_default() {
    assert_table(
        &small("gce"),
        r#"spec.cloudConfig.gceServiceAccount=k@acme.example
             => insecure; writes email = "k@acme.example"; explains service account k@
           spec.cloudConfig.gceServiceAccount=default => insecure; omits email =
           spec.cloudConfig.gceServiceAccount=k       => invalid-value
           spec.cloudConfig.gceServiceAccount=k@a b   => invalid-value"#,
    );
}
