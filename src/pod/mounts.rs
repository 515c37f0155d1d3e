//! Where a load pod has the files that its spec names.

use std::path::{Path, PathBuf};

use k8s_openapi::api::core::v1::{ConfigMapVolumeSource, PersistentVolumeClaimVolumeSource, Volume};

use crate::{
    api::{BenchmarkRunSpec, FileSource},
    run::{InputKind, Sources},
};

pub const CLIENT_IDENTITY_MOUNT: &str = "/client-identity";

pub struct Mount {
    pub folder: String,
    /// It has no name until it is put in a pod.
    pub volume: Volume,
    pub(super) file: PathBuf,
}

impl Mount {
    /// `None` for a file that is not in the cluster.
    pub fn of(file: &FileSource) -> Option<Self> {
        let (folder, volume, path) = match (&file.config_map, &file.pvc) {
            (Some(map), _) => {
                let source = ConfigMapVolumeSource { name: map.name.clone(), ..ConfigMapVolumeSource::default() };
                (
                    format!("/configmaps/{}", map.name),
                    Volume { config_map: Some(source), ..Volume::default() },
                    &map.key,
                )
            }
            (_, Some(claim)) => {
                let source =
                    PersistentVolumeClaimVolumeSource { claim_name: claim.name.clone(), read_only: Some(true) };
                let volume = Volume { persistent_volume_claim: Some(source), ..Volume::default() };
                (format!("/claims/{}", claim.name), volume, &claim.path)
            }
            _ => return None,
        };
        Some(Self { file: Path::new(&folder).join(path.trim_start_matches('/')), folder, volume })
    }
}

pub fn sources(spec: &BenchmarkRunSpec) -> Sources {
    let has_identity = spec.target.tls.iter().any(|tls| tls.client_cert_secret.is_some());
    let files = InputKind::all(spec).filter_map(|(kind, _, file)| Some((kind, Mount::of(file)?.file)));
    // Kubernetes mounts an optional ConfigMap that does not exist as a folder with only entries of its own.
    let is_empty = |folder: &Path| {
        folder.read_dir().is_ok_and(|all| all.flatten().all(|it| it.file_name().as_encoded_bytes().starts_with(b"..")))
    };
    let is_yet_to_come = |kind, file: &Path| {
        kind == InputKind::Baseline && spec.is_its_own_baseline() && file.parent().is_some_and(is_empty)
    };
    Sources {
        api_key: None,
        files: files.filter(|(kind, file)| !is_yet_to_come(*kind, file)).collect(),
        client_identity: has_identity
            .then(|| ["tls.crt", "tls.key"].map(|key| Path::new(CLIENT_IDENTITY_MOUNT).join(key))),
    }
}
