//! Root, etcd and extra disks, of types that suit the cloud and the machine.

use super::gce_families::Family;
use super::{KOPS_DEFAULT, Resolver};
use crate::diagnostic::Code;
use crate::ir::{CloudKind, Disk, Role};
use crate::manifest::{Document, GroupSpec, policy};
use crate::source::Spanned;
use crate::yaml::{self, Field};

/// The fields of a disk, which kOps names differently in each place.
pub struct DiskFields<'a> {
    pub size: &'a Field<u32>,
    pub kind: &'a Field<String>,
    pub iops: &'a Field<u32>,
    pub throughput: &'a Field<u32>,
    pub encrypted: &'a Field<bool>,
    pub key: &'a Field<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Root,
    Data,
}

pub const ANNOTATION: &str = "openstack.kops.io/";

impl Resolver<'_> {
    pub(super) fn root_disk(
        &mut self,
        document: &Document<GroupSpec>,
        name: &Spanned<String>,
        role: Role,
        machine_type: &str,
    ) -> Option<Disk> {
        let spec = &document.spec;
        let fields = DiskFields {
            size: &spec.root_volume_size,
            kind: &spec.root_volume_type,
            iops: &spec.root_volume_iops,
            throughput: &spec.root_volume_throughput,
            encrypted: &spec.root_volume_encryption,
            key: &spec.root_volume_encryption_key,
        };
        let default_size = match role {
            Role::ControlPlane => 64,
            Role::Bastion => 32,
            Role::ApiServer | Role::Node => 128,
        };
        let disk = self.disk(&fields, default_size, Purpose::Root, machine_type);
        let disk = if self.on(CloudKind::OpenStack) { self.boot_volume(document, disk)? } else { disk };
        if !fields.size.is_set() && disk.size_gb == default_size {
            self.defaulted_in(name, "rootVolumeSize", default_size, KOPS_DEFAULT, name.span);
        }
        Some(disk)
    }

    /// A server boots from its flavor's disk unless the group asks for a volume, by field or by kOps's annotations.
    fn boot_volume(&mut self, document: &Document<GroupSpec>, mut disk: Disk) -> Option<Disk> {
        let spec = &document.spec;
        let mut wanted = spec.root_volume_size.is_set() || spec.root_volume_type.is_set();
        for (key, value) in document.metadata.annotations.iter() {
            match key.strip_prefix(ANNOTATION) {
                Some("osVolumeBoot") => {
                    let enabled = |text: &str| yaml::boolean(text).or((text == "enabled").then_some(true));
                    wanted = self
                        .parsed(value, "true or false", "Write `\"true\"` or `\"false\"`.", enabled)
                        .is_some_and(|enabled| *enabled);
                    if !wanted {
                        self.no_effect(&spec.root_volume_size, "rootVolumeSize", "`osVolumeBoot` is false");
                        self.no_effect(&spec.root_volume_type, "rootVolumeType", "`osVolumeBoot` is false");
                    }
                }
                Some("osVolumeSize") => {
                    let size = self.parsed(value, "a size", "Write a number of GB.", |text| {
                        text.parse().ok().filter(|&size| size > 0)
                    });
                    disk.size_gb = size.map_or(disk.size_gb, |size| size.value);
                }
                Some("osVolumeType") => disk.kind = self.word(value),
                Some(_) => self.unsupported(
                    value.span,
                    format!("keelc does not implement the annotation `{key}`"),
                    "",
                ),
                None => {}
            }
        }
        for name in ["osVolumeSize", "osVolumeType"].into_iter().filter(|_| !wanted) {
            if let Some(value) =
                document.metadata.annotations.get().and_then(|all| all.get(&format!("{ANNOTATION}{name}")))
            {
                self.no_effect(value, name, "`osVolumeBoot` is not true");
            }
        }
        wanted.then_some(disk)
    }

    pub(super) fn disk(
        &mut self,
        fields: &DiskFields,
        default_size: u32,
        purpose: Purpose,
        machine_type: &str,
    ) -> Disk {
        let mut disk = Disk {
            size_gb: fields.size.or(default_size),
            kind: self.word(fields.kind),
            iops: fields.iops.cloned().filter(|&iops| iops > 0),
            throughput: fields.throughput.cloned().filter(|&throughput| throughput > 0),
            encrypted: fields.encrypted.or(true),
            key: self.word(fields.key),
        };
        let smallest = if purpose == Purpose::Root { 10 } else { 1 };
        if !(smallest..=65_536).contains(&disk.size_gb) && fields.size.is_set() {
            self.report(
                Code::InvalidValue,
                fields.size.span,
                format!("this disk cannot have {} GB", disk.size_gb),
                format!("Write a size from {smallest} to 65536."),
            );
        }
        match self.cloud {
            Some(CloudKind::Gce) => self.gce_disk(&mut disk, fields, purpose, machine_type),
            Some(CloudKind::Aws) => self.aws_disk(&mut disk, fields, purpose),
            Some(CloudKind::OpenStack) if **fields.encrypted => {
                self.report(
                    Code::WrongCloud,
                    fields.encrypted.span,
                    "on OpenStack a volume's type decides whether it is encrypted",
                    "Remove this, and name an encrypted volume type.",
                );
            }
            _ if fields.encrypted.is_set() => {
                self.diagnostics.push(policy::not_needed(fields.encrypted.span, "disk encryption"))
            }
            _ => {}
        }
        disk
    }

    fn gce_disk(&mut self, disk: &mut Disk, fields: &DiskFields, purpose: Purpose, machine_type: &str) {
        let family = Family::of(machine_type);
        let kind = disk.kind.get_or_insert_with(|| family.default_disk(purpose).to_owned()).clone();
        if !family.takes(&kind, purpose) {
            let help = format!("Use `{}`, which is the default.", family.default_disk(purpose));
            self.report(
                Code::DiskType,
                fields.kind.span,
                format!("a {machine_type} machine cannot use `{kind}` for this disk"),
                help,
            );
        }
        let hyperdisk = kind.starts_with("hyperdisk-");
        self.check_performance(
            fields,
            &kind,
            hyperdisk || kind == "pd-extreme",
            hyperdisk && kind != "hyperdisk-extreme",
        );
        if disk.encrypted && fields.encrypted.is_set() {
            self.diagnostics.push(policy::not_needed(fields.encrypted.span, "disk encryption"));
        } else {
            self.no_effect(fields.encrypted, "false", "GCE encrypts every disk");
        }
    }

    fn aws_disk(&mut self, disk: &mut Disk, fields: &DiskFields, purpose: Purpose) {
        let kinds = ["gp3", "gp2", "io1", "io2", "standard", "st1", "sc1"];
        let kinds = if purpose == Purpose::Root { &kinds[..5] } else { &kinds };
        let kind =
            disk.kind.insert(self.one_of(fields.kind, kinds).unwrap_or_else(|| "gp3".to_owned())).clone();
        self.check_performance(fields, &kind, kind == "gp3" || kind.starts_with("io"), kind == "gp3");
        if kind.starts_with("io") {
            // AWS demands a figure here, and this is kOps's.
            disk.iops.get_or_insert(100);
        }
        if disk.key.is_some() && !disk.encrypted {
            self.report(
                Code::Conflict,
                fields.key.span,
                "this is a key for a disk that is not to be encrypted",
                "Remove the key, or turn encryption on.",
            );
        }
    }

    fn check_performance(
        &mut self,
        fields: &DiskFields,
        kind: &str,
        takes_iops: bool,
        takes_throughput: bool,
    ) {
        for (field, taken, what) in
            [(fields.iops, takes_iops, "IOPS"), (fields.throughput, takes_throughput, "throughput")]
        {
            if **field > 0 && !taken {
                self.report(
                    Code::DiskType,
                    field.span,
                    format!("a `{kind}` disk has no provisioned {what}"),
                    "Remove this, or choose a disk type that has it.",
                );
            }
        }
    }
}
