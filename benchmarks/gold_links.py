"""The output-to-input links in Seal-Tools' and NESTFUL's gold call sequences, as pairs of tools."""

import json
import re


def seal_links(file):
    links = set()
    for line in file.read_text().splitlines():
        calls = json.loads(line)["calling"]
        makers = {response: call["api"] for call in calls for response in call["responses"]}
        for call in calls:
            used = (makers.get(v) for v in call["parameters"].values() if isinstance(v, str))
            links |= {(maker, call["api"]) for maker in used if maker not in (None, call["api"])}
    return links


def nestful_links(file):
    links = set()
    for row in json.loads(file.read_text()):
        calls = [call for call in row["output"] if call["name"] != "var_result"]
        makers = {call.get("label"): call["name"] for call in calls}
        for call in calls:
            used = map(makers.get, re.findall(r"\$(var\d+)", json.dumps(call["arguments"])))
            links |= {(maker, call["name"]) for maker in used if maker not in (None, call["name"])}
    return links
