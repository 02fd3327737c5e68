"""What a kubelet would do before it starts a container, in a plain folder."""

import base64


def mount_volumes(rendered, secrets, root, pod=None):
    """`root` stands for /, and `secrets` gives the user's own. Returns the container and its environment."""

    def moved(text):
        return text.replace("/etc/quaycast", f"{root}/etc/quaycast")

    def secret(name, key):
        own = rendered.get(f"Secret/{name}")
        return base64.b64decode(own["data"][key]).decode() if own else secrets(name, key)

    pod = pod or rendered["Deployment/quaycast"]["spec"]["template"]["spec"]
    (container,), volumes = pod["containers"], {volume["name"]: volume for volume in pod["volumes"]}
    for mount in container["volumeMounts"]:
        folder, volume = root / mount["mountPath"].lstrip("/"), volumes[mount["name"]]
        folder.mkdir(parents=True)
        if "configMap" in volume:
            for name, text in rendered[f"ConfigMap/{volume['configMap']['name']}"]["data"].items():
                (folder / name).write_text(moved(text), "utf-8")
        for source in volume.get("projected", {}).get("sources", []):
            for item in source["secret"]["items"]:
                (folder / item["path"]).write_text(secret(source["secret"]["name"], item["key"]))
    return container, {variable["name"]: moved(variable["value"]) for variable in container["env"]}
