//! How a machine gets to pull from the cloud's container registry.

use super::cloud_init::Entry;
use super::object;
use crate::ir::{Cloud, Cluster};
use crate::terraform::Expr;

pub const CREDENTIAL_PROVIDER_FILE: &str = "/etc/keelc/credential-provider.yaml";

/// The program that gets the kubelet a password for the cloud's container registry.
#[derive(Clone, Copy)]
pub struct CredentialProvider {
    pub name: &'static str,
    images: &'static [&'static str],
}

impl CredentialProvider {
    pub fn of(cluster: &Cluster) -> Option<Self> {
        match cluster.cloud {
            _ if !cluster.registry_access => None,
            Cloud::Gce(_) => {
                Some(Self { name: "gcp-credential-provider", images: &["gcr.io", "*.gcr.io", "*.pkg.dev"] })
            }
            Cloud::Aws(_) => Some(Self {
                name: "ecr-credential-provider",
                images: &[
                    "*.dkr.ecr.*.amazonaws.com",
                    "*.dkr.ecr.*.amazonaws.com.cn",
                    "*.dkr.ecr-fips.*.amazonaws.com",
                ],
            }),
            Cloud::OpenStack(_) => None,
        }
    }

    pub fn file(self) -> Entry {
        let provider = object! {
            "apiVersion": "credentialprovider.kubelet.k8s.io/v1",
            "name": self.name,
            "defaultCacheDuration": "1m",
            "args": Expr::list(["get-credentials"]),
            "matchImages": Expr::list(self.images.iter().copied()),
        };
        let configuration = object! {
            "apiVersion": "kubelet.config.k8s.io/v1",
            "kind": "CredentialProviderConfig",
            "providers": Expr::list([provider]),
        };
        Entry::yaml(CREDENTIAL_PROVIDER_FILE, [configuration])
    }
}
