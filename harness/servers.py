"""The servers that actiond keeps its state in."""

import json

import httpx

from harness.processes import Process, free_port, wait_for


def redis_server(folder):
    port = free_port()
    command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
    server = Process(command, folder / "redis.log", port=port)
    server.url = f"redis://127.0.0.1:{port}"
    return server


def s3_server(folder):
    """SeaweedFS with one bucket. `client_env` reaches it."""
    port = free_port()
    (folder / "s3").mkdir()
    actions, keys = ["Admin", "Read", "Write", "List"], {"accessKey": "actiond", "secretKey": "test-only"}
    identities = [
        {"name": "anonymous", "actions": actions},
        {"name": "actiond", "actions": actions, "credentials": [keys]},
    ]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    ports = [f"-{part}.port{grpc}={free_port()}" for part in ("master", "volume", "filer") for grpc in ("", ".grpc")]
    command = ["weed", "server", f"-dir={folder / 's3'}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", *ports, "-s3"]
    command += [
        f"-s3.port={port}",
        f"-s3.port.grpc={free_port()}",
        "-s3.port.iceberg=0",
        "-master.volumeSizeLimitMB=64",
    ]
    command += [f"-s3.config={folder / 's3.json'}", "-volume.preStopSeconds=0", "-volume.max=100"]
    server = Process(command, folder / "s3.log", port=port)
    endpoint = f"http://127.0.0.1:{port}"
    server.stop = server.kill  # it takes half a minute to stop politely
    wait_for(lambda: httpx.put(f"{endpoint}/actiond").status_code in (200, 409), 60, "a bucket")
    server.client_env = {"AWS_ENDPOINT": endpoint, "AWS_ACCESS_KEY_ID": "actiond", "AWS_SECRET_ACCESS_KEY": "test-only"}
    return server
