//! Images: kOps's spellings, the default, and the systems known not to boot.

use super::Resolver;
use super::gce_families::Family;
use crate::diagnostic::Code;
use crate::ir::{CloudKind, Image};
use crate::manifest::GroupSpec;
use crate::source::Spanned;

const CANONICAL: &str = "099720109477";
/// kOps's names for AWS accounts that publish images.
const AWS_OWNERS: [(&str, &str); 10] = [
    ("ubuntu", CANONICAL),
    ("debian", "136693071363"),
    ("debian11", "136693071363"),
    ("debian12", "136693071363"),
    ("amazon.com", "137112412989"),
    ("flatcar", "075585003325"),
    ("redhat", "309956199498"),
    ("redhat.com", "309956199498"),
    ("rocky", "792107900819"),
    ("kope.io", "383156758163"),
];
/// Google's projects whose images have no cloud-init, or no apt.
const GCE_PROJECTS_THAT_FAIL: [&str; 7] = [
    "cos-cloud",
    "debian-cloud",
    "centos-cloud",
    "rhel-cloud",
    "rocky-linux-cloud",
    "suse-cloud",
    "windows-cloud",
];
const OTHER_SYSTEMS: [&str; 13] = [
    "amzn",
    "al2023",
    "amazon-linux",
    "flatcar",
    "coreos",
    "centos",
    "rhel",
    "rocky",
    "alma",
    "fedora",
    "suse",
    "bottlerocket",
    "cirros",
];
const OLD_RELEASES: [&str; 17] = [
    "16.04",
    "18.04",
    "20.04",
    "ubuntu-1604",
    "ubuntu-1804",
    "ubuntu-2004",
    "xenial",
    "bionic",
    "focal",
    "debian-9",
    "debian-10",
    "debian-11",
    "debian 11",
    "jessie",
    "stretch",
    "buster",
    "bullseye",
];
const ADVICE: &str = "Use Ubuntu 22.04 or later, or Debian 12 or later, with cloud-init.";

