//! Whom a client trusts, and who it says that it is.

use std::{io, sync::Arc};

use anyhow::{Context, ensure};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio_rustls::{
    TlsConnector,
    rustls::{
        self, ClientConfig, RootCertStore,
        crypto::aws_lc_rs,
        pki_types::{CertificateDer, PrivateKeyDer, ServerName, pem::PemObject},
    },
};

/// By default: the machine's own authorities, and no certificate of ours.
#[derive(Default)]
pub struct Tls {
    config: Option<Arc<ClientConfig>>,
    server_name: Option<ServerName<'static>>,
}

impl Tls {
    /// `authorities`, and the certificate and key of `identity`, are PEM.
    pub fn new(
        authorities: Option<&[u8]>,
        identity: Option<[&[u8]; 2]>,
        server_name: Option<&str>,
    ) -> anyhow::Result<Self> {
        let server_name = server_name.map(name).transpose().context("serverName")?;
        Ok(Self { config: Some(config(authorities, identity)?), server_name })
    }

    pub(super) fn connector(&self, host: &str) -> anyhow::Result<(TlsConnector, ServerName<'static>)> {
        let config = self.config.clone().map_or_else(|| config(None, None), Ok)?;
        Ok((config.into(), self.server_name.clone().map_or_else(|| name(host), Ok)?))
    }
}

pub(super) fn is_refusal(error: &io::Error) -> bool {
    matches!(error.get_ref().and_then(|cause| cause.downcast_ref()), Some(rustls::Error::AlertReceived(_)))
}

fn config(authorities: Option<&[u8]>, identity: Option<[&[u8]; 2]>) -> anyhow::Result<Arc<ClientConfig>> {
    let builder = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()?;
    let trusting = match authorities {
        Some(pem) => {
            let mut roots = RootCertStore::empty();
            let (usable, _) = roots.add_parsable_certificates(certificates(pem).context("the CA")?);
            ensure!(usable > 0, "the CA has no usable certificate");
            builder.with_root_certificates(roots)
        }
        None => builder.with_platform_verifier()?,
    };
    Ok(Arc::new(match identity {
        Some([chain, key]) => {
            // The parser's errors can quote the file.
            let key =
                PrivateKeyDer::from_pem_slice(key).ok().context("the client key is not an unencrypted key in PEM")?;
            let chain = certificates(chain).context("the client certificate")?;
            trusting.with_client_auth_cert(chain, key).context("the client certificate and its key")?
        }
        None => trusting.with_no_client_auth(),
    }))
}

fn certificates(pem: &[u8]) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let all = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>();
    all.ok().filter(|all| !all.is_empty()).context("it is not certificates in PEM")
}

fn name(host: &str) -> anyhow::Result<ServerName<'static>> {
    host.to_owned().try_into().with_context(|| format!("{host} cannot be the name of a TLS server"))
}
