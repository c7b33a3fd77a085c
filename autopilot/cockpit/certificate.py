"""The certificate that a cockpit on a network makes for itself, once."""

import socket
import ssl
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from autopilot.errors import BadInput
from autopilot.storage import write_private

FILE_NAME = "certificate.pem"
# A board without a clock battery does not know the date.
VALID_FROM, VALID_UNTIL = datetime(2020, 1, 1, tzinfo=UTC), datetime(2099, 1, 1, tzinfo=UTC)


def tls_context(folder: Path) -> ssl.SSLContext:
    path = folder / FILE_NAME
    if not path.exists():
        write_private(path, _self_signed())
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(path, password="")
    except ssl.SSLError as error:
        raise BadInput(
            f"{path} is not a key and its certificate: delete it, and a new one is made"
        ) from error
    return context


def fingerprint(folder: Path) -> str:
    """As a browser shows it."""
    certificate = x509.load_pem_x509_certificate((folder / FILE_NAME).read_bytes())
    return certificate.fingerprint(hashes.SHA256()).hex()


def _self_signed() -> bytes:
    key, host = ec.generate_private_key(ec.SECP256R1()), socket.gethostname()
    name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "Autopilot Learner cockpit")])
    hosts = [x509.DNSName(each) for each in ("localhost", host, f"{host}.local") if each.isascii()]
    certificate = (
        x509.CertificateBuilder(
            name, name, key.public_key(), x509.random_serial_number(), VALID_FROM, VALID_UNTIL
        )
        .add_extension(x509.SubjectAlternativeName(hosts), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return private + certificate.public_bytes(pem)