impl Resolver<'_> {
    pub(super) fn image(&mut self, spec: &GroupSpec, group: &Spanned<String>, machine_type: &str) -> Image {
        let written = self.identifier(&spec.image).filter(|image| self.may_boot(image));
        self.check_architecture(spec, written.as_ref(), machine_type);
        let Some(written) = written else { return self.default_image(spec, group, machine_type) };
        if self.on(CloudKind::Gce) && written.starts_with("ami-") {
            self.report(
                Code::InvalidValue,
                written.span,
                "this is an image of AWS",
                "Write `PROJECT/IMAGE`, or remove it to get Ubuntu 24.04.",
            );
        }
        if !self.on(CloudKind::Aws) {
            let is_uuid = written.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
            return if is_uuid && self.on(CloudKind::OpenStack) {
                Image::Id(written.value)
            } else {
                Image::Named(written.value)
            };
        }
        if let Some(parameter) = written.strip_prefix("ssm:") {
            return Image::Parameter(parameter.to_owned());
        }
        match written.split_once('/') {
            None if written.starts_with("ami-") => Image::Id(written.value),
            None => Image::Newest { owner: "self".to_owned(), pattern: written.value },
            // kOps's tests spell Canonical's images by their names alone, which start with `ubuntu/images/`.
            Some(("ubuntu", name)) if name.starts_with("images") => {
                Image::Newest { owner: CANONICAL.to_owned(), pattern: written.value }
            }
            Some((owner, name)) => {
                let owner = AWS_OWNERS
                    .iter()
                    .find(|(alias, _)| *alias == owner)
                    .map_or(owner, |(_, account)| account);
                if !["self", "amazon", "aws-marketplace"].contains(&owner)
                    && !owner.bytes().all(|byte| byte.is_ascii_digit())
                {
                    self.report(
                        Code::InvalidValue,
                        written.span,
                        format!("`{owner}` is not an AWS account"),
                        "Write `ami-…`, `ssm:PARAMETER`, or `ACCOUNT-ID/NAME`.",
                    );
                }
                Image::Newest { owner: owner.to_owned(), pattern: name.to_owned() }
            }
        }
    }

    fn default_image(&mut self, spec: &GroupSpec, group: &Spanned<String>, machine_type: &str) -> Image {
        let architecture = |is_arm| if is_arm { "arm64" } else { "amd64" };
        let image = match self.cloud {
            Some(CloudKind::Gce) => Image::Named(format!(
                "ubuntu-os-cloud/ubuntu-2404-lts-{}",
                architecture(Family::of(machine_type).is_arm())
            )),
            Some(CloudKind::Aws) => {
                let pattern = format!(
                    "ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-{}-server-*",
                    architecture(is_graviton(machine_type))
                );
                Image::Newest { owner: self.canonical(), pattern }
            }
            _ => {
                if self.on(CloudKind::OpenStack) {
                    self.require(
                        &spec.image,
                        group.span,
                        "a group on OpenStack needs an image",
                        &format!("Set `image` to a name from `openstack image list`. {ADVICE}"),
                    );
                }
                return Image::Named(String::new());
            }
        };
        self.defaulted_in(group, "image", "Ubuntu 24.04", "it has cloud-init and long support", group.span);
        image
    }

    /// Public clouds' images have known names. On OpenStack a name is only a hint.
    fn may_boot(&mut self, image: &Spanned<String>) -> bool {
        let name = image.to_ascii_lowercase();
        let has_word = |word: &&str| {
            name.match_indices(word).any(|(at, _)| {
                !name[..at].ends_with(|before: char| before.is_ascii_alphanumeric() || before == '.')
            })
        };
        let from_failing_project =
            self.on(CloudKind::Gce) && name.split('/').any(|part| GCE_PROJECTS_THAT_FAIL.contains(&part));
        if !from_failing_project && !OTHER_SYSTEMS.iter().chain(&OLD_RELEASES).any(has_word) {
            return true;
        }
        if self.on(CloudKind::OpenStack) {
            self.report(
                Code::DoubtfulImage,
                image.span,
                format!("by its name, `{}` is not a system that keelc can boot", image.value),
                ADVICE,
            );
        } else {
            let help = format!(
                "Remove `image` to get Ubuntu 24.04. {ADVICE}{}",
                if name.contains("debian-cloud") { " Google's Debian images lack cloud-init." } else { "" }
            );
            self.report(
                Code::BadImage,
                image.span,
                format!("keelc's machines do not boot from `{}`", image.value),
                help,
            );
        }
        self.on(CloudKind::OpenStack)
    }

    /// A group has one image, so all its machine types must be of that image's architecture.
    fn check_architecture(&mut self, spec: &GroupSpec, image: Option<&Spanned<String>>, machine_type: &str) {
        let is_arm = match self.cloud {
            Some(CloudKind::Gce) => Family::of(machine_type).is_arm(),
            Some(CloudKind::Aws) => is_graviton(machine_type),
            _ => return,
        };
        let foreign: &[&str] = if is_arm { &["amd64", "x86_64"] } else { &["arm64", "aarch64"] };
        let image =
            image.filter(|image| foreign.iter().any(|word| image.contains(word))).map(|image| image.span);
        let mixed = spec
            .mixed_instances_policy
            .instances
            .items()
            .filter(|other| self.on(CloudKind::Aws) && is_graviton(other) != is_arm);
        for span in Vec::from_iter(image.into_iter().chain(mixed.map(|other| other.span))) {
            let message = format!(
                "this is for another processor than {machine_type}, which is {}",
                if is_arm { "Arm" } else { "x86" }
            );
            self.report(
                Code::Conflict,
                span,
                message,
                "Keep a group's image and machine types to one architecture.",
            );
        }
    }

    /// Canonical has an account in each of AWS's partitions.
    fn canonical(&self) -> String {
        let zones = || self.spec.subnets.items().flat_map(|subnet| [&subnet.zone, &subnet.region]);
        let partitions = [("cn-", "837727238323"), ("us-gov-", "513442679011")];
        let partition = partitions.iter().find(|(start, _)| zones().any(|zone| zone.starts_with(start)));
        partition.map_or(CANONICAL, |(_, account)| account).to_owned()
    }
}

/// Such as `t4g.small` and `c7gn.large`.
fn is_graviton(instance_type: &str) -> bool {
    let family = instance_type.split('.').next().unwrap_or_default();
    family == "a1"
        || family
            .rsplit_once(|next: char| next.is_ascii_digit())
            .is_some_and(|(_, options)| options.starts_with('g'))
}
