"""An environment in which ROS processes talk only to each other, on this machine."""

import os


def loopback_environment() -> dict[str, str]:
    """Variables that keep discovery on loopback, in a domain chosen by this process's id."""
    humble = os.environ.get("ROS_DISTRO") == "humble"
    local = (
        {"ROS_LOCALHOST_ONLY": "1"} if humble else {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
    )
    return local | {
        "ROS_DOMAIN_ID": str(40 + os.getpid() % 60),
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
    }
