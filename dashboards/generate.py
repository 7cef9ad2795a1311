#!/usr/bin/env python3
"""Writes the Grafana dashboards beside this file. With --check, fails if they are out of date.

Needs the packages in tools/requirements.txt.
"""

import argparse
import sys
from pathlib import Path

from grafana_foundation_sdk.builders.dashboard import Dashboard
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from views import capacity, fleet, group, topic

VIEWS = {
    "fleet": fleet.build,
    "topic": topic.build,
    "group": group.build,
    "capacity": capacity.build,
}


def render(builder: Dashboard) -> str:
    built = builder.build()
    # Links and bookmarks name a panel by its id, which the builders leave out.
    for number, panel in enumerate(built.panels or [], start=1):
        panel.id_val = number
    # By default the links between views are folded into a menu.
    for link in built.links or []:
        link.placement = None  # type: ignore[assignment]  # Optional in the schema.
    return JSONEncoder(sort_keys=True, indent=2).encode(built) + "\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    for name, build in VIEWS.items():
        path = Path(__file__).with_name(f"{name}.json")
        text = render(build())
        if not check:
            path.write_text(text)
        elif not path.exists() or path.read_text() != text:
            print(f"{path} is out of date: run {sys.argv[0]}", file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
