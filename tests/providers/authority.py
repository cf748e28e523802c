"""A self-signed certificate for 127.0.0.1 and models.invalid."""

import shutil
import ssl
import subprocess

import pytest

needs_openssl = pytest.mark.skipif(not shutil.which("openssl"), reason="makes its certificate with openssl")


def make_authority(folder):
    """The folder, with `key` and `cert`, which is also under the name that OpenSSL looks for."""

    def openssl(arguments):
        return subprocess.run(["openssl", *arguments.split()], cwd=folder, check=True, capture_output=True).stdout

    key = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key"
    openssl(f"req -x509 {key} -out cert -subj /CN=test -addext subjectAltName=IP:127.0.0.1,DNS:models.invalid")
    shutil.copy(folder / "cert", folder / f"{openssl('x509 -in cert -noout -hash').decode().strip()}.0")
    return folder


def serving(authority):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(authority / "cert", authority / "key")
    return context
