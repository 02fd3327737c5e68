import trustme


def self_signed(folder, name="127.0.0.1"):
    """A file with a new certificate and its new authority, and a file with its key."""
    authority = trustme.CA()
    issued = authority.issue_cert(name)
    chain, key = folder / f"{name}.pem", folder / f"{name}.key"
    chain.write_bytes(issued.cert_chain_pems[0].bytes() + authority.cert_pem.bytes())
    key.write_bytes(issued.private_key_pem.bytes())
    return chain, key
