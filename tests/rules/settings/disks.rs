//! Root and etcd disks, and etcd itself.

use crate::common::*;

const MEMBER: &str = "spec.etcdClusters=[{name: main, etcdMembers: [{name: a, instanceGroup: cp}]}]";

#[test]
fn a_root_disk_has_room_for_a_system() {
    assert_table(
        &small("gce"),
        "nodes:spec.rootVolumeSize=10    => fine; writes disk_size_gb = 10
         nodes:spec.rootVolumeSize=9     => invalid-value
         nodes:spec.rootVolumeSize=65537 => invalid-value
                                         => explains rootVolumeSize: 128 (nodes)",
    );
    let defaults = |cloud, change| compile_with(&small(cloud), &[change]).explained()["defaults"].to_string();
    assert!(!defaults("gce", "nodes:spec.rootVolumeSize=128").contains("nodes: rootVolumeSize"));
    let annotations = "nodes:metadata.annotations={openstack.kops.io/osVolumeBoot: 'true', openstack.kops.io/osVolumeSize: '30'}";
    assert!(!defaults("openstack", annotations).contains("rootVolumeSize"));
}

#[test]
fn each_gce_family_takes_the_disks_that_google_lists_for_it() {
    let families = [
        ("e2", "pd-standard pd-ssd"),
        ("n2", "pd-standard pd-ssd hyperdisk-extreme"),
        ("g2", "pd-ssd hyperdisk-extreme"),
        ("m2", "pd-standard pd-ssd hyperdisk-balanced hyperdisk-extreme"),
        ("c3", "pd-ssd hyperdisk-balanced hyperdisk-extreme"),
        ("c4", "hyperdisk-balanced hyperdisk-extreme"),
    ];
    for (family, taken) in families {
        let table = ["pd-standard", "pd-ssd", "hyperdisk-balanced", "hyperdisk-extreme"].map(|disk| {
            let claim = if taken.contains(disk) { "fine" } else { "disk-type" };
            format!("spec.etcdClusters[0].etcdMembers[0].volumeType={disk} => {claim}")
        });
        let machine = format!("cp:spec.machineType={family}-standard-4");
        assert_table_with(&small("gce"), &[MEMBER, &machine], &table.join("\n"));
    }
    assert_table(&small("gce"), "cp:spec.machineType=h3-standard-88 => fine; omits type = \"pd-ssd\"");
}

#[test]
fn iops_and_throughput_are_for_the_disk_types_that_have_them() {
    assert_table_with(
        &small("gce"),
        &[MEMBER, "cp:spec.machineType=c3-standard-4"],
        "cp:spec.rootVolumeIops=0 & cp:spec.rootVolumeThroughput=0       => fine; omits provisioned_
         cp:spec.rootVolumeType=pd-extreme & cp:spec.rootVolumeIops=4000 => writes provisioned_iops = 4000
         cp:spec.rootVolumeType=pd-extreme & cp:spec.rootVolumeThroughput=200 => disk-type
         cp:spec.rootVolumeType=hyperdisk-balanced & cp:spec.rootVolumeThroughput=200
           => writes provisioned_throughput = 200
         spec.etcdClusters[0].etcdMembers[0]={name: a, instanceGroup: cp, volumeType: hyperdisk-extreme, volumeThroughput: 200}
           => disk-type",
    );
    assert_table(
        &small("aws"),
        "cp:spec.rootVolumeIops=4000 & cp:spec.rootVolumeThroughput=200 => writes iops = 4000 throughput = 200
         cp:spec.rootVolumeType=io2                                     => writes iops = 100
         cp:spec.rootVolumeType=io2 & cp:spec.rootVolumeIops=4000       => writes iops = 4000
         cp:spec.rootVolumeType=io2 & cp:spec.rootVolumeThroughput=200  => disk-type
         cp:spec.rootVolumeType=gp2 & cp:spec.rootVolumeIops=4000       => disk-type
         cp:spec.rootVolumeType=st1                                     => invalid-value",
    );
}

