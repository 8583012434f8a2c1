"""Whom TLS connections trust, and why one failed."""

import ssl
from functools import cache

import httpx
import truststore

from actiond.core.errors import SourceError
from actiond.network.links import Address


@cache
def tls_context(verify: bool) -> ssl.SSLContext:
    """Certificates are checked against the system's store, where a home or company keeps its own authority."""
    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if verify else httpx.create_ssl_context(verify=False)


def handshake_failure(address: Address, error: BaseException) -> SourceError:
    if isinstance(error, ssl.SSLCertVerificationError):
        return SourceError(
            f"The certificate of {address.authority} is not trusted. Add its authority to the system's store, "
            "or, for a camera with a self-signed one, set verify_tls to false."
        )
    reason = getattr(error, "reason", None) or "it hung up or did not answer"
    plain = address.scheme.removesuffix("s")
    return SourceError(
        f"The TLS handshake with {address.authority} failed ({reason}). "
        f"If that port is not encrypted, use {plain}://. Otherwise it needs TLS 1.2 or later."
    )
