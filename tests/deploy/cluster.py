"""A real kube-apiserver on etcd, on loopback. There is no node, so no pod runs."""

import json
import secrets
from contextlib import ExitStack, contextmanager
from pathlib import Path

import yaml

from tests.support.certificates import self_signed
from tests.support.services import free_port, wait_until

from .tools import Program, attempt, read_yaml, write_yaml


class Cluster:
    def __init__(self, folder, port, authority, token):
        self.folder = folder
        server = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(authority)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": "yard"}}],
            "current-context": "test",
        }
        self.config = write_yaml(folder / "kubeconfig", config)
        self.config.chmod(0o600)

    def kubectl(self, *arguments, documents=()):
        where = [f"--kubeconfig={self.config}", f"--cache-dir={self.folder / 'cache'}"]
        return attempt("kubectl", *where, *arguments, input=yaml.safe_dump_all(documents))

    def helm(self, *arguments):
        result = attempt("helm", f"--kubeconfig={self.config}", *arguments, env={"HOME": str(self.folder)})
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    def create(self, documents):
        result = self.kubectl("create", "--filename=-", documents=documents)
        assert result.returncode == 0, result.stderr

    def objections(self, documents):
        """Errors and warnings, those of the pod policy included."""
        strictly = ["--dry-run=server", "--validate=strict", "--warnings-as-errors"]
        result = self.kubectl("create", *strictly, "--filename=-", documents=documents)
        return result.stderr if result.returncode else ""

    def list(self, kind):
        return json.loads(self.kubectl("get", kind, "--output=json").stdout)["items"]

    def controllers(self):
        chain, key = self_signed(self.folder, "localhost")
        options = ["--controllers=deployment,replicaset", "--leader-elect=false", f"--kubeconfig={self.config}"]
        serving = [f"--tls-cert-file={chain}", f"--tls-private-key-file={key}", "--bind-address=127.0.0.1"]
        return Program(
            self.folder / "controllers", "kube-controller-manager", *options, *serving, "--secure-port={port}"
        )


@contextmanager
def restricted_cluster(folder, definitions):
    """Its namespace `yard` is under the restricted pod policy."""
    token, peer, (chain, key) = secrets.token_hex(), f"http://127.0.0.1:{free_port()}", self_signed(folder)
    (folder / "tokens").write_text(f"{token},test,test,system:masters\n")
    with ExitStack() as running:
        etcd = Program(
            folder / "etcd",
            "etcd",
            "--listen-client-urls=http://127.0.0.1:{port}",
            "--advertise-client-urls=http://127.0.0.1:{port}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
        )
        server = Program(
            folder / "server",
            "kube-apiserver",
            f"--etcd-servers=http://127.0.0.1:{etcd.port}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--secure-port={port}",
            f"--tls-cert-file={chain}",
            f"--tls-private-key-file={key}",
            f"--token-auth-file={folder / 'tokens'}",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            "--service-account-issuer=https://127.0.0.1",
            "--service-cluster-ip-range=10.0.0.0/24",
        )
        running.enter_context(etcd)
        running.enter_context(server)
        cluster = Cluster(folder, server.port, chain, token)
        wait_until(lambda: cluster.kubectl("get", "--raw=/readyz").returncode == 0, "kube-apiserver", pause=0.5)
        policy = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
        namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "yard", "labels": policy}}
        account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}}
        cluster.create([namespace, account, *definitions])
        wait_until(
            lambda: cluster.kubectl("wait", "--for=condition=Established", "--all", "crd").returncode == 0, "CRDs"
        )
        yield cluster


def custom_kinds():
    for name, spec in read_yaml(Path(__file__).with_name("custom-kinds.yaml")).items():
        group, version, kind = name.split("/")
        plural, schema = f"{kind.lower()}s", {"openAPIV3Schema": _schema({"spec": spec})}
        yield {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": f"{plural}.{group}"},
            "spec": {
                "group": group,
                "scope": "Namespaced",
                "names": {"kind": kind, "plural": plural},
                "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
            },
        }


def _schema(shape):
    if isinstance(shape, str):
        return {"type": shape}
    if isinstance(shape, list):
        return {"type": "array", "items": _schema(shape[0])}
    if "*" in shape:
        return {"type": "object", "additionalProperties": _schema(shape["*"])}
    return {"type": "object", "properties": {name: _schema(field) for name, field in shape.items()}}
