import pytest
import trustme
from support import Server, line

import gramian
from gramian._connection import is_local

WRITER, READER, PAGE, SENSOR = "w" * 32, "r" * 32, "p" * 32, "a" * 32


@pytest.fixture
def tls_flags(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    for name, identity in {"server": "127.0.0.1", "client": "client.test"}.items():
        issued = authority.issue_cert(identity)
        issued.cert_chain_pems[0].write_to_path(tmp_path / f"{name}.pem")
        issued.private_key_pem.write_to_path(tmp_path / f"{name}.key")
    return "--tls-cert", tmp_path / "server.pem", "--tls-key", tmp_path / "server.key"


def test_tls_and_tokens(tmp_path, tls_flags):
    tokens, ca = tmp_path / "tokens", tmp_path / "ca.pem"
    tokens.touch(0o600)
    tokens.write_text(f"{WRITER} write team-\n{READER} read\n{PAGE} predict\n")
    with Server(tmp_path, *tls_flags, "--tokens", tokens) as server:
        with gramian.connect(server.address, ca=ca, token=f"{WRITER}\n") as writer:
            writer.partial_fit("team-a", line(5), "y ~ x")
            assert len(writer.fit("y ~ x", line(6) | {"g": [1, 2] * 3}, group_by="g")) == 2
        with gramian.connect(server.address, ca=ca, token=READER) as reader:
            assert len(reader.predict("team-a", line(3))) == 3
            with pytest.raises(gramian.PermissionDenied):
                reader.partial_fit("team-a", line(5))
        with gramian.connect(server.address, ca=ca, token=PAGE) as page:
            assert len(page.predict("team-a", line(3), "prediction", score=True).residuals) == 3
            with pytest.raises(gramian.PermissionDenied, match="own options"):
                page.predict("team-a", line(3), ridge=1)
        with gramian.connect(server.address, ca=ca) as stranger, pytest.raises(gramian.Unauthenticated):
            stranger.models()
        with pytest.raises(gramian.Unavailable, match=r"(?i)certificate|handshake"):
            gramian.connect(server.address, tls=True, token=READER)


def test_mutual_tls(tmp_path, tls_flags):
    ca = tmp_path / "ca.pem"
    with Server(tmp_path, *tls_flags, "--client-ca", ca) as server:
        with gramian.connect(
            server.address, ca=ca, cert=tmp_path / "client.pem", key=tmp_path / "client.key"
        ) as client:
            assert client.fit("y ~ x", line(5)).rows == 5
        with pytest.raises(gramian.Unavailable):
            gramian.connect(server.address, ca=ca)


def test_only_addresses_on_this_machine_go_without_tls():
    assert all(map(is_local, ["127.0.0.1:1", "localhost:1", "[::1]:1", "unix:/a"]))
    assert not any(map(is_local, ["192.0.2.1:1", "localhost.example.com:1", "dns:///example.com:1", "[2001:db8::1]:1"]))


def test_an_append_token_adds_rows_and_sees_no_fit(tmp_path):
    tokens = tmp_path / "tokens"
    tokens.touch(0o600)
    tokens.write_text(f"{WRITER} write\n{SENSOR} append\n")
    with (
        Server(tmp_path, "--tokens", tokens) as server,
        gramian.connect(server.address, token=WRITER) as writer,
        gramian.connect(server.address, token=SENSOR) as sensor,
    ):
        writer.fit("y ~ x", line(5), "m")
        sensor.partial_fit("m", line(5))
        sensor.partial_fit("m", [line(5), line(5)])
        sensor.partial_fit("m", line(5), "y ~ x")
        with pytest.warns(RuntimeWarning, match="the rows are stored"):
            assert not sensor.fit(None, line(5), "m", if_exists="add").params
        assert writer.summary("m").rows == 30
