use std::path::Path;
use std::sync::Arc;

use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::pem::{self, PemObject};
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::Error;

pub(super) fn acceptor(chain_file: &Path, key_file: &Path) -> Result<TlsAcceptor, Error> {
    let chain: Result<Vec<_>, _> =
        CertificateDer::pem_file_iter(chain_file).and_then(Iterator::collect);
    let chain = chain.and_then(|chain| match chain.is_empty() {
        true => Err(pem::Error::NoItemsFound),
        false => Ok(chain),
    });
    let chain = chain.map_err(Error::file(chain_file))?;
    let key = PrivateKeyDer::from_pem_file(key_file).map_err(Error::file(key_file))?;
    #[expect(
        deprecated,
        reason = "only for lacking post-quantum key exchange; push's crypto is ring"
    )]
    let provider = ring::default_provider();
    let config = ServerConfig::builder_with_provider(Arc::new(provider))
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
        .map_err(|error| Error::setting(format!("cannot use tls_cert with tls_key: {error}")))?;
    Ok(Arc::new(config).into())
}