#[test]
fn encryption_can_be_chosen_only_on_aws() {
    assert_table(
        &small("aws"),
        r#"cp:spec.rootVolumeEncryption=false => fine; writes encrypted = false
           cp:spec.rootVolumeEncryptionKey=k  => writes kms_key_id = "k"
           cp:spec.rootVolumeEncryptionKey=k & cp:spec.rootVolumeEncryption=false => conflict"#,
    );
    let table = |on, off| {
        let field = "spec.etcdClusters[0].etcdMembers[0].encryptedVolume";
        format!("{field}=true => {on}\n{field}=false => {off}")
    };
    assert_table_with(&small("gce"), &[MEMBER], &table("not-needed", "no-effect"));
    assert_table_with(&small("openstack"), &[MEMBER], &table("wrong-cloud", "not-needed"));
}

#[test]
fn kopss_annotations_ask_for_a_boot_volume() {
    assert_table(
        &small("openstack"),
        r#"nodes:spec.rootVolumeType=ssd => writes volume_size = 128 volume_type = "ssd"
           nodes:metadata.annotations={openstack.kops.io/osVolumeBoot: enabled, openstack.kops.io/osVolumeType: ssd}
             => fine; writes volume_type = "ssd"
           nodes:metadata.annotations={openstack.kops.io/osVolumeBoot: 'true', openstack.kops.io/osVolumeSize: '0'}
             => invalid-value
           nodes:metadata.annotations={openstack.kops.io/osVolumeBoot: maybe} => invalid-value
           nodes:metadata.annotations={openstack.kops.io/osVolumeBoot: 'false'} & nodes:spec.rootVolumeSize=50
             => no-effect; omits block_device {
           nodes:metadata.annotations={openstack.kops.io/osVolumeSize: '30'}  => no-effect
           nodes:metadata.annotations={openstack.kops.io/serverGroupName: a}  => unsupported"#,
    );
}

#[test]
fn etcd_has_an_odd_number_of_members_up_to_seven() {
    assert_table_with(
        &small("gce"),
        &["spec.api.loadBalancer.type=Public", "cp:spec.maxSize=null"],
        r#"cp:spec.minSize=7                        => fine; writes "cp-7_etcd"
           cp:spec.minSize=6                        => etcd-members
           cp:spec.minSize=9                        => etcd-members
           cp:spec.minSize=0                        => no-control-plane
           cp:spec.minSize=2 & nodes:spec.role=null => missing-field"#,
    );
}

#[test]
fn etcds_clusters_and_members_are_named() {
    assert_table_with(
        &small("gce"),
        &[MEMBER],
        "spec.etcdClusters[1]={}                                 => missing-field
         spec.etcdClusters[1]={name: cilium}                     => unsupported
         spec.etcdClusters[0].etcdMembers=[]                     => fine
         spec.etcdClusters[0].etcdMembers[0].name=a b            => invalid-value
         spec.etcdClusters[0].etcdMembers[0].instanceGroup=null  => etcd-members missing-field
         spec.etcdClusters[0].etcdMembers[0].instanceGroup=ghost => says Add it, or name `cp`.
         spec.etcdClusters[0].etcdMembers[0].instanceGroup=nodes => says `nodes` is not a control-plane group
         cp:spec.role=null                                       => missing-field",
    );
    assert_table_with(
        &(small("gce") + &group("gce", "idle", "ControlPlane", 0)),
        &[MEMBER],
        "                                                                   => fine
         spec.etcdClusters[0].etcdMembers[1]={name: b, instanceGroup: idle} => says `idle` has 0 machine(s)",
    );
}

#[test]
fn etcds_timings_are_ones_that_it_starts_with() {
    assert_table_with(
        &small("gce"),
        &[MEMBER],
        r#"spec.etcdClusters[0].heartbeatInterval=200ms   => writes name = "heartbeat-interval" value = "200"
           spec.etcdClusters[0].heartbeatInterval=201ms   => invalid-value
           spec.etcdClusters[0].heartbeatInterval=0       => invalid-value
           spec.etcdClusters[0].leaderElectionTimeout=50s => fine
           spec.etcdClusters[0].leaderElectionTimeout=50s1ms => invalid-value
           spec.etcdClusters[0].memoryRequest=1.5Gi       => writes memory = "1.5Gi"
           spec.etcdClusters[0].memoryRequest=1GB         => invalid-value
           spec.etcdClusters[0].cpuRequest=-1             => invalid-value"#,
    );
}
